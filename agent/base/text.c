#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

__attribute__((format(printf, 3, 0))) static bool format_into(char *buffer, size_t size, const char *format,
                                                              va_list args)
{
    int length = vsnprintf(buffer, size, format, args);
    return length >= 0 && (size_t)length < size;
}

bool text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bool whole = format_into(buffer, size, format, args);
    va_end(args);
    return whole;
}

bool text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    va_list args;
    va_start(args, format);
    bool whole = format_into(buffer + used, size - used, format, args);
    va_end(args);
    return whole;
}

void text_mark_cut(char *buffer, size_t size)
{
    size_t end = size - sizeof "...";
    while (end > 0 && size - end < sizeof "..." + 3 && ((unsigned char)buffer[end] & 0xc0) == 0x80)
        end--; /* so that no half of a UTF-8 character is left */
    memset(buffer + end, '.', size - 1 - end);
}

struct text text_of(const char *format, ...)
{
    struct text text;
    va_list args;
    va_start(args, format);
    bool whole = format_into(text.s, sizeof text.s, format, args);
    va_end(args);
    if (!whole) {
        text_mark_cut(text.s, sizeof text.s);
        if (text.s[strcspn(text.s, " /")] == '/')
            for (char *slash = text.s; (slash = strchr(slash, '/')) != NULL;)
                *slash = '\\';
    }
    return text;
}

bool text_is(const char *a, const char *b)
{
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix)
{
    return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    return text != NULL && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool text_to_int(const char *text, int64_t min, int64_t max, int64_t *value)
{
    if (text == NULL || !isdigit((unsigned char)text[text[0] == '-']))
        return false;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0' || number < min || number > max)
        return false;
    *value = number;
    return true;
}

int64_t text_int_or(const char *text, int64_t fallback)
{
    int64_t value;
    return text_to_int(text, INT64_MIN, INT64_MAX, &value) ? value : fallback;
}

bool text_to_bytes(const char *text, int64_t bare_unit, double *bytes)
{
    static const char *const units[][4] = {{"B", "byte", "bytes", "B"},
                                           {"K", "KB", "KiB", "Ki"},
                                           {"M", "MB", "MiB", "Mi"},
                                           {"G", "GB", "GiB", "Gi"},
                                           {"T", "TB", "TiB", "Ti"}};
    char *end;
    double number = strtod(text, &end);
    if (end == text || end > text + strspn(text, " \t+0123456789.eE"))
        return false;
    struct text rest = text_of("%s", end);
    const char *word = text_trim(rest.s);
    int64_t unit = word[0] == '\0' ? bare_unit : 0;
    for (size_t power = 0; power < COUNT(units); power++)
        for (size_t i = 0; i < COUNT(units[0]); i++)
            if (strcasecmp(word, units[power][i]) == 0)
                unit = INT64_C(1) << (10 * power);
    *bytes = number * (double)unit;
    return unit != 0;
}

bool text_to_bool(const char *text, bool *value)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "n", "y", "0", "1"};
    for (size_t i = 0; text != NULL && i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return false;
}

int text_index(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_is(text, names[i]))
            return (int)i;
    return -1;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

struct text text_printable(const char *text)
{
    struct text copy = text_of("%.160s%s", text, strlen(text) > 160 ? "..." : "");
    for (char *c = copy.s; *c != '\0'; c++)
        if ((unsigned char)*c < ' ' || (unsigned char)*c > '~')
            *c = '?';
    return copy;
}

void text_blank_controls(char *text)
{
    for (unsigned char *c = (unsigned char *)text; *c != '\0'; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
            c[0] = c[1] = ' ';
        else if (*c < ' ' || *c == 0x7f)
            *c = ' ';
    }
}

struct text text_bytes(uint64_t bytes)
{
    if (bytes >= UINT64_C(1) << 30)
        return text_of("%.1fGB", (double)bytes / (1 << 30));
    if (bytes >= UINT64_C(1) << 20)
        return text_of("%uMB", (unsigned)(bytes >> 20));
    if (bytes >= 1024 || bytes == 0)
        return text_of("%uKB", (unsigned)(bytes >> 10));
    return text_of("%uB", (unsigned)bytes);
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *text != '\0'; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(1099511628211);
    return hash;
}

void text_free(char **text)
{
    free(*text);
}
