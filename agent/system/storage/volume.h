/* A queue manager's logical volume and its snapshots. */
#pragma once

#include "base/json.h"
#include "core/qm.h"
#include "system/storage/trial_pool.h"

/* Makes the volume group usable: the trial pool is created or attached as needed. */
bool pool_open(const char *pool, struct error *err);

/* After a volume has been written with zeros, as by mkfs: see trial_pool_tend. */
bool pool_allocate(const char *pool, struct error *err);

/* -1 on failure. */
int64_t pool_free_mb(const char *pool, struct error *err);
int64_t pool_extent_kb(const char *pool);

/* Fails, naming what is free, unless that much more can be allocated. */
bool pool_check_room(const char *pool, int64_t needed_mb, struct error *err);

struct text volume_name(const struct qm *qm);
struct text volume_path(const char *pool, const char *name);

/* The queue manager's volume and snapshots: an array of {name, size_mb, snapshot, copy, valid, created}. A
 * copy is a snapshot that no longer depends on the volume. Only volumes tagged with its uid count, so nothing
 * here can touch another's. */
json_t *volumes_list(const char *pool, const struct qm *qm, struct error *err);

/* All of these are safe to repeat. */
bool volume_create(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err);
bool volume_activate(const char *pool, const struct qm *qm, struct error *err);
bool volume_grow(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err);
bool volume_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                     struct error *err);

/* These two are for any of volumes_list. */
bool volume_activate_named(const char *pool, const char *name, struct error *err);
bool volume_extend(const char *pool, const char *name, int64_t size_mb, struct error *err);

/* LVM cannot enlarge a volume that has snapshots, so this turns each that is `kept` into a copy with the same
 * name and data. It needs the volume's size free. Killed at any step, it loses nothing, and the next call
 * finishes. */
#define VOLUME_COPY_SUFFIX ".copy" /* until its snapshot is gone */
bool volume_copy_snapshots(const char *pool, const struct qm *qm,
                           bool (*kept)(const struct qm *qm, const char *name), struct error *err);

/* Puts a snapshot's data back into the volume, which must not be open, and removes the snapshot. */
bool volume_merge(const char *pool, const struct qm *qm, const char *name, struct error *err);

/* volume_snapshot without its checks, for when writes are waiting. */
bool volume_add_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                         struct error *err);

/* One of volumes_list; the volume itself takes its snapshots with it. */
bool volume_remove(const char *pool, const struct qm *qm, const char *name, struct error *err);

/* The volume and its snapshots, also those that a power cut left half made. */
bool volume_remove_all(const char *pool, const struct qm *qm, struct error *err);
