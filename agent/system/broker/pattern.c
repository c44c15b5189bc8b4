#include "system/broker/pattern.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const NAMES[VARIABLES] = {
    "${volume}",  "${data}",         "${config}",   "${files}",     "${gate}",         "${id}",
    "${home}",    "${memory}",       "${listen}",   "${listen6}",   "${loopback}",     "${bind}",
    "${port}",    "${private_port}", "${password}", "${anonymous}", "${host}",         "${hosts}",
    "${libexec}", "${max_message}",  "${own_host}", "${program}",   "${old_password}", "${login}"};

static int variable_at(const char *text, enum expansion how)
{
    for (int each = 0; each < VARIABLES; each++)
        if ((how == EXPAND_LENIENT ? strncmp : strncasecmp)(text, NAMES[each], strlen(NAMES[each])) == 0)
            return each;
    return -1;
}

/* Gives the number of characters that it stood for, or 0 if this is no escape. */
static size_t put_escape(const char *text, FILE *out)
{
    static const char letters[] = "rnt\\";
    if (text[0] != '\\' || text[1] == '\0')
        return 0;
    const char *letter = strchr(letters, text[1]);
    if (letter != NULL) {
        fputc("\r\n\t\\"[letter - letters], out);
        return 2;
    }
    if (text[1] != 'x' || !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3]))
        return 0;
    fputc((int)strtol((const char[]){text[2], text[3], '\0'}, NULL, 16), out);
    return 4;
}

static void explain(const char *unknown, struct error *err)
{
    struct text known = {""};
    for (int each = 0; each < VARIABLES; each++)
        TEXT_APPEND(known.s, "%s%s", each > 0 ? ", " : "", NAMES[each]);
    error_set(err, FAULT_USAGE, "'%s' is not one of %s",
              text_printable(text_of("%.*s", (int)strcspn(unknown, "}") + 1, unknown).s).s, known.s);
}

char *pattern_expand(const char *pattern, const struct values *values, enum expansion how, size_t *size,
                     struct error *err)
{
    char *text;
    size_t length;
    FILE *out = must(open_memstream(&text, &length));
    for (const char *c = pattern; *c != '\0';) {
        size_t escape = how == EXPAND_ESCAPES ? put_escape(c, out) : 0;
        int variable = text_starts(c, "${") ? variable_at(c, how) : -1;
        if (escape > 0) {
            c += escape;
        } else if (variable >= 0) {
            fputs(values->of[variable].s, out);
            c += strlen(NAMES[variable]);
        } else if (text_starts(c, "${") && how != EXPAND_LENIENT) {
            fclose(out);
            free(text);
            explain(c, err);
            return NULL;
        } else {
            fputc(*c++, out);
        }
    }
    fclose(out);
    if (size != NULL)
        *size = length;
    return text;
}

struct text pattern_starred(const char *pattern, const char *path)
{
    size_t before = strcspn(pattern, "*");
    if (pattern[before] == '\0' || strlen(path) < before)
        return (struct text){""};
    size_t whole = strcspn(path + before, "/");
    size_t after = strcspn(pattern + before + 1, "/");
    return text_of("%.*s", (int)(whole > after ? whole - after : 0), path + before);
}

struct text pattern_unstar(const char *pattern, const char *text)
{
    const char *star = strchr(pattern, '*');
    return star == NULL ? text_of("%s", pattern)
                        : text_of("%.*s%s%s", (int)(star - pattern), pattern, text, star + 1);
}

bool pattern_uses(const char *pattern, enum variable variable)
{
    return strcasestr(pattern, NAMES[variable]) != NULL;
}

bool pattern_applies(const char *pattern, const struct values *values)
{
    return values->of[VAR_MEMORY].s[0] != '\0' || !pattern_uses(pattern, VAR_MEMORY);
}
