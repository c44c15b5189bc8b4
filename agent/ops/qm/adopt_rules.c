#include "ops/qm/adopt_rules.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "ha/service/config.h"

#define MATCHES(name) __attribute__((cleanup(globfree))) glob_t name = {0}

struct rule {
    struct text files, text;
};

/* Takes the next line off a list of rules. */
static bool next_rule(const char **lines, struct rule *rule)
{
    const char *line = *lines;
    size_t files = strcspn(line, " \n");
    size_t blanks = strspn(line + files, " ");
    size_t length = strcspn(line, "\n");
    *rule = (struct rule){text_of("%.*s", (int)files, line),
                          text_of("%.*s", (int)(length - files - blanks), line + files + blanks)};
    *lines += length + (line[length] != '\0');
    return length > 0;
}

/* The directory's own name is no pattern. */
static size_t find(const char *source, const char *pattern, glob_t *matches)
{
    char escaped[3 * sizeof(struct text)] = "";
    for (const char *c = source; *c != '\0'; c++)
        TEXT_APPEND(escaped, "%s%c", strchr("*?[\\", *c) != NULL ? "\\" : "", *c);
    TEXT_APPEND(escaped, "/%s", pattern);
    glob(escaped, 0, NULL, matches);
    return matches->gl_pathc;
}

static const char *inside(const char *source, const char *path)
{
    return path + strlen(source) + 1;
}

static int64_t changed_ns(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 ? info.st_mtim.tv_sec * INT64_C(1000000000) + info.st_mtim.tv_nsec : 0;
}

/* Of the files that lie with the expected one. */
static int64_t store_changed_ns(const struct profile *profile, const char *source)
{
    MATCHES(files);
    int64_t last = 0;
    struct text expected = text_of("%s", profile->adopt_expect);
    find(source, text_of("%s/*", dirname(expected.s)).s, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (changed_ns(files.gl_pathv[i]) > last)
            last = changed_ns(files.gl_pathv[i]);
    return last;
}

static bool refuse_newer(const char *rules, int64_t than_ns, const char *source, struct error *err)
{
    for (struct rule rule; next_rule(&rules, &rule);) {
        MATCHES(files);
        find(source, rule.files.s, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            if (changed_ns(files.gl_pathv[i]) > than_ns)
                return FAIL(err, FAULT_USAGE, "%s %s", text_printable(files.gl_pathv[i]).s, rule.text.s);
    }
    return true;
}

static bool check_files(const struct profile *profile, const char *source, struct error *err)
{
    MATCHES(expected);
    struct stat info;
    if (stat(source, &info) != 0 || !S_ISDIR(info.st_mode))
        return FAIL(err, FAULT_USAGE, "%s is not a readable directory; give the broker's data directory",
                    text_printable(source).s);
    if (profile->adopt_expect[0] != '\0' && find(source, profile->adopt_expect, &expected) == 0)
        return FAIL(err, FAULT_USAGE, "%s has no %s, so the broker would start empty; %s", source,
                    profile->adopt_expect,
                    profile->adopt_advice[0] != '\0' ? profile->adopt_advice
                                                     : "give the directory that has it");
    return refuse_newer(profile->adopt_refuse, INT64_MIN, source, err) &&
           refuse_newer(profile->adopt_newer, store_changed_ns(profile, source), source, err);
}

static void tell(struct adoption *adoption, struct text sentence)
{
    json_array_append_new(adoption->found, json_string(sentence.s));
}

static bool add_line(json_t *setup, const char *name, const char *line, struct error *err)
{
    AUTO_FREE char *before = bundle_text(setup, name, err);
    AUTO_FREE char *after = NULL;
    if (before == NULL || asprintf(&after, "%s%s\n", before, line) < 0)
        return false;
    bundle_put(setup, name, after);
    return true;
}

/* The rule's text, with what its '*' stands for in the one file that matches; "" if none does. */
static bool work_out(const struct rule *rule, const char *source, struct text *line, struct error *err)
{
    MATCHES(files);
    *line = (struct text){""};
    if (find(source, rule->files.s, &files) == 0)
        return true;
    if (files.gl_pathc > 1)
        return FAIL(err, FAULT_USAGE, "%s and %s may each be the store; move away the one that is not in use",
                    text_printable(files.gl_pathv[0]).s, text_printable(files.gl_pathv[1]).s);
    struct text name = pattern_starred(rule->files.s, inside(source, files.gl_pathv[0]));
    *line = pattern_unstar(rule->text.s, name.s);
    return (text_is(text_printable(name.s).s, name.s) && strpbrk(name.s, " \"'\\$#;") == NULL) ||
           FAIL(err, FAULT_USAGE,
                "the name of %s cannot go into a setting; have the broker use a plainer one",
                text_printable(files.gl_pathv[0]).s);
}

/* The operator may have given the same variable already, but no other value of it. */
static bool add_variable(json_t *setup, const char *variable, struct error *err)
{
    struct run_settings settings;
    if (!config_settings(setup, &settings, err))
        return false;
    size_t name = strcspn(variable, "=") + 1;
    for (const char *line = settings.environment; *line != '\0'; line += strcspn(line, "\n") + 1)
        if (strncmp(line, variable, name) == 0)
            return text_starts(line, text_of("%s\n", variable).s) ||
                   FAIL(err, FAULT_USAGE,
                        "the store needs %s, or the broker would start empty; leave out your own %.*s",
                        variable, (int)name - 1, variable);
    return add_line(setup, RUN_SETTINGS_NAME, text_of("environment = %s", variable).s, err);
}

static bool add_settings(const struct profile *profile, const char *source, json_t *setup,
                         struct adoption *adoption, struct error *err)
{
    const char *const lists[] = {profile->adopt_line, profile->adopt_environment};
    for (size_t list = 0; list < COUNT(lists); list++) {
        const char *name = list == 0 ? profile->config_name : RUN_SETTINGS_NAME;
        const char *rules = lists[list];
        for (struct rule rule; next_rule(&rules, &rule);) {
            struct text line;
            if (!work_out(&rule, source, &line, err))
                return false;
            if (line.s[0] == '\0')
                continue;
            if (!(list == 0 ? add_line(setup, name, line.s, err) : add_variable(setup, line.s, err)))
                return false;
            tell(adoption, text_of("The store needs %s, which goes into %s.", line.s, name));
        }
    }
    return true;
}

static bool take_files(const char *paths, json_t *setup, struct adoption *adoption, struct error *err)
{
    for (struct rule rule; next_rule(&paths, &rule);) {
        if (file_missing(rule.files.s))
            continue;
        AUTO_FREE char *text = file_read_foreign(rule.files.s, err);
        if (text == NULL)
            return false;
        bundle_put(setup, basename(rule.files.s), text);
        tell(adoption, text_of("%s is copied into the configuration: %s", rule.files.s,
                               text_printable(text_trim(text)).s));
    }
    return true;
}

static void add_notes(const char *rules, const char *source, struct adoption *adoption)
{
    for (struct rule rule; next_rule(&rules, &rule);) {
        MATCHES(files);
        find(source, rule.files.s, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            tell(adoption,
                 text_of("%s %s.", text_printable(inside(source, files.gl_pathv[i])).s, rule.text.s));
    }
}

static bool begins_like(const char *path, const char *pattern)
{
    char start[64] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && fnmatch(pattern, start, 0) == 0;
}

struct writer adopt_rules_writer(const struct profile *profile, const char *source)
{
    struct writer writer = {0};
    const char *rules = profile->adopt_program;
    for (struct rule rule, rest; next_rule(&rules, &rule);) {
        MATCHES(files);
        next_rule(&(const char *){rule.text.s}, &rest);
        find(source, rule.files.s, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            if (begins_like(files.gl_pathv[i], rest.files.s))
                TEXT_COPY(writer.program, rest.text.s);
    }
    struct text into = text_of("%s/", profile->adopt_into);
    const char *file =
        profile->series_file + (text_starts(profile->series_file, into.s) ? strlen(into.s) : 0);
    if (file[0] != '\0')
        installation_read_series(text_of("%s/%s", source, file).s, &writer);
    return writer;
}

static bool check_writer(const struct profile *profile, const json_t *setup, struct adoption *adoption,
                         struct error *err)
{
    const struct writer *writer = &adoption->writer;
    struct run_settings settings;
    struct installation installation;
    if (writer->program[0] == '\0' && writer->series[0] == '\0')
        return true;
    if (!config_settings(setup, &settings, err) ||
        (geteuid() != 0 && !installation_keep_user(&settings, err)) ||
        !installation_find_for(profile, &settings, writer, &installation, err))
        return false;
    if (writer->program[0] != '\0' && !text_is(writer->program, installation.writer.program))
        return FAIL(err, FAULT_UNAVAILABLE, "%s wrote this store, and %s cannot read it; install %s",
                    writer->program, installation.writer.program, writer->program);
    tell(adoption, text_of("The store needs %s.", installation.program.s));
    return true;
}

bool adopt_rules_apply(const struct profile *profile, const char *source, json_t *setup,
                       struct adoption *adoption, struct error *err)
{
    *adoption = (struct adoption){adopt_rules_writer(profile, source), must(json_array())};
    if (strlen(source) > sizeof(struct text) / 2)
        return FAIL(err, FAULT_USAGE,
                    "the directory to adopt has a path of over %zu characters; link to it from a shorter one",
                    sizeof(struct text) / 2);
    add_notes(profile->adopt_note, source, adoption);
    return check_files(profile, source, err) && add_settings(profile, source, setup, adoption, err) &&
           take_files(profile->adopt_take, setup, adoption, err) &&
           check_writer(profile, setup, adoption, err);
}

void adoption_free(struct adoption *adoption)
{
    json_decref(adoption->found);
}
