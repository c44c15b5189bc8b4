/* Text as editors save it. We read UTF-8, with or without a byte order mark (BOM). */
#pragma once

#include "base/error.h"

/* Refuses UTF-16, and a NUL among the bytes, which would hide the rest. bytes[size] must be NUL. */
bool encoding_check(const char *bytes, size_t size, const char *name, struct error *err);

/* Like strchr, it gives a pointer into the same text. */
char *encoding_skip_bom(const char *text);
