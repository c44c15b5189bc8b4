/* Files that users edit: sections of "key = value". CRLF, a BOM, indentation, blank lines, comments and the
 * letter case of sections and keys make no difference. Errors name the file and the line. */
#pragma once

#include "base/error.h"

#define INI_LINE_MAX 190

/* section and key arrive in lower case. */
typedef bool ini_entry_fn(void *context, const char *section, const char *key, const char *value,
                          struct error *err);

/* Gets each heading as it is written, even one with no keys. */
typedef bool ini_section_fn(void *context, const char *heading, int line, struct error *err);

/* For the content of a file of that name. `section` may be NULL. */
bool ini_read(const char *path, const char *content, ini_section_fn *section, ini_entry_fn *entry,
              void *context, struct error *err);
