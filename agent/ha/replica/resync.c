#include "ha/replica/resync.h"

#include "base/file.h"
#include "base/log.h"
#include "ha/replica/replica.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"

#define THAW_WAIT_MS 30000

bool resync_restart(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, 0, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.replication != REPLICATION_SOURCE || mark_get(qm, MARK_DISK_STALLED) != 0)
        return true;
    log_warning("%s: the resync has stalled; connecting again", qm->name);
    return drbd_disconnect(drbd_of(qm), err) && replica_reconnect(qm, err);
}

bool resync_repair(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role != ROLE_PRIMARY || !replica_in_sync(&state))
        return FAIL(err, FAULT_REFUSED, "%s is no longer primary and in sync there; try again", qm->name);
    if (drbd_module(NULL) == 9)
        return drbd_resend_marked(drbd_of(qm), err);

    /* 8.4 copies the marked blocks only to a peer of an older generation, and writing alone starts a new one.
     */
    if (!drbd_disconnect(drbd_of(qm), err))
        return false;
    bool thawed = replica_await_thaw(qm, THAW_WAIT_MS, err);
    return replica_reconnect(qm, thawed ? err : NULL) && thawed;
}
