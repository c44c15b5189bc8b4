/* A store that a broker's own commands must make before it can start. It is made in a draft directory and
 * moved into place once it is whole and synced, so a power cut in the middle only has it made again. */
#pragma once

#include "base/error.h"

typedef bool first_store_fn(const void *context, const char *draft, struct error *err);

/* Calls `make` only if there is nothing else in the data directory, and never removes what is in place. */
bool first_store_ensure(const char *data, first_store_fn *make, const void *context, struct error *err);

/* Whether first_store_ensure has nothing left to do. */
bool first_store_made(const char *data);
