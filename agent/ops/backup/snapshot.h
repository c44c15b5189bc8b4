/* The snapshot that a backup reads. It is of the logical volume under DRBD, so it is what a power cut would
 * have left, and reading it holds nothing that a takeover or a demotion needs.
 *
 * A detached process, the keeper, takes it and drops it again when the command ends in any way. So no kill of
 * the command strikes LVM while that has the volume suspended. If the keeper dies too, MARK_CAPTURED is left
 * for backup_snapshot_sweep. */
#ifndef MQHA_OPS_BACKUP_SNAPSHOT_H
#define MQHA_OPS_BACKUP_SNAPSHOT_H

#include <sys/types.h>

#include "core/qm.h"

struct capture {
    const struct qm *qm;
    int root; /* the snapshot's file system, with its journal replayed */
    int line; /* to the keeper */
    pid_t keeper;
};

#define CAPTURE(name)                                                                                        \
    __attribute__((cleanup(backup_snapshot_release))) struct capture name = {.root = -1, .line = -1}

/* Under the command lock. Refused unless this copy has every write that was completed before the call. The
 * keeper also removes the file `litter` at the end. */
bool backup_snapshot_begin(struct capture *capture, const struct qm *qm, const char *litter,
                           struct error *err);

/* That it has not overflowed, which makes whatever was read doubtful. */
bool backup_snapshot_check(const struct capture *capture, struct error *err);

/* Waits until the snapshot is gone. */
bool backup_snapshot_end(struct capture *capture, struct error *err);
void backup_snapshot_release(struct capture *capture);

/* Drops one that was left behind, and is quick if there is none. FAULT_REFUSED while a backup runs. */
bool backup_snapshot_sweep(const struct qm *qm, struct error *err);

#endif
