#include "system/broker/durability.h"

#include <glob.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/file.h"
#include "system/broker/limits.h"

void durability_drop_comments(char *text)
{
    bool line_begins = true;
    for (char *c = text; *c != '\0'; c++) {
        const char *end = text_starts(c, "<!--") ? strstr(c, "-->") : NULL;
        if (end != NULL)
            memset(c, ' ', (size_t)(end + 3 - c));
        else if (line_begins && (*c == '#' || text_starts(c, "//")))
            memset(c, ' ', strcspn(c, "\n"));
        line_begins = *c == '\n' || (line_begins && (*c == ' ' || *c == '\t'));
    }
}

struct match {
    bool found;
    struct text file, words, group;
};

static struct text part(const char *text, regmatch_t where)
{
    return where.rm_so < 0 ? (struct text){""}
                           : text_of("%.*s", (int)(where.rm_eo - where.rm_so), text + where.rm_so);
}

/* texts: by name, in the order in which they count. groups, unless it is NULL, gets that of every match. */
static struct match all_matches(const char *rule, const struct values *values, json_t *texts, json_t *groups)
{
    struct match match = {0};
    regex_t compiled;
    AUTO_FREE char *expression = pattern_expand(rule, values, EXPAND_PLAIN, NULL, NULL);
    if (expression == NULL || regcomp(&compiled, expression, REG_EXTENDED | REG_ICASE | REG_NEWLINE) != 0)
        return match;
    FOR_EACH_MEMBER (texts, name, text) {
        regmatch_t where[2];
        for (const char *rest = json_string_value(text);
             rest != NULL && *rest != '\0' && regexec(&compiled, rest, COUNT(where), where, 0) == 0;) {
            match = (struct match){true, text_of("%s", name), part(rest, where[0]), part(rest, where[1])};
            json_array_append_new(groups, json_string(match.group.s));
            rest = strchr(rest + where[0].rm_eo, '\n');
            rest = rest != NULL ? rest + 1 : NULL;
        }
    }
    regfree(&compiled);
    return match;
}

static struct match last_match(const char *rule, const struct values *values, json_t *texts)
{
    return all_matches(rule, values, texts, NULL);
}

/* Only ordinary files, since the reading of a pipe might never end. */
static void add_files(json_t *texts, const char *pattern, size_t most)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && json_object_size(texts) < most; i++) {
        struct stat info;
        const char *path = found.gl_pathv[i];
        AUTO_FREE char *text = json_object_get(texts, path) == NULL && stat(path, &info) == 0 &&
                                       S_ISREG(info.st_mode) && info.st_size <= BUNDLE_BYTES_MAX
                                   ? file_read(path, NULL)
                                   : NULL;
        if (text == NULL)
            continue;
        durability_drop_comments(text);
        json_put_text(texts, path, encoding_skip_bom(text));
    }
    globfree(&found);
}

/* A relative path starts at the data, where the broker runs, or at its files, which are among the texts. */
static void add_included(json_t *texts, const struct profile *profile, const struct values *values)
{
    for (size_t known = 0; profile->include[0] != '\0' && known < json_object_size(texts);) {
        known = json_object_size(texts);
        json_auto_t *paths = must(json_array());
        all_matches(profile->include, values, texts, paths);
        FOR_EACH_ITEM (paths, index, each) {
            const char *path = json_string_value(each);
            if (path[0] == '\0' || text_starts(path, text_of("%s/", values->of[VAR_FILES].s).s))
                continue;
            struct text whole =
                path[0] == '/' ? text_of("%s", path) : text_of("%s/%s", values->of[VAR_DATA].s, path);
            add_files(texts, whole.s, 2 * (size_t)BUNDLE_FILES_MAX);
            add_files(texts, text_of("%s/*.conf", whole.s).s, 2 * (size_t)BUNDLE_FILES_MAX);
        }
    }
}

static void add_text(json_t *texts, const json_t *files, const char *name)
{
    AUTO_FREE char *text = bundle_text(files, name, NULL);
    if (text == NULL)
        return;
    durability_drop_comments(text);
    json_put_text(texts, name, text);
}

static void add_warning(struct durability *durability, struct text warning)
{
    if (durability->warning_count < DURABILITY_WARNINGS_MAX)
        durability->warnings[durability->warning_count++] = warning;
}

static void warn_of_forbidden(struct durability *durability, const struct profile *profile,
                              const struct values *values, json_t *texts)
{
    AUTO_FREE char *forbidden = must(strdup(profile->forbid));
    for (char *rest = forbidden, *rule; (rule = strtok_r(rest, "\n", &rest)) != NULL;) {
        struct match match = last_match(rule, values, texts);
        if (match.found)
            add_warning(durability, text_of("'%s' in %s can lose acknowledged messages",
                                            text_printable(text_trim(match.words.s)).s, match.file.s));
    }
}

struct text durability_judge_store(const struct profile *profile, const char *data)
{
    struct durability durability = {0};
    json_auto_t *texts = must(json_object());
    if (profile->stored[0] != '\0')
        add_files(texts, text_of("%s/%s", data, profile->stored).s, SIZE_MAX);
    warn_of_forbidden(&durability, profile, &(struct values){.of[VAR_DATA] = text_of("%s", data)}, texts);
    return durability.warnings[0];
}

struct durability durability_judge(const struct profile *profile, const struct values *values, json_t *files)
{
    /* The others can only be included by the main file, which most likely does so at its end. */
    json_auto_t *texts = must(json_object());
    add_text(texts, files, profile->config_name);
    FOR_EACH_MEMBER (files, name, unused)
        if (!text_is(name, profile->config_name))
            add_text(texts, files, name);
    add_included(texts, profile, values);

    AUTO_FREE char *all = must(json_dumps(texts, JSON_SORT_KEYS));
    struct durability durability = {.min_free = profile->min_free, .hash = text_hash(all)};
    warn_of_forbidden(&durability, profile, values, texts);
    AUTO_FREE char *required = must(strdup(profile->require));
    char *rest;
    /* Where a rule has a group, the last match must have it too. */
    for (char *rule = strtok_r(required, "\n", &rest); rule != NULL; rule = strtok_r(NULL, "\n", &rest)) {
        struct match match = last_match(rule, values, texts);
        if (!match.found)
            add_warning(&durability,
                        text_of("nothing in %s matches '%.200s', so acknowledged messages can be lost",
                                profile->config_name, rule));
        else if (strchr(rule, '(') != NULL && match.group.s[0] == '\0')
            add_warning(&durability, text_of("the last '%s' in %s can lose acknowledged messages",
                                             text_printable(text_trim(match.words.s)).s, match.file.s));
    }
    int64_t seconds;
    if (profile->window[0] != '\0' &&
        text_to_int(last_match(profile->window, values, texts).group.s, 1, INT32_MAX, &seconds))
        durability.window_s = seconds + profile->window_extra_s;
    int64_t bytes = profile->min_free_setting[0] != '\0'
                        ? limits_bytes(last_match(profile->min_free_setting, values, texts).group.s)
                        : -1;
    if (bytes >= 0)
        durability.min_free = bytes;
    return durability;
}
