#include "broker/launch.h"

#include <fts.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"

#define SEPARATORS ", \t"
#define ARGUMENT_MAX 64

static bool locate(const char *program, struct text *path)
{
    *path = text_of("%s", program);
    if (program[0] == '/')
        return access(path->s, X_OK) == 0;
    char directories[] = SYSTEM_PATH;
    char *rest;
    for (char *each = strtok_r(directories, ":", &rest); each != NULL; each = strtok_r(NULL, ":", &rest)) {
        *path = text_of("%s/%s", each, program);
        if (access(path->s, X_OK) == 0)
            return true;
    }
    return false;
}

bool launch_find(const struct profile *profile, struct installation *installation, struct error *err)
{
    struct text programs = text_of("%s", profile->programs);
    struct text users = text_of("%s", profile->users);
    char *more_programs;
    char *more_users;
    const char *program = strtok_r(programs.s, SEPARATORS, &more_programs);
    const char *user = strtok_r(users.s, SEPARATORS, &more_users);
    while (program != NULL && !locate(program, &installation->program)) {
        program = strtok_r(NULL, SEPARATORS, &more_programs);
        const char *next = strtok_r(NULL, SEPARATORS, &more_users);
        user = next != NULL ? next : user;
    }
    if (program == NULL)
        return FAIL(err, FAULT_UNAVAILABLE, "the broker is not installed; install the package that has %s",
                    profile->programs);
    const struct passwd *account = user != NULL ? getpwnam(user) : NULL;
    if (account == NULL)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "the broker's user '%s' does not exist; create it with 'useradd --system'",
                    user != NULL ? user : "");
    TEXT_COPY(installation->user, user);
    installation->uid = account->pw_uid;
    installation->gid = account->pw_gid;
    return true;
}

bool launch_own_data(const struct installation *installation, const char *directory, struct error *err)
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

bool launch_write_config(const struct profile *profile, const struct installation *installation,
                         const struct profile_values *values, bool login, struct error *err)
{
    char pattern[sizeof profile->config + sizeof profile->login_config];
    TEXT_FORMAT(pattern, "%s%s", profile->config, login ? profile->login_config : "");
    AUTO_FREE char *text = profile_expand(pattern, values, false, err);
    return text != NULL && file_write(values->config, text, 0640, err) &&
           (chown(values->config, 0, installation->gid) == 0 ||
            FAIL_ERRNO(err, "cannot set the group of %s", values->config));
}

bool launch_exec(const struct profile *profile, const struct installation *installation,
                 const struct profile_values *values, struct error *err)
{
    /* Split first and expand after, so that a value is always one argument. */
    char *argv[ARGUMENT_MAX + 1] = {(char *)installation->program.s};
    struct text words = text_of("%s", profile->arguments);
    char *rest;
    int count = 1;
    for (char *word = strtok_r(words.s, " \t", &rest); word != NULL && count < ARGUMENT_MAX;
         word = strtok_r(NULL, " \t", &rest))
        if ((argv[count++] = profile_expand(word, values, false, err)) == NULL)
            return false;

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max < 65536 ? files.rlim_max : 65536;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_DFL);
    umask(027);
    if (initgroups(installation->user, installation->gid) != 0 || setgid(installation->gid) != 0 ||
        setuid(installation->uid) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        chdir(values->data) != 0)
        return FAIL_ERRNO(err, "cannot become %s in %s", installation->user, values->data);
    struct text home = text_of("HOME=%s", values->data);
    struct text user = text_of("USER=%s", installation->user);
    char path[] = "PATH=" SYSTEM_PATH;
    execve(argv[0], argv, (char *const[]){path, home.s, user.s, NULL});
    return FAIL_ERRNO(err, "cannot run %s", argv[0]);
}
