#include "system/broker/render.h"

#include <stdio.h>
#include <string.h>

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
    bool anonymous = text_is(values->of[VAR_ANONYMOUS].s, "true");
    put_file(files, profile->config_name, profile->config,
             anonymous ? profile->anonymous_config : profile->login_config, ending, values);
    return files;
}
