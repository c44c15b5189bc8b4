#include "system/broker/durability.h"

#include <regex.h>
#include <string.h>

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

/* texts: by name, in the order in which they count. */
static struct match last_match(const char *rule, const struct values *values, json_t *texts)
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
            rest = strchr(rest + where[0].rm_eo, '\n');
            rest = rest != NULL ? rest + 1 : NULL;
        }
    }
    regfree(&compiled);
    return match;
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

struct durability durability_judge(const struct profile *profile, const struct values *values, json_t *files)
{
    /* The others can only be included by the main file, which most likely does so at its end. */
    json_auto_t *texts = must(json_object());
    add_text(texts, files, profile->config_name);
    FOR_EACH_MEMBER (files, name, unused)
        if (!text_is(name, profile->config_name))
            add_text(texts, files, name);

    struct durability durability = {0};
    AUTO_FREE char *forbidden = must(strdup(profile->forbid));
    AUTO_FREE char *required = must(strdup(profile->require));
    char *rest;
    for (char *rule = strtok_r(forbidden, "\n", &rest); rule != NULL; rule = strtok_r(NULL, "\n", &rest)) {
        struct match match = last_match(rule, values, texts);
        if (match.found)
            add_warning(&durability, text_of("'%s' in %s can lose acknowledged messages",
                                             text_printable(text_trim(match.words.s)).s, match.file.s));
    }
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
    return durability;
}
