/* Copies that lost a partition, kept on the node that held them. */
#pragma once

#include "base/json.h"
#include "core/fence_rules.h"
#include "core/qm.h"

/* The same name for the same choice, so that a repeated command takes no second snapshot. */
struct text snapshot_name(const struct qm *qm, const struct partition *partition);

/* The one of ha/replica/resync_snapshot.h, which comes and goes by itself and is not listed. */
struct text snapshot_fallback_name(const struct qm *qm);

/* The one of ops/backup/snapshot.h; likewise. */
struct text snapshot_backup_name(const struct qm *qm);

/* What a snapshot needs if every block of the volume is overwritten. */
int64_t snapshot_room_mb(const struct qm *qm);
bool snapshot_check_room(const struct qm *qm, const char *name, struct error *err);

/* It gets room for the whole volume, so no amount of later writing can invalidate it. */
bool snapshot_take(const struct qm *qm, const char *name, struct error *err);

/* An array of {name, qm, size_mb, valid, created, mounted_at}. */
json_t *snapshots_list(const struct qm *qm, struct error *err);

struct text snapshot_directory(const char *name);
bool snapshot_mount(const struct qm *qm, const char *name, struct error *err);
bool snapshot_unmount(const struct qm *qm, const char *name, struct error *err);
bool snapshot_drop(const struct qm *qm, const char *name, struct error *err);
bool snapshots_unmount_all(const struct qm *qm, struct error *err);

/* Before the volume grows: that each can be kept as a copy, and making those. See volume_copy_snapshots. */
bool snapshots_check_growth(const struct qm *qm, struct error *err);
bool snapshots_make_copies(const struct qm *qm, struct error *err);

/* The files of this node's copy as filesystem_listing gives them, whether or not it is the primary. */
json_t *snapshot_list_files(const struct qm *qm, struct error *err);
