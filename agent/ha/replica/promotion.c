#include "ha/replica/promotion.h"

#include "base/clock.h"
#include "base/file.h"
#include "ha/replica/fencing.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resignation.h"
#include "ha/replica/resync_snapshot.h"
#include "ha/replica/zeroing.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/takeover_times.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"

#define THAW_WAIT_MS 60000

static bool refuse(const struct qm *qm, const char *reason, struct error *err)
{
    mark_set(qm, MARK_REFUSED, clock_now(), NULL);
    return FAIL(err, FAULT_REFUSED, "%s is not promoted here: %s", qm->name, reason);
}

/* DRBD calls no hook when its own flag says that the peer is outdated. The flag survives reboots, and the
 * peer may have been forced since, so this asks the peer. */
static const char *peer_objection(const struct context *context, const struct replica *state)
{
    enum consultation heard = partition_consult(context, state);
    if (heard == CONSULTED_PRIMARY)
        return "the peer is primary";
    if (context->mode != SAFETY_WITNESS &&
        (heard == CONSULTED_UNCLEAR ||
         (heard == CONSULTED_ABSENT && membership_may_include(context->group.peer.id))))
        return "the peer is there but does not answer";
    struct partition partition = partition_load(context->qm);
    return promotion_bar(state, &partition, false, context->group.self.id);
}

/* Unlike the hook, this never outdates the copy, which may hold writes that the peer lacks. */
static struct fence_decision witness_may_promote(const struct context *context, const struct replica *state)
{
    enum fence_answer answer;
    if (!witness_guards_promotion(state))
        return (struct fence_decision){VERDICT_PROCEED, NULL};
    if (state->peer_role == ROLE_PRIMARY)
        return (struct fence_decision){VERDICT_RETRY, "the peer is primary"};
    return replica_replicating(state) ? ownership_claim(context, state, false)
                                      : fencing_try(context, state, 0, &answer);
}

static struct fence_decision may_promote(const struct context *context, const struct replica *state)
{
    struct partition partition = partition_load(context->qm);
    bool must_outdate = mark_get(context->qm, MARK_MUST_OUTDATE) != 0;
    const char *bar = promotion_bar(state, &partition, must_outdate, context->group.self.id);
    if (bar == NULL && state->role != ROLE_PRIMARY && replica_ahead(state))
        bar = peer_objection(context, state);
    if (bar != NULL)
        return (struct fence_decision){VERDICT_REFUSE, bar};
    if (state->role != ROLE_PRIMARY && ownership_behind(context))
        return (struct fence_decision){replica_replicating(state) ? VERDICT_RETRY : VERDICT_REFUSE,
                                       "this copy may have missed writes"};
    if (state->role != ROLE_PRIMARY && context->mode == SAFETY_WITNESS)
        return witness_may_promote(context, state);
    return (struct fence_decision){VERDICT_PROCEED, NULL};
}

static bool raise_role(const struct context *context, struct error *err)
{
    if (!drbd_primary(context->drbd, false, err))
        return false;
    takeover_times_note(context->qm, STEP_PRIMARY);
    return true;
}

/* Corosync may notice a dead peer before DRBD does, so a peer that seems primary gets a little time. */
static bool become_primary(const struct context *context, struct error *err)
{
    const struct qm *qm = context->qm;
    int64_t deadline = clock_now() + timing_of(context->group.timing).promote_patience_ms;
    for (;;) {
        struct replica state;
        ownership_catch_up(context);
        AUTO_CLOSE int steady = lock_take(qm, LOCK_BEHIND, err);
        if (steady < 0 || !drbd_state(context->drbd, &state, err) ||
            (state.role != ROLE_PRIMARY && !replica_note_secondary(qm, err)))
            return false;
        struct fence_decision decision = may_promote(context, &state);
        if (decision.verdict != VERDICT_PROCEED && decision.verdict != VERDICT_RETRY)
            return refuse(qm, decision.reason, err);
        struct error why;
        if (decision.verdict == VERDICT_RETRY)
            error_set(&why, FAULT_REFUSED, "%s", decision.reason);
        else if (state.role == ROLE_PRIMARY || raise_role(context, &why))
            return true;
        file_close(&steady);
        if (!clock_retry(deadline, 100))
            return refuse(qm, state.peer_role == ROLE_PRIMARY ? "the peer is primary" : why.text, err);
    }
}

/* Between the checks and DRBD's promotion, either disk may have failed and left a stale copy UpToDate. */
static bool recheck_after_promote(const struct context *context, struct error *err)
{
    const struct qm *qm = context->qm;
    struct replica state;
    if (context->mode != SAFETY_WITNESS || filesystem_mounted(drbd_device(qm).s, path_mount(qm).s))
        return true;
    if (!drbd_state(context->drbd, &state, err))
        return false;
    if (state.disk != DISK_UP_TO_DATE || state.frozen || ownership_behind(context))
        return refuse(qm, "this copy may have missed writes", err);
    if (!replica_replicating(&state) || !disk_lost(state.peer_disk))
        return true;
    struct fence_decision decision = ownership_claim(context, &state, false);
    return decision.verdict == VERDICT_PROCEED || refuse(qm, decision.reason, err);
}

/* A copy that is being made has never been a secondary, and has just been written to. */
static bool renew_activity_log(const struct context *context, struct error *err)
{
    const struct qm *qm = context->qm;
    struct error why;
    return qm->phase == PHASE_CREATING || qm->phase == PHASE_JOINING ||
           filesystem_mounted(drbd_device(qm).s, path_mount(qm).s) ||
           drbd_empty_activity_log(context->drbd, &why) || refuse(qm, why.text, err);
}

/* From here on this copy's writes are acknowledged, so they may no longer be discarded. */
static bool accept_writes(const struct qm *qm, struct error *err)
{
    static const char reason[] = "this copy is promoted";
    struct error why;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_RELEASE, &why);
    if (lock < 0 && why.kind != FAULT_TIMEOUT)
        return refuse(qm, why.text, err);
    if (lock < 0 || mark_get(qm, MARK_THAWED) != 0 || mark_get(qm, MARK_RESIGNED) != 0)
        return refuse(qm, "it is letting go", err);
    resync_snapshot_unprepare(qm);
    return partition_keep_writes(qm, reason, err) && resync_snapshot_end_restore(qm, reason, err);
}

bool promotion_perform(const struct qm *qm, struct error *err)
{
    struct context context;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !context_load(qm, &context, err))
        return false;
    resignation_accept(&context);
    if (!become_primary(&context, err) || !renew_activity_log(&context, err) ||
        !recheck_after_promote(&context, err) || !accept_writes(qm, err) ||
        !filesystem_mount(drbd_device(qm).s, path_mount(qm).s, false, err))
        return false;
    mark_set(qm, MARK_ZEROING, zeroing_unfinished(qm), NULL);
    return true;
}

bool promotion_initial(const struct qm *qm, bool empty, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.disk != DISK_INCONSISTENT || state.peer_disk != DISK_INCONSISTENT)
        return FAIL(err, FAULT_REFUSED, "the copies of %s are %s and %s, where two new ones were expected",
                    qm->name, disk_name(state.disk), disk_name(state.peer_disk));
    return (!empty || drbd_skip_first_copy(drbd_of(qm), err)) && drbd_primary(drbd_of(qm), !empty, err) &&
           ownership_declare_current(qm, "this is the first copy", err);
}

bool promotion_force(const struct qm *qm, struct error *err)
{
    /* DRBD's --force overrides the hook, and the operator may have taken long to answer, so check again. */
    struct context context;
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !context_load(qm, &context, err) || !drbd_state(context.drbd, &state, err))
        return false;
    /* Its hook never thaws, and needs this lock to let go. */
    if (state.role == ROLE_PRIMARY && mark_get(qm, MARK_RESIGNED) != 0)
        return FAIL(err, FAULT_REFUSED,
                    "this appliance has resigned, and steps down once its disk answers; try again then");
    bool whole =
        state.disk >= DISK_OUTDATED || (state.disk == DISK_INCONSISTENT && mark_get(qm, MARK_RESTORED) != 0);
    if (!whole || (replica_replicating(&state) && !disk_lost(state.peer_disk)) ||
        partition_consult(&context, &state) == CONSULTED_PRIMARY)
        return FAIL(err, FAULT_REFUSED, "%s is back, so nothing was forced; see 'mqha status %s'",
                    context.group.peer.name, qm->name);
    /* --force also starts a generation that hides the copies' common past, so it is only for a disk that
     * needs it. The hook of a frozen primary is still asking, and sees the order at its next try. */
    bool done =
        (state.role == ROLE_PRIMARY || replica_note_secondary(qm, err)) && ownership_seize(&context, err) &&
        fencing_begin_force(qm, err) &&
        (state.role == ROLE_PRIMARY ? replica_await_thaw(qm, THAW_WAIT_MS, err)
                                    : drbd_primary(context.drbd, state.disk < DISK_CONSISTENT, err)) &&
        accept_writes(qm, err) && replica_cancel_outdate(qm, "an operator forced this copy", err);
    fencing_end_force(qm, "the command has ended");
    return done;
}
