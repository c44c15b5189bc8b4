/* mqha-hook: the program that the DRBD module calls, through drbdadm, with the resource in DRBD_RESOURCE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"
#include "core/timing.h"
#include "ha/replica/fencing.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resync_snapshot.h"
#include "ha/service/service.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/marks.h"
#include "system/drbd/control.h"

/* What DRBD makes of the exit status of fence-peer. Its 5, "peer unreachable", also resumes I/O, without
 * any proof, and is never used. */
enum {
    LEAVE_FROZEN = 1,
    PEER_INCONSISTENT = 3,
    PEER_OUTDATED = 4,
    OUTDATE_SELF = 6,
};

#define RETRY_PAUSE_MS 100
#define SLOW_RETRY_PAUSE_MS 1000
#define SAME_PROMOTION_MS 1000

/* DRBD obeys OUTDATE_SELF however late it comes, and by then the copy may have won. With a witness the mark
 * does instead; it only withdraws the score, and the promotion that called this hook holds its lock. */
static int refuse_promotion(const struct qm *qm)
{
    if (!witness_exists())
        return OUTDATE_SELF;
    mark_set(qm, MARK_BEHIND, 1, NULL);
    return LEAVE_FROZEN;
}

static int carry_out(const struct qm *qm, struct fence_decision decision, enum fence_answer answer)
{
    struct error err;
    switch (decision.verdict) {
    case VERDICT_PROCEED:
        log_warning("%s: writing alone, because %s", qm->name, decision.reason);
        service_unmute(qm);
        return answer == ANSWER_INCONSISTENT ? PEER_INCONSISTENT : PEER_OUTDATED;
    case VERDICT_LET_GO:
        log_error("%s: letting go, because %s", qm->name, decision.reason);
        if (!replica_let_go(qm, &err))
            log_error("%s: cannot let go: %s", qm->name, err.text);
        return LEAVE_FROZEN;
    case VERDICT_OUTDATE:
    case VERDICT_REFUSE:
    case VERDICT_RETRY:
        log_error("%s: no promotion, because %s", qm->name, decision.reason);
        return decision.verdict == VERDICT_OUTDATE ? refuse_promotion(qm) : LEAVE_FROZEN;
    case VERDICT_NEEDLESS:
    case VERDICT_CLAIM:
    case VERDICT_SHOOT:
        break;
    }
    return LEAVE_FROZEN;
}

/* DRBD 8.4 calls up to four times for one promotion, and they share one deadline. */
static bool promotion_overdue(const struct qm *qm, const struct group *group, int64_t began)
{
    int64_t gave_up = mark_get(qm, MARK_GAVE_UP);
    bool overdue = clock_now() - began > timing_of(group->timing).promote_fence_ms ||
                   (gave_up != 0 && began - gave_up < SAME_PROMOTION_MS);
    if (overdue)
        mark_set(qm, MARK_GAVE_UP, clock_now(), NULL);
    return overdue;
}

/* For a frozen primary it calls once and never again, so this keeps asking until the thaw. */
static int fence_peer(const struct qm *qm)
{
    spawn_raise_priority();
    int64_t began = clock_now();
    bool was_primary = false;
    bool complained = false;
    for (;;) {
        struct group group;
        struct replica state;
        struct error err;
        struct fence_decision decision = {VERDICT_RETRY, err.text};
        if (group_load(&group, &err) && drbd_state(drbd_of(qm), &state, &err)) {
            was_primary = was_primary || state.role == ROLE_PRIMARY;
            if (replica_replicating(&state) || (was_primary && !state.frozen)) {
                if (!replica_letting_go(qm))
                    service_unmute(qm);
                return LEAVE_FROZEN;
            }
            if (replica_letting_go(qm))
                continue;
            enum fence_answer answer;
            decision = fencing_try(qm, &group, &state, clock_now() - began, &answer);
            /* The peer may be taking over now, and this node would not hear of it. */
            if (was_primary && witness_exists() &&
                (decision.verdict == VERDICT_RETRY || decision.verdict == VERDICT_REFUSE))
                service_mute(qm);
            if (decision.verdict != VERDICT_RETRY || (!was_primary && promotion_overdue(qm, &group, began)))
                return carry_out(qm, decision, answer);
        }
        bool long_wait = clock_now() - began > ALARM_AFTER_MS;
        if (long_wait && !complained)
            log_error("%s: still asking, because %s", qm->name, decision.reason);
        complained = long_wait;
        clock_sleep(long_wait ? SLOW_RETRY_PAUSE_MS : RETRY_PAUSE_MS);
    }
}

static int split_brain(const struct qm *qm)
{
    struct group group = {0};
    struct replica state = {0};
    struct error err;
    log_error("%s: the copies have diverged", qm->name);
    /* DRBD's receiver waits for this hook, and a disconnect that waits for the receiver holds up drbdsetup.
     */
    if (spawn_detach(-1) > 0)
        return 0;
    if (!group_load(&group, &err) || !drbd_state(drbd_of(qm), &state, &err))
        log_error("%s: %s", qm->name, err.text);
    if (!replica_replicating(&state))
        partition_consult(qm, &group, &state, true);
    return 0;
}

static int before_resync(const struct qm *qm, bool target)
{
    struct error err;
    if (target && !ownership_fall_behind(qm, &err)) {
        log_error("%s: no resync: %s", qm->name, err.text);
        return 1; /* DRBD drops the connection */
    }
    if (!target)
        ownership_lead_resync(qm);
    partition_end(qm);
    mark_set(qm, MARK_FORCING, 0, NULL);
    mark_set(qm, MARK_DIFFERS, 0, NULL);
    mark_set(qm, MARK_RESTORED, 0, NULL);
    if (!target)
        return 0;
    mark_set(qm, MARK_FENCED, 0, NULL);
    if (resync_snapshot_take(qm))
        return 0;
    log_info("%s: the resync is put off until its snapshot is taken", qm->name);
    return 1;
}

int main(int argc, char **argv)
{
    spawn_prepare_process();
    log_open("mqha-hook");
    const char *resource = getenv("DRBD_RESOURCE");
    if (argc != 2 || !text_starts(resource, DRBD_RESOURCE_PREFIX)) {
        fputs("mqha-hook is run by DRBD, as: DRBD_RESOURCE=mqha-ID mqha-hook EVENT\n", stderr);
        return FAULT_USAGE;
    }
    struct qm qm;
    struct error err;
    if (!definition_load(resource + strlen(DRBD_RESOURCE_PREFIX), &qm, &err)) {
        log_error("%s for %s: %s", argv[1], resource, err.text);
        return 1; /* a frozen primary stays so, and no resync starts */
    }
    if (text_is(argv[1], "fence-peer"))
        return fence_peer(&qm);
    if (text_is(argv[1], "split-brain"))
        return split_brain(&qm);
    if (text_starts(argv[1], "before-resync-"))
        return before_resync(&qm, text_ends(argv[1], "-target"));
    if (text_is(argv[1], "out-of-sync") && !mark_set(&qm, MARK_DIFFERS, 1, &err))
        log_error("%s: %s", qm.name, err.text);
    return 0;
}
