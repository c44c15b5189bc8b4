#include "ops/declare/spec.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct spec *spec_new(void)
{
    return must(calloc(1, sizeof(struct spec)));
}

void spec_free(struct spec **spec)
{
    for (int i = 0; *spec != NULL && i < (*spec)->count; i++)
        for (int key = 0; key < SPEC_KEYS; key++)
            free((*spec)->sections[i].value[key]);
    free(*spec);
    *spec = NULL;
}

struct section *spec_add(struct spec *spec, enum spec_kind kind, const char *name)
{
    struct section *section = must(spec->count < SPEC_SECTION_MAX ? &spec->sections[spec->count++] : NULL);
    section->kind = kind;
    TEXT_COPY(section->name, name);
    return section;
}

void spec_set(struct section *section, enum spec_key key, const char *value)
{
    char *copy = value != NULL ? must(strdup(value)) : NULL;
    free(section->value[key]);
    section->value[key] = copy;
}

const struct section *spec_find(const struct spec *spec, enum spec_kind kind, const char *name)
{
    FOR_EACH_SECTION (each, spec, kind)
        if (text_is(each->name, name))
            return each;
    return NULL;
}

const struct section *spec_node(const struct spec *spec, int position)
{
    FOR_EACH_SECTION (each, spec, SPEC_NODE)
        if (position-- == 0)
            return each;
    return NULL;
}

int spec_node_position(const struct spec *spec, const char *name)
{
    struct group group = {.self.id = 1, .peer.id = 2};
    int id;
    if (spec_node(spec, 1) == NULL)
        return -1;
    TEXT_COPY(group.self.name, spec_node(spec, 0)->name);
    TEXT_COPY(group.peer.name, spec_node(spec, 1)->name);
    return group_find_node(&group, name, &id, NULL) ? id - 1 : -1;
}

int spec_endpoints(const struct section *section, enum spec_key key, struct endpoint all[QM_ADDRESS_MAX])
{
    int count = 0;
    if (section != NULL)
        endpoints_parse(section->value[key], all, QM_ADDRESS_MAX, &count, NULL);
    return count;
}

int spec_line(const struct section *section, enum spec_key key)
{
    return section->lines[key] != 0 ? section->lines[key] : section->line;
}

struct text spec_size_text(int64_t size_mb)
{
    bool whole = size_mb % 1024 == 0;
    return text_of("%lld%c", (long long)(whole ? size_mb / 1024 : size_mb), whole ? 'G' : 'M');
}

char *spec_environment_text(const char *variables)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    bool in_value = false;
    for (const char *c = variables; *c != '\0'; c++) {
        fputs(*c == '\n' ? "\"" : strchr("\"\\$`", *c) != NULL ? "\\" : "", out);
        fputc(*c, out);
        fputs(*c == '=' && !in_value ? "\"" : "", out);
        in_value = *c != '\n' && (in_value || *c == '=');
    }
    fclose(out);
    return text;
}

void spec_fault(json_t *faults, int line, const char *format, ...)
{
    size_t at = 0;
    while (at < json_array_size(faults) && json_int(json_array_get(faults, at), "line") < line)
        at++;
    if (at < json_array_size(faults) && json_int(json_array_get(faults, at), "line") == line)
        return;
    struct error why;
    va_list args;
    va_start(args, format);
    vsnprintf(why.text, sizeof why.text, format, args);
    va_end(args);
    json_t *fault = must(json_pack("{si}", "line", line));
    json_put_text(fault, "text", why.text);
    json_array_insert_new(faults, at, fault);
}
