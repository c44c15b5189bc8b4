#include "system/broker/render.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/broker/durability.h"

#define NO_AMENDMENTS "mqha: no amendments"

static void put_lines(FILE *out, const char *lines, const struct values *values)
{
    AUTO_FREE char *copy = must(strdup(lines));
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) != NULL && rest != NULL;) {
        AUTO_FREE char *text = pattern_expand(line, values, EXPAND_PLAIN, NULL, NULL);
        if (text != NULL && pattern_applies(line, values))
            fprintf(out, "%s\n", text);
    }
}

static void put_file(json_t *files, const char *name, const char *lines, const char *more_lines,
                     const char *ending, const struct values *values)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    put_lines(out, lines, values);
    put_lines(out, more_lines, values);
    fprintf(out, "%s%s", ending, ending[0] == '\0' || text_ends(ending, "\n") ? "" : "\n");
    fclose(out);
    bundle_put(files, name, text);
}

/* The first match, or its first group if it has one. It ends at 0 if there is none. */
static regmatch_t match_of(const char *expression, const char *text, const struct values *values)
{
    regex_t compiled;
    regmatch_t where[2];
    AUTO_FREE char *expanded = pattern_expand(expression, values, EXPAND_PLAIN, NULL, NULL);
    if (expanded == NULL || regcomp(&compiled, expanded, REG_EXTENDED) != 0)
        return (regmatch_t){0};
    bool found = regexec(&compiled, text, 2, where, 0) == 0;
    regfree(&compiled);
    return found ? where[where[1].rm_so >= 0] : (regmatch_t){0};
}

static char *with_amendment(const char *text, const struct amendment *amendment, const struct values *values)
{
    char *amended;
    size_t size;
    FILE *out = must(open_memstream(&amended, &size));
    AUTO_FREE char *addition = must(pattern_expand(amendment->text, values, EXPAND_PLAIN, NULL, NULL));
    AUTO_FREE char *bare = must(strdup(text));
    durability_drop_comments(bare);
    bool replaces = amendment->replace[0] != '\0';
    const char *place = replaces ? amendment->replace : amendment->after;
    size_t done = 0;
    for (regmatch_t match; (match = match_of(place, bare + done, values)).rm_eo > 0;
         done += (size_t)match.rm_eo)
        fprintf(out, "%.*s%s", replaces ? match.rm_so : match.rm_eo, text + done, text_trim(addition));
    fputs(text + done, out);
    fclose(out);
    return amended;
}

/* Each "unless" is about the file as the operator wrote it. */
static void amend(char **text, const struct profile *profile, const struct values *values)
{
    if (strstr(*text, NO_AMENDMENTS) != NULL)
        return;
    AUTO_FREE char *bare = must(strdup(*text));
    durability_drop_comments(bare);
    for (const struct amendment *each = profile->amendments;
         each < profile->amendments + PROFILE_AMENDMENTS_MAX && each->name[0] != '\0'; each++) {
        if (match_of(each->unless, bare, values).rm_eo > 0)
            continue;
        AUTO_FREE char *before = *text;
        *text = with_amendment(before, each, values);
    }
}

json_t *render_files(const struct profile *profile, const struct values *values, json_t *own,
                     struct error *err)
{
    /* The file may date from a profile that gave it no name. */
    bool named = json_object_get(own, profile->config_name) != NULL;
    AUTO_FREE char *pattern = bundle_text(own, named ? profile->config_name : DEFAULT_CONFIG_NAME, err);
    if (pattern == NULL)
        return NULL;
    json_t *files = must(json_object());
    for (const struct profile_file *file = profile->files;
         file < profile->files + PROFILE_FILES_MAX && file->name[0] != '\0'; file++)
        put_file(files, file->name, file->lines, "", "", values);
    json_object_update(files, own);
    json_object_del(files, RUN_SETTINGS_NAME);

    AUTO_FREE char *ending = must(pattern_expand(pattern, values, EXPAND_LENIENT, NULL, NULL));
    amend(&ending, profile, values);
    bool anonymous = text_is(values->of[VAR_ANONYMOUS].s, "true");
    put_file(files, profile->config_name, profile->config,
             anonymous ? profile->anonymous_config : profile->login_config, ending, values);
    return files;
}
