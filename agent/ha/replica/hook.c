#include "ha/replica/hook.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/dead_peer.h"
#include "ha/replica/fencing.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resignation.h"
#include "ha/replica/resync_snapshot.h"
#include "ha/service/service.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"

#define RETRY_PAUSE_MS 100
#define SLOW_RETRY_PAUSE_MS 1000
#define SAME_PROMOTION_MS 1000
#define HANG_UP_WAIT_MS 2000

/* One call of fence-peer, which may take many tries. */
struct fence_call {
    struct context context;
    int64_t began;
    /* What the call is for. Both are false until DRBD's state has been read. */
    bool was_primary, for_promotion;
    bool muted; /* this call has muted the broker */
    enum fence_answer answer;
    struct error problem;
};

/* DRBD obeys HOOK_OUTDATE_SELF however late it comes, and by then the copy may have won at the witness. There
 * the mark must do alone, which only withdraws the score. */
static int refuse_promotion(const struct context *context, const char *reason)
{
    ownership_bar_promotion(context->qm, reason);
    return context->mode != SAFETY_WITNESS ? HOOK_OUTDATE_SELF : HOOK_LEAVE_FROZEN;
}

static int carry_out(struct fence_call *call, struct fence_decision decision)
{
    const struct qm *qm = call->context.qm;
    switch (decision.verdict) {
    case VERDICT_PROCEED:
        log_warning("%s: writing alone, because %s", qm->name, decision.reason);
        service_unmute(qm, call->muted);
        return call->answer == ANSWER_INCONSISTENT ? HOOK_PEER_INCONSISTENT : HOOK_PEER_OUTDATED;
    case VERDICT_NEEDLESS:
        if (lock_probe(qm, LOCK_RELEASE, NULL) == LOCK_IS_FREE)
            service_unmute(qm, call->muted);
        return HOOK_LEAVE_FROZEN;
    case VERDICT_LET_GO:
        return HOOK_LEAVE_FROZEN;
    default:
        log_error("%s: no promotion, because %s", qm->name, decision.reason);
        return decision.verdict == VERDICT_OUTDATE ? refuse_promotion(&call->context, decision.reason)
                                                   : HOOK_LEAVE_FROZEN;
    }
}

static struct fence_decision try_once(struct fence_call *call, const struct qm *qm)
{
    struct replica state;
    if (!context_load(qm, &call->context, &call->problem) ||
        !drbd_state(call->context.drbd, &state, &call->problem))
        return (struct fence_decision){VERDICT_RETRY, call->problem.text};
    call->was_primary = call->was_primary || state.role == ROLE_PRIMARY;
    call->for_promotion = !call->was_primary;
    if (replica_replicating(&state) || (call->was_primary && !state.frozen))
        return (struct fence_decision){VERDICT_NEEDLESS, "writes are no longer frozen"};
    enum lock_state release = lock_probe(qm, LOCK_RELEASE, &call->problem);
    if (release != LOCK_IS_FREE)
        return (struct fence_decision){VERDICT_RETRY, release == LOCK_IS_HELD ? "this node is letting go"
                                                                              : call->problem.text};
    bool resigned = call->was_primary && resignation_given(qm);
    if (resigned && mark_get(qm, MARK_DISK_STALLED) != 0)
        return (struct fence_decision){VERDICT_RETRY, "it cannot let go while its disk hangs"};
    struct fence_decision decision =
        resigned ? (struct fence_decision){VERDICT_LET_GO, "this node has resigned"}
                 : fencing_try(&call->context, &state, clock_now() - call->began, &call->answer);
    if (decision.verdict != VERDICT_LET_GO)
        return decision;
    log_error("%s: letting go, because %s", qm->name, decision.reason);
    if (replica_let_go(&call->context, &call->problem))
        return decision;
    log_error("%s: cannot let go: %s", qm->name, call->problem.text);
    return (struct fence_decision){VERDICT_RETRY, call->problem.text};
}

/* DRBD 8.4 calls up to four times for one promotion, and they share one deadline. */
static bool promotion_overdue(const struct fence_call *call)
{
    const struct qm *qm = call->context.qm;
    int64_t gave_up = mark_get(qm, MARK_GAVE_UP);
    bool overdue = clock_now() - call->began > timing_of(call->context.group.timing).promote_fence_ms ||
                   (gave_up != 0 && call->began - gave_up < SAME_PROMOTION_MS);
    if (overdue)
        mark_set(qm, MARK_GAVE_UP, clock_now(), NULL);
    return overdue;
}

/* For a frozen primary DRBD calls once and never again, so this keeps asking until the thaw. */
static int fence_peer(const struct qm *qm)
{
    spawn_raise_priority();
    struct fence_call call = {.began = clock_now()};
    AUTO_CLOSE int running = -1;
    for (bool complained = false;;) {
        if (running < 0)
            running = lock_take(qm, LOCK_HOOK, NULL);
        struct fence_decision decision = try_once(&call, qm);
        bool undecided = decision.verdict == VERDICT_RETRY;
        /* The peer may be taking over now, and this node would not hear of it. */
        if (call.was_primary && (call.context.mode == SAFETY_WITNESS || call.answer == ANSWER_CUT_OFF) &&
            (undecided || decision.verdict == VERDICT_REFUSE)) {
            service_mute(qm, decision.reason);
            call.muted = true;
        }
        if (!undecided || (call.for_promotion && promotion_overdue(&call)))
            return carry_out(&call, decision);
        bool long_wait = clock_now() - call.began > ALARM_AFTER_MS;
        if (long_wait && !complained)
            log_error("%s: still asking, because %s", qm->name, decision.reason);
        complained = long_wait;
        clock_sleep(long_wait ? SLOW_RETRY_PAUSE_MS : RETRY_PAUSE_MS);
    }
}

/* DRBD calls the hook each time that a frozen primary stops trying to connect. */
bool hook_rerun(const struct qm *qm, struct error *err)
{
    struct drbd_resource drbd = drbd_of(qm);
    struct replica state;
    AUTO_CLOSE int running = lock_take(qm, LOCK_HOOK, NULL);
    if (running < 0 || lock_probe(qm, LOCK_RELEASE, NULL) != LOCK_IS_FREE)
        return true;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, 0, err);
    if (lock < 0 || !drbd_state(drbd, &state, err))
        return false;
    if (!state.frozen || state.disk != DISK_UP_TO_DATE || replica_replicating(&state))
        return true;
    log_warning("%s: writes are frozen and the hook has ended; running it again", qm->name);
    file_close(&running);
    if (state.connection == CONNECTION_STANDALONE)
        return drbd_connect(drbd, false, err) && drbd_disconnect(drbd, err);
    return drbd_disconnect(drbd, err) && replica_reconnect(qm, err);
}

static int split_brain(const struct qm *qm)
{
    struct context context;
    struct replica state = {0};
    struct error err;
    log_error("%s: the copies have diverged", qm->name);
    /* DRBD's receiver waits for this hook, and a disconnect that waits for the receiver holds up drbdsetup.
     */
    if (spawn_detach(-1) > 0)
        return 0;
    if (!context_load(qm, &context, &err) || !drbd_state(context.drbd, &state, &err))
        log_error("%s: %s", qm->name, err.text);
    if (!replica_replicating(&state) && !partition_found(&context, &state, &err))
        log_error("%s: cannot record the partition: %s", qm->name, err.text);
    return 0;
}

static int before_resync(const struct qm *qm, bool target)
{
    const char *reason = target ? "a resync overwrites this copy" : "this copy is the source of a resync";
    struct context context = context_of(qm);
    struct error err;
    if (target && !ownership_fall_behind(qm, reason, &err)) {
        log_error("%s: no resync: %s", qm->name, err.text);
        return 1;
    }
    if (!target)
        ownership_lead_resync(&context);
    partition_end(qm);
    fencing_end_force(qm, reason);
    /* The marks below stay for the next try. DRBD 9 must be told again which copy to discard. */
    if (target && !resync_snapshot_take(qm)) {
        log_info("%s: the resync is put off until its snapshot is taken", qm->name);
        return 1;
    }
    partition_keep_writes(qm, reason, NULL);
    mark_change(qm, MARK_DIFFERS, 0, reason, NULL);
    resync_snapshot_end_restore(qm, reason, NULL);
    if (target)
        replica_cancel_outdate(qm, reason, NULL);
    return 0;
}

/* DRBD calls this before it tells the peer, and then detaches the disk. Told that the only current copy has
 * failed, a peer at either end of a resync, or a frozen one, would take its own copy for current. So it is
 * not told: it sees a lost link, and the hook there decides. DRBD's commands wait for this hook to end. */
static int disk_failed(const struct qm *qm)
{
    struct context context = context_of(qm);
    struct replica state;
    if (drbd_state_in_hook(context.drbd, &state, NULL) &&
        !fence_peer_may_be_stale(&state, mark_get(qm, MARK_LAST_IN_SYNC) == 0, ownership_behind(&context)))
        return 0;
    if (spawn_detach(-1) > 0) {
        for (int64_t deadline = clock_now() + HANG_UP_WAIT_MS;
             dead_peer_connected(&context) && clock_retry(deadline, 5);)
            continue;
        return 0;
    }
    struct error err;
    log_error("%s: the disk has failed, and the peer may lack some of its writes; hanging up", qm->name);
    if (!drbd_disconnect(context.drbd, &err))
        log_error("%s: %s", qm->name, err.text);
    return 0;
}

int hook_run(const struct qm *qm, const char *handler)
{
    if (text_is(handler, "fence-peer"))
        return fence_peer(qm);
    if (text_is(handler, "split-brain"))
        return split_brain(qm);
    if (text_starts(handler, "before-resync-"))
        return before_resync(qm, text_ends(handler, "-target"));
    if (text_is(handler, "local-io-error"))
        return disk_failed(qm);
    if (text_is(handler, "out-of-sync"))
        mark_change(qm, MARK_DIFFERS, 1, "a verification found them", NULL);
    return 0;
}
