/* Making the last primary's files safe to use on this machine. */
#pragma once

#include "base/error.h"

/* Has an NFS client forget what it cached of the tree under `data`.
 *
 * With `fence`, also replaces each file by a copy, made in `scratch`, which is emptied first. A machine that
 * was cut off sends its unsynced writes when it is back, long after its broker's death. They then go to files
 * that nobody reads. One file at a time, so it needs room for the largest, and is safe to interrupt. */
bool inheritance_take(const char *data, const char *scratch, bool fence, struct error *err);
