/* A queue manager's logical volume and its snapshots. */
#pragma once

#include "base/json.h"
#include "core/qm.h"

/* The volume group on a file, for nodes that have none configured. */
#define TRIAL_POOL "mqha-trial"
#define TRIAL_POOL_MB 16384

/* Makes the volume group usable: the trial pool is created or attached as needed. */
bool pool_open(const char *pool, struct error *err);

/* -1 on failure. */
int64_t pool_free_mb(const char *pool, struct error *err);

/* Fails, naming what is free, unless that much more can be allocated. */
bool pool_check_room(const char *pool, int64_t needed_mb, struct error *err);

struct text volume_name(const struct qm *qm);
struct text volume_path(const char *pool, const char *name);

/* The queue manager's volume and snapshots: an array of {name, size_mb, snapshot, valid, created}. Only
 * volumes tagged with its uid count, so nothing here can touch another's. */
json_t *volumes_list(const char *pool, const struct qm *qm, struct error *err);

/* All of these are safe to repeat. */
bool volume_create(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err);
bool volume_activate(const char *pool, const struct qm *qm, struct error *err);
bool volume_grow(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err);
bool volume_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                     struct error *err);

/* Puts a snapshot's data back into the volume, which must not be open, and removes the snapshot. */
bool volume_merge(const char *pool, const struct qm *qm, const char *name, struct error *err);

/* volume_snapshot without its checks, for when writes are waiting. */
bool volume_add_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                         struct error *err);

/* One of volumes_list; the volume itself takes its snapshots with it. */
bool volume_remove(const char *pool, const struct qm *qm, const char *name, struct error *err);

/* The volume and its snapshots, also those that a power cut left half made. */
bool volume_remove_all(const char *pool, const struct qm *qm, struct error *err);
