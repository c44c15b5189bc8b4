#include "tests/fuzz/property.h"

#include <stdio.h>
#include <stdlib.h>

static struct text failure;

void property_fail(const char *file, int line, const char *condition)
{
    if (failure.s[0] == '\0')
        failure = text_of("%s:%d: expected %s", file, line, condition);
}

struct text property_check(property_fn *property, const char *scratch, const void *data, size_t size)
{
    /* Of the exact size, so that reading past the end is caught. */
    char *text = must(calloc(size + 1, 1));
    memcpy(text, data, size);
    failure.s[0] = '\0';
    property(&(struct input){text, size, scratch});
    free(text);
    return failure;
}

struct text scratch_file(const struct input *input, const char *name, const char *data, size_t size)
{
    struct text path = text_of("%s/%s", input->scratch, name);
    remove(path.s); /* ext4 would flush a file that is truncated and written again */
    FILE *out = must(fopen(path.s, "we"));
    if (fwrite(data, 1, size, out) != size || fclose(out) != 0)
        abort();
    return path;
}

bool well_refused(const struct error *err, enum fault kind)
{
    for (const char *c = err->text; *c != '\0'; c++)
        if (*c < ' ' || *c > '~')
            return false;
    return err->kind == kind && err->text[0] != '\0';
}
