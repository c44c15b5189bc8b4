#include "base/ini.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

#include "base/encoding.h"
#include "base/json.h"

struct reading {
    char *rest;
    int line;
    ini_section_fn *section;
    ini_entry_fn *entry;
    void *context;
    bool failed; /* on that line, after which none is read */
    struct error why;
};

/* Cuts off the comment and the blanks before it. Fails if inih would silently drop a part of what is left. */
static bool strip_line(char *text, struct error *err)
{
    char *value = text + strcspn(text, "=:");
    value += *value != '\0';
    value += strspn(value, " \t");
    const char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    for (char *c = text; *c != '\0'; c++) {
        if ((*c != '#' && *c != ';') || (c != text && !isblank((unsigned char)c[-1])))
            continue;
        if (closing != NULL && c > value && c < closing)
            return FAIL(err, FAULT_USAGE,
                        "a blank and # or ; start a comment, even between quotes; leave out the blank");
        *c = '\0';
        break;
    }
    text = text_trim(text);
    const char *end = text[0] == '[' ? strchr(text, ']') : NULL;
    return end == NULL || end[1] == '\0' || FAIL(err, FAULT_USAGE, "a [section] needs a line of its own");
}

static bool take_line(struct reading *reading, char *line, char *buffer, size_t size)
{
    if (!strip_line(line, &reading->why))
        return false;
    if (strlen(line) > INI_LINE_MAX || !text_format(buffer, size, "%s\n", line))
        return FAIL(&reading->why, FAULT_USAGE, "the line is longer than %d characters", INI_LINE_MAX);
    return reading->section == NULL || line[0] != '[' || !text_ends(line, "]") ||
           reading->section(reading->context, text_of("%.*s", (int)strlen(line) - 2, line + 1).s,
                            reading->line, &reading->why);
}

char *ini_next_line(char **rest)
{
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");
    *rest = *end == '\0' ? NULL : end + (text_starts(end, "\r\n") ? 2 : 1);
    *end = '\0';
    return text_trim(line);
}

/* Hands inih one line without its indentation, which it would take for a continued value. */
static char *next_line(char *buffer, int size, void *stream)
{
    struct reading *reading = stream;
    if (reading->rest == NULL || reading->failed)
        return NULL;
    char *line = ini_next_line(&reading->rest);
    reading->line++;
    reading->failed = !take_line(reading, line, buffer, (size_t)size);
    return reading->failed ? NULL : buffer;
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
    reading->failed = !reading->entry(reading->context, lower_case(section).s, lower_case(key).s,
                                      plain.s + quoted, &reading->why);
    return !reading->failed;
}

static bool read_all(const char *path, const char *content, struct reading *reading, struct error *err)
{
    AUTO_FREE char *text = must(strdup(content));
    if (!encoding_check(text, strlen(text), path, err))
        return false;
    reading->rest = encoding_skip_bom(text);
    int bad_line = ini_parse_stream(next_line, reading, on_entry, reading);
    if (bad_line != 0 && (!reading->failed || bad_line != reading->line))
        return FAIL(err, FAULT_USAGE, "%s, line %d: expected [section] or key = value", path, bad_line);
    return !reading->failed ||
           FAIL(err, FAULT_USAGE, "%s, line %d: %s", path, reading->line, reading->why.text);
}

bool ini_read(const char *path, const char *content, ini_section_fn *section, ini_entry_fn *entry,
              void *context, struct error *err)
{
    return read_all(path, content, &(struct reading){.section = section, .entry = entry, .context = context},
                    err);
}

bool ini_read_line(char *line, ini_section_fn *section, ini_entry_fn *entry, void *context, struct error *err)
{
    struct reading reading = {.rest = line, .section = section, .entry = entry, .context = context};
    bool understood = ini_parse_stream(next_line, &reading, on_entry, &reading) == 0;
    return reading.failed ? FAIL(err, FAULT_USAGE, "%s", reading.why.text)
                          : understood || FAIL(err, FAULT_USAGE, "expected [section] or key = value");
}

struct repeats {
    struct reading reading;
    ini_subject_fn *subject;
    json_t *lines; /* by section and subject */
};

static bool forget_lines(void *context, const char *heading, int line, struct error *err)
{
    (void)heading, (void)line, (void)err;
    json_object_clear(((struct repeats *)context)->lines);
    return true;
}

static bool note_line(void *context, const char *section, const char *key, const char *value,
                      struct error *err)
{
    struct repeats *repeats = context;
    struct text subject = repeats->subject != NULL ? repeats->subject(key, value) : text_of("%s", key);
    struct text name = text_of("%s]%s", section, subject.s);
    int first = (int)json_int(repeats->lines, name.s);
    if (first != 0 && subject.s[0] != '\0')
        return FAIL(err, FAULT_USAGE, "%s is set twice, here and on line %d; remove one",
                    text_printable(subject.s).s, first);
    json_object_set_new_nocheck(repeats->lines, name.s, json_integer(repeats->reading.line));
    return true;
}

bool ini_check_repeats(const char *path, const char *content, ini_subject_fn *subject, struct error *err)
{
    json_auto_t *lines = must(json_object());
    struct repeats repeats = {
        {.section = subject == NULL ? forget_lines : NULL, .entry = note_line, .context = &repeats},
        subject,
        lines};
    return read_all(path, content, &repeats.reading, err);
}
