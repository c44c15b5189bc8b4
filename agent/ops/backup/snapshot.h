/* The snapshot that a backup reads. It is of the logical volume under DRBD, so it is what a power cut would
 * have left, and reading it holds nothing that a takeover or a demotion needs.
 *
 * A detached process, the keeper, takes it and drops it again when the command ends in any way. So killing
 * the command never interrupts LVM while it has the volume suspended. If the keeper dies too, MARK_CAPTURED
 * is left for backup_snapshot_sweep. */
#pragma once

#include <sys/types.h>

#include "core/drbd_state.h"
#include "core/group.h"
#include "core/qm.h"

struct backup_snapshot {
    const struct qm *qm;
    int root; /* the snapshot's file system, with its journal replayed */
    int line; /* to the keeper */
    pid_t keeper;
};

#define BACKUP_SNAPSHOT(name)                                                                                \
    __attribute__((cleanup(backup_snapshot_release))) struct backup_snapshot name = {.root = -1, .line = -1}

/* Under the command lock. Refused unless this copy has every write that was completed before the call. The
 * keeper also removes the file `interim` at the end. */
bool backup_snapshot_begin(struct backup_snapshot *snapshot, const struct qm *qm, const char *interim,
                           struct error *err);

/* Checks that it has not overflowed. After an overflow, nothing that was read can be trusted. */
bool backup_snapshot_check(const struct backup_snapshot *snapshot, struct error *err);

/* Waits until the snapshot is gone. */
bool backup_snapshot_end(struct backup_snapshot *snapshot, struct error *err);
void backup_snapshot_release(struct backup_snapshot *snapshot);

/* Drops one that was left behind, and is quick if there is none. FAULT_REFUSED while a backup runs. */
bool backup_snapshot_sweep(const struct qm *qm, struct error *err);

/* Why a snapshot of this copy, taken now, might lack a write that has been completed; or NULL. */
const char *backup_why_not_current(const struct qm *qm, const struct group *group,
                                   const struct replica *state);
