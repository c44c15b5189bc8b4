#include "addons/web/exposition.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define NAME "[a-zA-Z_:][a-zA-Z0-9_:]*"
#define LABEL "[a-zA-Z_][a-zA-Z0-9_]*=\"([^\"\\]|\\\\[\"\\n])*\""
#define NUMBER "([-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]{1,2})?|[-+]?Inf|NaN)"
#define LINE                                                                                                 \
    "^(# HELP " NAME " ([^\\]|\\\\[\\n])+|# TYPE " NAME " (counter|gauge|histogram|summary|untyped)|" NAME   \
    "(\\{(" LABEL "(," LABEL ")*)?\\})? " NUMBER ")$"
#define LINE_LENGTH_MAX 1024

/* A family has HELP, TYPE, and an object from each series to its value. */
static json_t *family_of(json_t *exposition, const char *name)
{
    if (json_object_get(exposition, name) == NULL)
        json_object_set_new(exposition, name, must(json_pack("{s{}}", "series")));
    return json_object_get(exposition, name);
}

static void write_escaped(FILE *out, const char *value)
{
    for (; *value != '\0'; value++) {
        if (strchr("\\\"\n", *value) != NULL)
            fputc('\\', out);
        fputc(*value == '\n' ? 'n' : *value, out);
    }
}

void exposition_add(json_t *exposition, const char *name, const char *help, const char *const *labels,
                    double value)
{
    AUTO_FREE char *series = NULL;
    size_t size;
    FILE *out = must(open_memstream(&series, &size));
    fputs(name, out);
    for (const char *const *label = labels; label != NULL && label[0] != NULL; label += 2) {
        fprintf(out, "%c%s=\"", label == labels ? '{' : ',', label[0]);
        write_escaped(out, label[1]);
        fputs(label[2] != NULL ? "\"" : "\"}", out);
    }
    fclose(out);
    json_t *family = family_of(exposition, name);
    if (json_object_get(family, "TYPE") == NULL) {
        json_put_text(family, "HELP", help);
        json_put_text(family, "TYPE", text_ends(name, "_total") ? "counter" : "gauge");
    }
    json_put_text(json_object_get(family, "series"), series, text_of("%.15g", value).s);
}

/* No library reads this format, and one pattern says what each line may be. */
static bool well_formed(const char *line)
{
    static regex_t pattern;
    static bool compiled;
    compiled = compiled || regcomp(&pattern, LINE, REG_EXTENDED | REG_NOSUB) == 0;
    return compiled && strlen(line) <= LINE_LENGTH_MAX && regexec(&pattern, line, 0, NULL, 0) == 0;
}

/* The samples of a histogram or a summary belong to the family whose name theirs extends. */
static json_t *family_of_sample(json_t *families, const char *line)
{
    static const char *const endings[] = {"_bucket", "_sum", "_count"};
    AUTO_FREE char *name = must(strndup(line, strcspn(line, "{ ")));
    for (size_t i = 0; i < COUNT(endings); i++) {
        if (!text_ends(name, endings[i]))
            continue;
        AUTO_FREE char *stem = must(strndup(name, strlen(name) - strlen(endings[i])));
        json_t *family = json_object_get(families, stem);
        if (text_is(json_text(family, "TYPE"), "histogram") || text_is(json_text(family, "TYPE"), "summary"))
            return family;
    }
    return family_of(families, name);
}

static bool read_line(json_t *families, char *line)
{
    const char *keyword = text_starts(line, "# HELP ")   ? "HELP"
                          : text_starts(line, "# TYPE ") ? "TYPE"
                                                         : NULL;
    if (line[0] == '\0' || (line[0] == '#' && keyword == NULL))
        return true;
    if (!well_formed(line))
        return false;
    char *name = keyword != NULL ? line + strlen("# HELP ") : line;
    char *blank = keyword != NULL ? strchr(name, ' ') : strrchr(name, ' ');
    *blank = '\0';
    if (keyword != NULL)
        json_put_text(family_of(families, name), keyword, blank + 1);
    else
        json_put_text(json_object_get(family_of_sample(families, name), "series"), name, blank + 1);
    return true;
}

bool exposition_merge(json_t *exposition, const char *text)
{
    json_auto_t *utf8 = json_string(text);
    json_auto_t *families = must(json_object());
    AUTO_FREE char *copy = must(strdup(text));
    if (utf8 == NULL || (text[0] != '\0' && !text_ends(text, "\n")))
        return false;
    char *rest;
    for (char *line = strtok_r(copy, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest))
        if (!read_line(families, text_trim(line)))
            return false;
    FOR_EACH_MEMBER (families, name, family) {
        const json_t *known = json_object_get(exposition, name);
        if (known != NULL && !text_is(json_text(known, "TYPE"), json_text(family, "TYPE")))
            return false;
    }
    FOR_EACH_MEMBER (families, name, family) {
        json_t *known = family_of(exposition, name);
        json_object_update_missing(known, family);
        json_object_update_missing(json_object_get(known, "series"), json_object_get(family, "series"));
    }
    return true;
}

json_t *exposition_text(json_t *exposition)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    FOR_EACH_MEMBER (exposition, name, family) {
        if (json_object_get(family, "HELP") != NULL)
            fprintf(out, "# HELP %s %s\n", name, json_text(family, "HELP"));
        if (json_object_get(family, "TYPE") != NULL)
            fprintf(out, "# TYPE %s %s\n", name, json_text(family, "TYPE"));
        FOR_EACH_MEMBER (json_object_get(family, "series"), series, value)
            fprintf(out, "%s %s\n", series, json_string_value(value));
    }
    fclose(out);
    return must(json_stringn_nocheck(text, size));
}
