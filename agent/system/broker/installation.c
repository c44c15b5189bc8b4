#include "system/broker/installation.h"

#include <fts.h>
#include <glob.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "system/broker/release.h"

#define SEPARATORS ", \t"

static bool runnable(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

static bool search(struct text directories, const char *program, struct text *found)
{
    *found = text_of("%s", program);
    if (program[0] == '/')
        return runnable(program);
    char *rest;
    for (char *each = strtok_r(directories.s, ":", &rest); each != NULL; each = strtok_r(NULL, ":", &rest)) {
        *found = text_of("%s/%s", each, program);
        if (each[0] == '/' && runnable(found->s))
            return true;
    }
    return false;
}

static bool search_home(const char *home, const char *program, struct text *found)
{
    return home[0] != '\0' && (search(text_of("%s/bin:%s/sbin", home, home), program, found) ||
                               search(text_of("%s", home), program, found));
}

bool installation_locate(const struct installation *installation, const char *program, struct text *found)
{
    const char *own = installation->program.s;
    return search_home(installation->home.s, program, found) ||
           (installation->writer.series[0] != '\0' &&
            search(text_of("%.*s", (int)(basename(own) - own - 1), own), program, found)) ||
           search(installation->path, program, found);
}

static struct text path_in(const char *environment, struct text otherwise)
{
    for (const char *line = environment; *line != '\0'; line += strcspn(line, "\n") + 1)
        if (text_starts(line, "PATH="))
            otherwise = text_of("%.*s", (int)strcspn(line + 5, "\n"), line + 5);
    return otherwise;
}

static struct text at_home(const struct installation *installation, const char *pattern)
{
    struct values values = {.of[VAR_HOME] = installation->home};
    AUTO_FREE char *text = pattern_expand(pattern, &values, EXPAND_PLAIN, NULL, NULL);
    return text_of("%s", text != NULL ? text : "");
}

static struct text newest_series(const char *pattern)
{
    struct text newest = {""};
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct text series = pattern_starred(pattern, found.gl_pathv[i]);
        if (strverscmp(series.s, newest.s) > 0)
            newest = series;
    }
    globfree(&found);
    return newest;
}

/* Also sets the user that goes with it. only: a program's name, or "" for any. */
static bool find_program(const struct profile *profile, const char *only, const char *series,
                         struct installation *installation)
{
    /* A wrong install directory must not quietly run the distribution's broker. */
    bool only_home = installation->home.s[0] != '\0' && profile->defaults.home[0] == '\0';
    struct text programs = text_of("%s", profile->programs);
    struct text users = text_of("%s", profile->users);
    char *more_programs;
    char *more_users;
    const char *user = strtok_r(users.s, SEPARATORS, &more_users);
    for (const char *each = strtok_r(programs.s, SEPARATORS, &more_programs); each != NULL;
         each = strtok_r(NULL, SEPARATORS, &more_programs), user = strtok_r(NULL, SEPARATORS, &more_users)) {
        if (user != NULL)
            TEXT_COPY(installation->user, user);
        struct text program = at_home(installation, each);
        if (only_home && strchr(each, '*') != NULL)
            continue;
        struct writer *writer = &installation->writer;
        TEXT_COPY(writer->program, basename(program.s));
        TEXT_COPY(writer->series, strchr(each, '*') == NULL ? ""
                                  : series[0] != '\0'       ? series
                                                            : newest_series(program.s).s);
        if (strchr(each, '*') != NULL)
            program = pattern_unstar(program.s, writer->series);
        if ((only[0] == '\0' || text_is(only, writer->program)) &&
            (only_home ? search_home(installation->home.s, program.s, &installation->program)
                       : search(installation->path, program.s, &installation->program)))
            return true;
    }
    return false;
}

bool installation_find(const struct profile *profile, const struct run_settings *settings,
                       struct installation *installation, struct error *err)
{
    return installation_find_for(profile, settings, &(struct writer){0}, installation, err);
}

void installation_read_series(const char *path, struct writer *writer)
{
    AUTO_FREE char *text = file_read_foreign(path, NULL);
    if (text != NULL)
        TEXT_FORMAT(writer->series, "%.*s", (int)strspn(text, "0123456789."), text);
}

bool installation_find_for(const struct profile *profile, const struct run_settings *settings,
                           const struct writer *writer, struct installation *installation, struct error *err)
{
    const struct run_settings *defaults = &profile->defaults;
    *installation = (struct installation){
        .home = text_of("%s", settings->home[0] != '\0' ? settings->home : defaults->home),
        .path = path_in(settings->environment, path_in(defaults->environment, text_of(SYSTEM_PATH))),
        .memory_mb = settings->memory_mb != 0 ? settings->memory_mb : defaults->memory_mb};
    if (settings->memory_mb != 0 && !profile_uses(profile, VAR_MEMORY))
        return FAIL(err, FAULT_USAGE,
                    "the broker's profile makes no use of ${memory}; leave that setting out");

    struct stat info;
    struct text needed = at_home(installation, profile->needs);
    bool missing = needed.s[0] != '\0' && access(needed.s, R_OK) != 0;
    if (missing ||
        !(find_program(profile, writer->program, writer->series, installation) ||
          find_program(profile, "", writer->series, installation)) ||
        stat(needed.s[0] != '\0' ? needed.s : installation->program.s, &info) != 0)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "%s is not installed%s%s; install the package that has %s, or give its install directory",
                    writer->series[0] != '\0'
                        ? text_of("version %s of the broker, which wrote the store,", writer->series).s
                        : "the broker",
                    settings->home[0] != '\0' ? " in " : "", settings->home,
                    missing ? needed.s : at_home(installation, profile->programs).s);
    installation->stamp = info.st_ctime;
    installation->file = needed.s[0] != '\0' ? needed : installation->program;

    if (settings->user[0] != '\0')
        TEXT_COPY(installation->user, settings->user);
    const struct passwd *account = getpwnam(installation->user);
    if (account == NULL)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "the broker's user '%s' does not exist; create it with 'useradd --system'",
                    installation->user);
    installation->uid = account->pw_uid;
    installation->gid = account->pw_gid;
    return true;
}

bool installation_check_version(const struct profile *profile, const struct installation *installation,
                                struct error *err)
{
    if (profile->min_version[0] == '\0')
        return true;
    json_auto_t *release = profile->version_argument[0] == '\0' ? release_of(installation->file.s) : NULL;
    struct text version = release != NULL ? text_of("%s", json_text(release, "version"))
                                          : release_said(installation->program.s, profile->version_argument,
                                                         installation->uid, installation->gid);
    return !release_older(version.s, profile->min_version) ||
           FAIL(err, FAULT_UNAVAILABLE,
                "%s is version %s, and its profile needs %s or later; upgrade the broker",
                installation->file.s, version.s, profile->min_version);
}

bool installation_keep_user(struct run_settings *settings, struct error *err)
{
    if (geteuid() == 0)
        return true;
    const struct passwd *account = getpwuid(geteuid());
    return (account != NULL && TEXT_COPY(settings->user, account->pw_name)) ||
           FAIL(err, FAULT_UNAVAILABLE,
                "user %u has no name of up to %zu characters; run this as one that has", geteuid(),
                sizeof settings->user - 1);
}

bool installation_own(const struct installation *installation, const char *directory, struct error *err)
{
    struct stat info;
    if (stat(directory, &info) != 0)
        return FAIL_ERRNO(err, "cannot find %s", directory);
    if (info.st_uid == installation->uid && info.st_gid == installation->gid)
        return true;
    /* A directory changes after its content, so a walk that is cut short is done again. */
    FTS *walk =
        fts_open((char *const[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    bool done = walk != NULL || FAIL_ERRNO(err, "cannot list %s", directory);
    for (FTSENT *entry; done && (entry = fts_read(walk)) != NULL;)
        if (entry->fts_info != FTS_D && lchown(entry->fts_path, installation->uid, installation->gid) != 0)
            done = FAIL_ERRNO(err, "cannot give %s to %s", entry->fts_path, installation->user);
    if (walk != NULL)
        fts_close(walk);
    return done;
}
