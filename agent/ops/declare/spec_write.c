#include <stdio.h>
#include <string.h>

#include "ops/declare/keys.h"

static void put_setting(FILE *out, enum spec_key key, const char *value)
{
    const char *between = key == SPEC_RULE ? "\n" : key == SPEC_ADDRESS || key == SPEC_HEARTBEAT ? " " : "";
    for (value += strspn(value, between); *value != '\0'; value += strspn(value, between)) {
        int length = (int)strcspn(value, between);
        fprintf(out, "%s = %.*s\n", keys_name(key), length, value);
        value += length;
    }
}

char *spec_text(const struct spec *spec)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    fputs("# 'mqha ensure FILE' makes the pair as this file says. Secrets are in the files that it names.\n",
          out);
    if (spec->peer_unread)
        fputs("# INCOMPLETE: the other node did not answer, so what only that one knows is missing.\n", out);
    for (const struct section *each = spec->sections; each < spec->sections + spec->count; each++) {
        fprintf(out, "\n[%s%s%s]\n", keys_kind_name(each->kind), each->name[0] != '\0' ? " " : "",
                each->name);
        for (enum spec_key key = 0; key < SPEC_KEYS; key++)
            if (keys_name(key) != NULL && each->value[key] != NULL)
                put_setting(out, key, each->value[key]);
        if (each->unread)
            fputs(
                "# Its volume is not mounted, so how its broker is run and its DNS name are missing here.\n",
                out);
    }
    fclose(out);
    return text;
}
