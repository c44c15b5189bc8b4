#include "base/ini.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"

struct reading {
    char *rest;
    int line;
    ini_section_fn *section;
    ini_entry_fn *entry;
    void *context;
    int failed_line;
    struct error why;
};

#define QUOTE(word) #word
#define QUOTED(macro) QUOTE(macro)

/* Cuts off blanks and the comment. Gives the reason if inih would silently drop a part of what is left. */
static const char *strip_line(char **line)
{
    char *text = text_trim(*line);
    *line = text;
    char *value = text + strcspn(text, "=:");
    value += *value != '\0';
    value += strspn(value, " \t");
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    for (char *c = text; *c != '\0'; c++) {
        if ((*c != '#' && *c != ';') || (c != text && !isblank((unsigned char)c[-1])))
            continue;
        if (closing != NULL && c > value && c < closing)
            return "a blank and # or ; start a comment, even between quotes; leave out the blank";
        *c = '\0';
        break;
    }
    text = text_trim(text);
    const char *end = text[0] == '[' ? strchr(text, ']') : NULL;
    return end != NULL && end[1] != '\0' ? "a [section] needs a line of its own" : NULL;
}

/* Hands inih one line without its indentation, which it would take for a continued value. */
static char *next_line(char *buffer, int size, void *stream)
{
    struct reading *reading = stream;
    if (reading->rest == NULL || reading->failed_line != 0)
        return NULL;
    char *line = reading->rest;
    size_t length = strcspn(line, "\r\n");
    char *end = line + length;
    reading->rest = *end == '\0' ? NULL : end + (text_starts(end, "\r\n") ? 2 : 1);
    *end = '\0';
    reading->line++;

    const char *problem = strip_line(&line);
    if (problem == NULL && (strlen(line) > INI_LINE_MAX || !text_format(buffer, (size_t)size, "%s\n", line)))
        problem = "the line is longer than " QUOTED(INI_LINE_MAX) " characters";
    if (problem != NULL) {
        reading->failed_line = reading->line;
        return FAIL_NULL(&reading->why, FAULT_USAGE, "%s", problem);
    }
    if (reading->section != NULL && line[0] == '[' && text_ends(line, "]") &&
        !reading->section(reading->context, text_of("%.*s", (int)strlen(line) - 2, line + 1).s, reading->line,
                          &reading->why))
        reading->failed_line = reading->line;
    return buffer;
}

static struct text lower_case(const char *name)
{
    struct text copy = text_of("%s", name);
    for (char *c = copy.s; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    return text_of("%s", text_trim(copy.s));
}

static int on_entry(void *user, const char *section, const char *key, const char *value)
{
    struct reading *reading = user;
    struct text plain = text_of("%s", value != NULL ? value : "");
    size_t length = strlen(plain.s);
    bool quoted = length >= 2 && (plain.s[0] == '"' || plain.s[0] == '\'') &&
                  strchr(plain.s + 1, plain.s[0]) == plain.s + length - 1;
    if (quoted)
        plain.s[length - 1] = '\0';
    if (reading->entry(reading->context, lower_case(section).s, lower_case(key).s, plain.s + quoted,
                       &reading->why))
        return 1;
    reading->failed_line = reading->line;
    return 0;
}

bool ini_read(const char *path, ini_entry_fn *entry, void *context, struct error *err)
{
    AUTO_FREE char *text = file_read_text(path, err);
    return text != NULL && ini_read_text(path, text, entry, context, err);
}

bool ini_read_text(const char *path, const char *content, ini_entry_fn *entry, void *context,
                   struct error *err)
{
    return ini_read_sections(path, content, NULL, entry, context, err);
}

bool ini_read_sections(const char *path, const char *content, ini_section_fn *section, ini_entry_fn *entry,
                       void *context, struct error *err)
{
    AUTO_FREE char *text = must(strdup(content));
    if (!encoding_check(text, strlen(text), path, err))
        return false;
    struct reading reading = {
        .rest = encoding_skip_bom(text), .section = section, .entry = entry, .context = context};
    int bad_line = ini_parse_stream(next_line, &reading, on_entry, &reading);
    if (bad_line != 0 && bad_line != reading.failed_line)
        return FAIL(err, FAULT_USAGE, "%s, line %d: expected [section] or key = value", path, bad_line);
    if (reading.failed_line != 0)
        return FAIL(err, FAULT_USAGE, "%s, line %d: %s", path, reading.failed_line, reading.why.text);
    return true;
}
