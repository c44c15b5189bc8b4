#include "ha/replica/resignation.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/service/service.h"
#include "ha/service/starter.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"
#include "system/storage/holders.h"
#include "system/storage/meter.h"

#define LOCK_WAIT_MS 1000

bool resignation_given(const struct qm *qm)
{
    return mark_get(qm, MARK_RESIGNED) == RESIGNATION_GIVEN;
}

bool resignation_end(const struct qm *qm, struct error *err)
{
    return mark_change(qm, MARK_RESIGNED, 0, "this node is secondary", err);
}

static bool primary_in_sync(const struct qm *qm, struct error *err)
{
    struct replica state;
    return drbd_state(drbd_of(qm), &state, err) &&
           ((state.role == ROLE_PRIMARY && replica_in_sync(&state)) ||
            FAIL(err, FAULT_REFUSED, "this node is not primary beside a current copy"));
}

static bool end_writers(const struct qm *qm, struct error *err)
{
    mark_set(qm, MARK_REFUSED, clock_now(), NULL);
    bool ended = service_abort(qm, err);
    holders_signal(device_number(drbd_device(qm).s), SIGKILL);
    return ended;
}

/* A start that repairs the file system holds LOCK_REPLICA. It is ended only if the disk does nothing at all,
 * since a repair may be slow on the peer too. */
static int lock_despite_repair(const struct qm *qm, struct error *err)
{
    struct counters before, after;
    dev_t disk = device_number(path_backing(qm).s);
    bool repairing = starter_runs(qm) && meter_read(disk, &before);
    int lock = lock_take_within(qm, LOCK_REPLICA, LOCK_WAIT_MS, err);
    if (lock >= 0 || !repairing || !meter_read(disk, &after) || memcmp(&before, &after, sizeof after) != 0 ||
        !primary_in_sync(qm, err))
        return lock;
    mark_set(qm, MARK_REFUSED, clock_now(), NULL);
    return starter_cancel(qm, err) ? lock_take_within(qm, LOCK_REPLICA, LOCK_WAIT_MS, err) : -1;
}

/* LOCK_RELEASE keeps a hook from deciding between the last look at DRBD and the mark. */
bool resignation_give(const struct qm *qm, struct error *err)
{
    static const char reason[] = "its volume has stalled";
    spawn_raise_priority();
    AUTO_CLOSE int releasing = lock_take(qm, LOCK_RELEASE, err);
    AUTO_CLOSE int lock = releasing >= 0 ? lock_despite_repair(qm, err) : -1;
    if (lock < 0 || resignation_given(qm))
        return lock >= 0;
    if (!primary_in_sync(qm, err))
        return false;
    log_error("%s: resigning, because %s", qm->name, reason);
    if (mark_change(qm, MARK_RESIGNED, RESIGNATION_BEGUN, reason, err) && end_writers(qm, err) &&
        primary_in_sync(qm, err))
        return mark_change(qm, MARK_RESIGNED, RESIGNATION_GIVEN, reason, err);
    mark_change(qm, MARK_RESIGNED, 0, "the peer may lack an acknowledged write", NULL);
    return false;
}

/* It does without LOCK_REPLICA, which a demotion may hold while it waits for the disk. A promotion ends the
 * resignation and reads the promise under LOCK_BEHIND. */
bool resignation_confirm(const struct qm *qm)
{
    static const char reason[] = "the peer takes over from this node, which has resigned";
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_BEHIND, LOCK_WAIT_MS, NULL);
    if (lock < 0 || !resignation_given(qm))
        return false;
    return ownership_bar_promotion(qm, reason) && replica_promise_outdate(qm, reason, NULL) &&
           partition_yield(qm, reason, NULL);
}

void resignation_accept(const struct context *context)
{
    const struct qm *qm = context->qm;
    struct replica state;
    if (!drbd_state(context->drbd, &state, NULL) || state.peer_role != ROLE_PRIMARY ||
        !membership_may_include(context->group.peer.id))
        return;
    json_auto_t *peer = ownership_ask_peer(context);
    if (!json_flag(peer, "resigned"))
        return;
    struct error err;
    log_warning("%s: the peer has resigned; hanging up", qm->name);
    if (!drbd_disconnect(context->drbd, &err) || !replica_reconnect(qm, &err))
        log_error("%s: %s", qm->name, err.text);
}

/* A promise is given only to a peer without a connection, so one that is in sync now has a newer connection,
 * and DRBD has ignored the hook that got the promise. */
static bool keep_promise(const struct context *context, struct error *err)
{
    static const char reason[] = "both nodes are in sync";
    const struct qm *qm = context->qm;
    struct replica state;
    bool promised;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, LOCK_WAIT_MS, err);
    AUTO_CLOSE int steady = lock >= 0 ? lock_take(qm, LOCK_BEHIND, err) : -1;
    if (steady < 0 || !drbd_state(context->drbd, &state, err) ||
        !mark_check(qm, MARK_MUST_OUTDATE, &promised, err))
        return false;
    if (state.role != ROLE_SECONDARY)
        return true;
    if (!replica_note_secondary(qm, err))
        return false;
    if (!promised || state.disk < DISK_INCONSISTENT)
        return true;
    if (!replica_replicating(&state))
        return (state.disk <= DISK_OUTDATED || drbd_outdate(context->drbd, err)) &&
               replica_cancel_outdate(qm, "the disk is now outdated", err);
    json_auto_t *peer = replica_in_sync(&state) ? ownership_ask_peer(context) : NULL;
    return !json_flag(peer, "in_sync") ||
           (partition_keep_writes(qm, reason, err) && replica_cancel_outdate(qm, reason, err));
}

bool resignation_settle(const struct qm *qm, struct error *err)
{
    struct context context;
    return context_load(qm, &context, err) && replica_finish_resignation(&context, err) &&
           keep_promise(&context, err);
}
