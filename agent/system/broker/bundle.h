/* A small directory of files as one JSON object, from each relative path to its bytes in hexadecimal. So it
 * is stored atomically, compared and sent as a whole. */
#pragma once

#include "base/json.h"

#define BUNDLE_FILES_MAX 100
#define BUNDLE_BYTES_MAX (1 << 20)

/* Leaves out hidden files and editors' backups, and refuses links, which would not move with the volume. */
json_t *bundle_read(const char *directory, struct error *err);

/* For root alone. */
bool bundle_unpack(json_t *bundle, const char *directory, struct error *err);

void bundle_put(json_t *bundle, const char *name, const char *text);

/* With plain line ends and no BOM, for the caller to free. A missing file is empty, and one that is not text
 * is an error. */
char *bundle_text(const json_t *bundle, const char *name, struct error *err);
