#include "ha/replica/promotion.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ha/replica/fencing.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resync_snapshot.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/takeover_times.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"

static bool refuse(const struct qm *qm, const char *reason, struct error *err)
{
    mark_set(qm, MARK_REFUSED, 1, NULL);
    return FAIL(err, FAULT_REFUSED, "%s is not promoted here: %s", qm->name, reason);
}

/* DRBD calls no hook when its own flag says that the peer is outdated. The flag survives reboots, and the
 * peer may have been forced since, so ask. */
static const char *peer_objection(const struct qm *qm, const struct group *group, const struct replica *state)
{
    enum consultation heard = partition_consult(qm, group, state, false);
    if (heard == CONSULTED_PRIMARY)
        return "the peer is primary";
    if (!witness_exists() &&
        (heard == CONSULTED_UNCLEAR || (heard == CONSULTED_ABSENT && membership_may_include(group->peer.id))))
        return "the peer is there but does not answer";
    struct partition partition = partition_load(qm);
    return promotion_bar(state, &partition, false, group->self.id);
}

/* Unlike the hook, this never outdates the copy, which may hold writes that the peer lacks. */
static struct fence_decision witness_may_promote(const struct qm *qm, const struct group *group,
                                                 const struct replica *state)
{
    enum fence_answer answer;
    if (mark_get(qm, MARK_BEHIND) != 0)
        return (struct fence_decision){replica_replicating(state) ? VERDICT_RETRY : VERDICT_REFUSE,
                                       "this copy may have missed writes"};
    if (!witness_guards_promotion(state))
        return (struct fence_decision){VERDICT_PROCEED, NULL};
    if (state->peer_role == ROLE_PRIMARY)
        return (struct fence_decision){VERDICT_RETRY, "the peer is primary"};
    return replica_replicating(state) ? ownership_claim(qm, group, state, false)
                                      : fencing_try(qm, group, state, 0, &answer);
}

static struct fence_decision may_promote(const struct qm *qm, const struct group *group,
                                         const struct replica *state)
{
    struct partition partition = partition_load(qm);
    const char *bar = promotion_bar(state, &partition, mark_get(qm, MARK_FENCED) != 0, group->self.id);
    if (bar == NULL && state->role != ROLE_PRIMARY && replica_ahead(state))
        bar = peer_objection(qm, group, state);
    if (bar != NULL)
        return (struct fence_decision){VERDICT_REFUSE, bar};
    if (state->role != ROLE_PRIMARY && witness_exists())
        return witness_may_promote(qm, group, state);
    return (struct fence_decision){VERDICT_PROCEED, NULL};
}

/* From here on this copy's writes are acknowledged, and no longer free to be discarded. */
static bool accept_writes(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = replica_hold_release(qm, NULL);
    if (lock < 0)
        return refuse(qm, "it is letting go", err);
    resync_snapshot_unprepare(qm);
    return mark_set(qm, MARK_YIELDED, 0, err) && mark_set(qm, MARK_RESTORED, 0, err);
}

/* Between the checks and DRBD's promotion, either disk may have failed and left a stale copy UpToDate. */
static bool recheck_after_promote(const struct qm *qm, const struct group *group, struct error *err)
{
    struct replica state;
    if (!witness_exists() || filesystem_mounted(drbd_device(qm).s, path_mount(qm).s))
        return true;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.disk != DISK_UP_TO_DATE || state.frozen || mark_get(qm, MARK_BEHIND) != 0)
        return refuse(qm, "this copy may have missed writes", err);
    if (!replica_replicating(&state) || !disk_lost(state.peer_disk))
        return true;
    struct fence_decision decision = ownership_claim(qm, group, &state, false);
    return decision.verdict == VERDICT_PROCEED || refuse(qm, decision.reason, err);
}

bool promotion_perform(const struct qm *qm, struct error *err)
{
    struct group group;
    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    if (lock < 0 || !group_load(&group, err))
        return false;

    /* Corosync may notice a dead peer before DRBD does, so a peer that seems primary gets a little time. */
    int64_t deadline = clock_now() + timing_of(group.timing).promote_patience_ms;
    for (;;) {
        struct replica state;
        ownership_catch_up(qm, &group);
        AUTO_CLOSE int steady = ownership_lock(qm, err);
        if (steady < 0 || !drbd_state(drbd_of(qm), &state, err))
            return false;
        struct fence_decision leave = may_promote(qm, &group, &state);
        if (leave.verdict != VERDICT_PROCEED && leave.verdict != VERDICT_RETRY)
            return refuse(qm, leave.reason, err);
        struct error why;
        if (leave.verdict == VERDICT_RETRY)
            error_set(&why, FAULT_REFUSED, "%s", leave.reason);
        else if (state.role == ROLE_PRIMARY || drbd_primary(drbd_of(qm), false, &why))
            break;
        file_close(&steady);
        if (!clock_retry(deadline, 100))
            return refuse(qm, state.peer_role == ROLE_PRIMARY ? "the peer is primary" : why.text, err);
    }
    takeover_times_note(qm, STEP_PRIMARY);
    return recheck_after_promote(qm, &group, err) && accept_writes(qm, err) &&
           filesystem_mount(drbd_device(qm).s, path_mount(qm).s, false, err);
}

bool promotion_initial(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.disk != DISK_INCONSISTENT || state.peer_disk != DISK_INCONSISTENT)
        return FAIL(err, FAULT_REFUSED, "the copies of %s are %s and %s, where two new ones were expected",
                    qm->name, disk_name(state.disk), disk_name(state.peer_disk));
    return drbd_primary(drbd_of(qm), true, err) && mark_set(qm, MARK_BEHIND, 0, err);
}

bool promotion_force(const struct qm *qm, struct error *err)
{
    /* DRBD's --force overrides the hook, and the operator may have taken long to answer: look again. */
    struct group group;
    struct replica state;
    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    if (lock < 0 || !group_load(&group, err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    bool whole =
        state.disk >= DISK_OUTDATED || (state.disk == DISK_INCONSISTENT && mark_get(qm, MARK_RESTORED) != 0);
    if (!whole || (replica_replicating(&state) && !disk_lost(state.peer_disk)) ||
        partition_consult(qm, &group, &state, false) == CONSULTED_PRIMARY)
        return FAIL(err, FAULT_REFUSED, "%s is back, so nothing was forced; see 'mqha status %s'",
                    group.peer.name, qm->name);
    /* --force also starts a generation that hides the copies' common past, so it is only for a disk that
     * needs it. The hook of a frozen primary is still asking, and sees MARK_FORCING at its next try. */
    bool done = ownership_seize(qm, &group, err) && mark_set(qm, MARK_FORCING, getpid(), err) &&
                (state.role == ROLE_PRIMARY ? replica_await_thaw(qm, REPLICA_LOCK_WAIT_MS, err)
                                            : drbd_primary(drbd_of(qm), state.disk < DISK_CONSISTENT, err)) &&
                accept_writes(qm, err) && mark_set(qm, MARK_FENCED, 0, err);
    mark_set(qm, MARK_FORCING, 0, NULL);
    return done;
}
