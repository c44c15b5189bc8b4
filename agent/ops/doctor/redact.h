/* Takes secrets out of text that is to leave the site: the values that are known, and whatever looks like
 * one, since a log also remembers keys and passwords that have been replaced. */
#pragma once

#include "base/json.h"

#define SCRUBBED "[removed]"

/* Whether a parameter of this name is likely to be a secret. */
bool redact_suspects(const char *name);

/* secrets: an object whose keys are the known values. One of under 8 characters goes only where it is a whole
 * word, and one that any text could have, such as "1" or "true", stays. For the caller to free. */
char *redact_text(const char *text, json_t *secrets);
