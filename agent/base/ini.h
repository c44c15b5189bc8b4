/* Files that users edit: sections of "key = value". CRLF, a BOM, indentation, blank lines, comments and the
 * letter case of sections and keys make no difference. Errors name the file and the line. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define INI_LINE_MAX 190

/* section and key arrive in lower case. */
typedef bool ini_entry_fn(void *context, const char *section, const char *key, const char *value,
                          struct error *err);

/* Gets each heading as it is written, even one with no keys. */
typedef bool ini_section_fn(void *context, const char *heading, int line, struct error *err);

/* For the content of a file of that name. `section` may be NULL. */
bool ini_read(const char *path, const char *content, ini_section_fn *section, ini_entry_fn *entry,
              void *context, struct error *err);

/* For a reader that goes on after a fault. The first cuts a line off the text and trims it; *rest is NULL
 * after the last. The second knows no section and no line number, and changes the line. */
char *ini_next_line(char **rest);
bool ini_read_line(char *line, ini_section_fn *section, ini_entry_fn *entry, void *context,
                   struct error *err);

/* Whether a key may be repeated, and when two lines mean the same: gives the name of what a line sets, or ""
 * if any number of such lines is fine. The name is shown to the user. */
typedef struct text ini_subject_fn(const char *key, const char *value);

/* Refuses, with both line numbers, a line that sets what an earlier one of its section has set. Sections of
 * one name count as one. Without `subject`, each heading stands alone and no key under it may be repeated.
 *
 * This is apart from ini_read() so that a file which is already in use can still be read for a takeover. */
bool ini_check_repeats(const char *path, const char *content, ini_subject_fn *subject, struct error *err);
