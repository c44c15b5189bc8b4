#include "system/broker/pattern.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/page.h"

static const struct {
    const char *name, *meaning;
} TABLE[VARIABLES] = {
    [VAR_VOLUME] = {"${volume}", "The mount point."},
    [VAR_DATA] = {"${data}", "The broker's directory on the volume."},
    [VAR_CONFIG] = {"${config}", "The broker's main file, in `${files}`."},
    [VAR_FILES] =
        {"${files}",
         "The directory of the broker's files, which it owns and which is made afresh at each start."},
    [VAR_GATE] = {"${gate}",
                  "A directory with the file `lock`. Using it allows a warm standby: the broker must keep "
                  "trying to open that file for writing, and touch neither its data nor its port until it "
                  "can. Such a profile cannot have `prepare`, `discard` or `trim_zeros`."},
    [VAR_ID] = {"${id}", "The queue manager's ID."},
    [VAR_HOME] = {"${home}", "The install directory."},
    [VAR_MEMORY] = {"${memory}",
                    "In bytes. While none is set, a line, argument or variable that uses it is left out."},
    [VAR_LISTEN] = {"${listen}", "0.0.0.0; when isolated, 127.0.0.1."},
    [VAR_LISTEN6] = {"${listen6}", "`::`; when isolated, `::1`."},
    [VAR_LOOPBACK] = {"${loopback}", "Nothing; when isolated, 127.0.0.1."},
    [VAR_BIND] = {"${bind}", "The port; when isolated, 127.0.0.1:PORT."},
    [VAR_PORT] = {"${port}", "The clients' port."},
    [VAR_PRIVATE_PORT] = {"${private_port}", "That plus 20000, or minus 20000 where that is too high."},
    [VAR_PASSWORD] = {"${password}", "The queue manager's password."},
    [VAR_ANONYMOUS] = {"${anonymous}", "`true` or `false`, as `allow_anonymous` says."},
    [VAR_HOST] = {"${host}", "In `[client]`: one node."},
    [VAR_HOSTS] = {"${hosts}", "In `[client]`: all nodes, separated by commas."},
    [VAR_LIBEXEC] = {"${libexec}", "The directory of mqha's own helpers."},
    [VAR_MAX_MESSAGE] = {"${max_message}", "The largest message to take, in bytes: a sixteenth of the "
                                           "volume, or of `${memory}` if that is less, and 1 to 512 MB."},
    [VAR_OWN_HOST] = {"${own_host}", "The `HOST` in the variable that `host_in` names, or `localhost`."},
    [VAR_PROGRAM] = {"${program}", "The broker's program."},
    [VAR_OLD_PASSWORD] = {"${old_password}", "In `[password change]`: the password that is replaced."},
    [VAR_LOGIN] = {"${login}",
                   "In `[client]`: its `login` or `user`. Under `allow_anonymous` it is nothing."},
};

void pattern_describe(struct page *page)
{
    for (int each = 0; each < VARIABLES; each++)
        page_item(page, TABLE[each].name, "%s", TABLE[each].meaning);
}

static int variable_at(const char *text, enum expansion how)
{
    for (int each = 0; each < VARIABLES; each++)
        if ((how == EXPAND_LENIENT ? strncmp : strncasecmp)(text, TABLE[each].name,
                                                            strlen(TABLE[each].name)) == 0)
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
        TEXT_APPEND(known.s, "%s%s", each > 0 ? ", " : "", TABLE[each].name);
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
            c += strlen(TABLE[variable].name);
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
    return strcasestr(pattern, TABLE[variable].name) != NULL;
}

bool pattern_applies(const char *pattern, const struct values *values)
{
    return values->of[VAR_MEMORY].s[0] != '\0' || !pattern_uses(pattern, VAR_MEMORY);
}
