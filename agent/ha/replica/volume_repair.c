#include "ha/replica/volume_repair.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/replica/snapshots.h"
#include "state/control/client.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

static bool keep_snapshot(const struct qm *qm)
{
    struct error err;
    struct text name = text_of("%s.%s.damaged", volume_name(qm).s, clock_compact(clock_wall()).s);
    bool kept = snapshot_take(qm, name.s, &err);
    if (kept)
        log_warning("%s: the snapshot %s keeps the volume as it was", qm->name, name.s);
    else
        log_warning("%s: no snapshot before the repair: %s", qm->name, err.text);
    return kept;
}

/* The errors then come from the disk, and nothing can be repaired without it. */
static bool check_disk(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!qm->replicated)
        return true;
    return drbd_state(drbd_of(qm), &state, err) &&
           (!disk_lost(state.disk) || FAIL(err, FAULT_FAILED, "the disk of %s has failed", qm->name));
}

bool volume_repair(const struct qm *qm, struct error *err)
{
    struct text device = path_device(qm);
    if (!filesystem_damaged(device.s))
        return true;
    log_error("%s: the file system has errors; checking it", qm->name);
    /* If the disk hangs, it must not be the unmount that waits: no kill would free the lock. */
    filesystem_sync(path_mount(qm).s, NULL);
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !filesystem_unmount(device.s, err) || !check_disk(qm, err) ||
        !filesystem_repair(device.s, keep_snapshot(qm), err)) {
        mark_set(qm, MARK_REFUSED, 0, NULL); /* this failure needs an operator */
        return false;
    }
    if (!filesystem_mount(device.s, path_mount(qm).s, false, err))
        return false;
    if (qm->replicated)
        daemon_record(NOTICE_REPAIRED, qm->name, NULL);
    return true;
}
