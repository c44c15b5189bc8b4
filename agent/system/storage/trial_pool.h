/* The volume group on a file, for nodes that have none configured. The file is sparse where LVM has free
 * extents, and allocated under every volume and snapshot, so that a full disk fails none of their writes. */
#pragma once

#include "base/json.h"

#define TRIAL_POOL "mqha-trial"
#define TRIAL_POOL_MB 16384

/* Creates or attaches it, as needed. */
bool trial_pool_attach(struct error *err);

/* How much more its file may take. */
int64_t trial_pool_room_mb(void);

/* Allocates what LVM has given out. */
bool trial_pool_allocate(struct error *err);

/* For a process that looks again and again: allocates if the file has changed since *blocks were counted.
 * The loop device makes a hole wherever it is told to discard or to write zeros. */
bool trial_pool_tend(int64_t *blocks, struct error *err);

/* Removes a volume, and gives its space back. */
bool trial_pool_remove(const char *volume, struct error *err);

/* The part of trial_pool_allocate that needs no LVM: `segments` are the rows of 'pvs --segments'. */
bool trial_pool_allocate_segments(const char *path, const json_t *segments, struct error *err);
