#include "ops/doctor/redact.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define WORD_SECRET_MAX 7
#define HEX_RUN_MIN 32    /* a broker's password; keys are longer */
#define BASE64_RUN_MIN 40 /* a TSIG key, or a line of a PEM file */

#define HEX "0123456789abcdefABCDEF"
#define ALPHANUMERIC "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Every rule marks the bytes of the original that must go, so none can hide a secret from another. */
struct marks {
    const char *text;
    bool *hidden;
};

static void hide(const struct marks *marks, const char *start, size_t length)
{
    memset(marks->hidden + (start - marks->text), true, length);
}

bool redact_suspects(const char *name)
{
    static const char *const parts[] = {"passw",     "passphrase", "pwd",         "secret",
                                        "community", "credential", "apikey",      "api_key",
                                        "_token",    "_key",       "requirepass", "masterauth"};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (strcasestr(name, parts[i]) != NULL)
            return true;
    return false;
}

static void hide_known(const struct marks *marks, const char *secret)
{
    size_t length = strlen(secret);
    bool truth;
    if (length < 3 || text_to_bool(secret, &truth) || (length < 6 && strspn(secret, "0123456789") == length))
        return;
    for (const char *at = marks->text; (at = strstr(at, secret)) != NULL; at++)
        if (length > WORD_SECRET_MAX ||
            ((at == marks->text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length])))
            hide(marks, at, length);
}

/* Applies the rule to each longest run of those characters. */
static void each_run(const struct marks *marks, const char *alphabet,
                     void (*rule)(const struct marks *marks, const char *run, size_t length))
{
    for (const char *at = marks->text; (at = strpbrk(at, alphabet)) != NULL; at += strspn(at, alphabet))
        rule(marks, at, strspn(at, alphabet));
}

static void hide_hex(const struct marks *marks, const char *run, size_t length)
{
    if (length >= HEX_RUN_MIN)
        hide(marks, run, length);
}

/* A path has the same alphabet, and more slashes. */
static void hide_base64(const struct marks *marks, const char *run, size_t length)
{
    size_t upper = 0;
    size_t lower = 0;
    size_t slashes = 0;
    for (size_t i = 0; i < length; i++) {
        upper += isupper((unsigned char)run[i]) != 0;
        lower += islower((unsigned char)run[i]) != 0;
        slashes += run[i] == '/';
    }
    if (length >= BASE64_RUN_MIN && upper > length / 6 && lower > length / 6 && slashes <= length / 10)
        hide(marks, run, length);
}

static void hide_value(const struct marks *marks, const char *value, const char *ends)
{
    bool quoted = *value == '"' || *value == '\'';
    const char quote[] = {*value, '\n', '\0'};
    hide(marks, value + quoted, strcspn(value + quoted, quoted ? quote : ends));
}

/* NAME=VALUE, NAME: VALUE, NAME "VALUE", --NAME VALUE, and the two of Redis that take a bare word. */
static void hide_named(const struct marks *marks, const char *name, size_t length)
{
    if (length < 3 || !redact_suspects(text_of("%.*s", (int)length, name).s))
        return;
    const char *end = name + length;
    const char *value = end + (*end == '"' || *end == '\'');
    value += strspn(value, " \t");
    bool assigned = *value == '=' || *value == ':';
    value += assigned ? 1 + strspn(value + 1, " \t") : 0;
    if (assigned || (*end == ' ' && (*value == '"' || text_starts(name, "--") ||
                                     text_starts(name, "requirepass") || text_starts(name, "masterauth"))))
        hide_value(marks, value, " \t\n\"',;");
}

static void hide_logins(const struct marks *marks)
{
    for (const char *at = marks->text; (at = strstr(at, "://")) != NULL;) {
        at += strlen("://");
        const char *end = memrchr(at, '@', strcspn(at, " \t\n\"'/"));
        if (end != NULL)
            hide(marks, at, (size_t)(end - at));
    }
}

static void hide_private_keys(const struct marks *marks)
{
    static const char heading[] = "PRIVATE KEY-----";
    for (const char *at = marks->text; (at = strstr(at, "-----BEGIN ")) != NULL; at++) {
        const char *body = memmem(at, strnlen(at, 48), heading, strlen(heading));
        if (body == NULL)
            continue;
        at = body + strlen(heading);
        const char *end = strstr(at, "-----END ");
        hide(marks, at, end != NULL ? (size_t)(end - at) : strlen(at));
        if (end == NULL)
            return;
        at = end;
    }
}

/* Pacemaker logs each change to the CIB, and an id need not say what its value is. */
static void hide_cib_values(const struct marks *marks, const char *line, size_t length)
{
    static const char *const harmless[] = {
        "id=\"mqha-", "id='mqha-",           "id=\"status-",       "id='status-",  "id=\"nodes-",
        "id='nodes-", "id=\"cib-bootstrap-", "id='cib-bootstrap-", "name=\"pcmk_", "_attributes-target-role"};
    const char *end = line + length;
    for (const char *at = line; (at = memmem(at, (size_t)(end - at), "value=", 6)) != NULL; at += 6) {
        const char *start = memrchr(line, '<', (size_t)(at - line));
        start = start != NULL ? start : line;
        size_t span = (size_t)(at - start);
        bool secret = memmem(start, span, "nvpair", 6) != NULL || memmem(start, span, "recipient", 9) != NULL;
        for (size_t i = 0; secret && i < COUNT(harmless); i++)
            secret = memmem(start, span, harmless[i], strlen(harmless[i])) == NULL;
        if (secret)
            hide_value(marks, at + 6, "\n");
    }
}

char *redact_text(const char *text, json_t *secrets)
{
    struct marks marks = {text, must(calloc(strlen(text) + 1, sizeof(bool)))};
    FOR_EACH_MEMBER (secrets, secret, unused)
        hide_known(&marks, secret);
    each_run(&marks, HEX, hide_hex);
    each_run(&marks, ALPHANUMERIC "+/", hide_base64);
    each_run(&marks, ALPHANUMERIC "_-", hide_named);
    hide_logins(&marks);
    hide_private_keys(&marks);
    for (const char *line = text; *line != '\0';) {
        size_t length = strcspn(line, "\n");
        hide_cib_values(&marks, line, length);
        line += length + (line[length] != '\0');
    }

    char *clean;
    size_t size;
    FILE *out = must(open_memstream(&clean, &size));
    for (size_t i = 0; text[i] != '\0'; i++) {
        if (!marks.hidden[i])
            fputc(text[i], out);
        else if (i == 0 || !marks.hidden[i - 1])
            fputs(SCRUBBED, out);
    }
    fclose(out);
    free(marks.hidden);
    return clean;
}
