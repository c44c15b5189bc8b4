#include "ha/replica/fencing.h"

#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "ha/peer/client.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resignation.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/stonith_file.h"
#include "system/broker/process.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/pacemaker/tools.h"

#define ANSWER_LOCK_WAIT_MS 1000
/* Linux's process ids are below this, so MARK_FORCING can hold one together with its start time. */
#define PID_LIMIT (1 << 22)

static const char *const ANSWERS[] = {"silent",  "unconfirmed", "outdated", "inconsistent",
                                      "primary", "ahead",       "cut-off"};

const char *fencing_answer_name(enum fence_answer answer)
{
    return ANSWERS[answer];
}

/* Makes a new connection each time, because a node that wakes from a pause has a stale view. */
static enum fence_answer ask_peer(const struct context *context)
{
    enum reach reach;
    json_auto_t *request = peer_request(REQUEST_FENCE, context->qm);
    json_auto_t *reply = peer_ask(&context->group, request, &reach, NULL);
    int answer = text_index(json_text(reply, "answer"), ANSWERS, COUNT(ANSWERS));
    if (answer > ANSWER_SILENT)
        return (enum fence_answer)answer;
    if (reach == REACH_CUT_OFF)
        return context->mode == SAFETY_SILENCE ? ANSWER_CUT_OFF : ANSWER_SILENT;
    return reach == REACH_SILENT ? ANSWER_SILENT : ANSWER_UNCONFIRMED;
}

bool fencing_begin_force(const struct qm *qm, struct error *err)
{
    struct process self = process_identify(getpid());
    return mark_change(qm, MARK_FORCING, self.started * PID_LIMIT + self.pid, "an operator ordered it", err);
}

void fencing_end_force(const struct qm *qm, const char *reason)
{
    mark_change(qm, MARK_FORCING, 0, reason, NULL);
}

/* A command that was killed leaves its mark, and another process may get its id. */
static bool forced(const struct qm *qm)
{
    int64_t command = mark_get(qm, MARK_FORCING);
    return command > 0 && process_alive((struct process){(pid_t)(command % PID_LIMIT), command / PID_LIMIT});
}

/* A peer that lost its power since the link was last known to work cannot have come back as primary. */
static struct fence_decision stonith(const struct group *group, struct fence_decision decision,
                                     int64_t waited_ms)
{
    struct error err;
    if (pacemaker_stonith(group->peer.name, waited_ms + timing_of(group->timing).detection_ms, &err))
        return (struct fence_decision){VERDICT_PROCEED, decision.reason};
    log_error("cannot fence %s: %s", group->peer.name, err.text);
    return (struct fence_decision){VERDICT_RETRY, "the peer neither confirms nor has been fenced"};
}

struct fence_decision fencing_try(const struct context *context, const struct replica *state,
                                  int64_t waited_ms, enum fence_answer *answer)
{
    const struct group *group = &context->group;
    struct timing timing = timing_of(group->timing);
    *answer = ask_peer(context);
    if (context->mode == SAFETY_WITNESS) {
        struct fence_decision decision =
            witness_fence(state, *answer, ownership_behind(context), forced(context->qm));
        bool defer = state->role != ROLE_PRIMARY && !replica_ahead(state) && waited_ms < timing.precedence_ms;
        return decision.verdict == VERDICT_CLAIM ? ownership_claim(context, state, defer) : decision;
    }
    if (state->role == ROLE_PRIMARY && (*answer == ANSWER_SILENT || *answer == ANSWER_UNCONFIRMED) &&
        stonith_refresh())
        return (struct fence_decision){VERDICT_RETRY, "fencing has been switched on or off"};
    bool member = *answer == ANSWER_SILENT && membership_may_include(group->peer.id);
    if (context->mode == SAFETY_SILENCE)
        return fence_decide(state, *answer, member, forced(context->qm));
    struct fence_decision decision = fence_decide_stonith(state, *answer, member, forced(context->qm),
                                                          waited_ms > timing.detection_ms + ALARM_AFTER_MS);
    return decision.verdict == VERDICT_STONITH ? stonith(group, decision, waited_ms) : decision;
}

void fencing_follow_up(const struct context *context, const struct replica *state)
{
    if (state->role == ROLE_PRIMARY && replica_ahead(state) && context->grouped &&
        partition_consult(context, state) == CONSULTED_NOT_PRIMARY && !partition_load(context->qm).exists)
        ask_peer(context);
}

enum fence_answer fencing_answer(const struct qm *asked_about)
{
    static const char reason[] = "the peer asks to write alone";
    struct qm qm;
    struct error err;
    if (!definition_load(asked_about->id, &qm, &err))
        return err.kind == FAULT_NOT_FOUND ? ANSWER_INCONSISTENT : ANSWER_UNCONFIRMED;
    if (!text_is(qm.uid, asked_about->uid))
        return ANSWER_INCONSISTENT;

    if (resignation_given(&qm))
        return resignation_confirm(&qm) ? ANSWER_OUTDATED : ANSWER_UNCONFIRMED;

    struct replica state;
    AUTO_CLOSE int lock = lock_take_within(&qm, LOCK_REPLICA, ANSWER_LOCK_WAIT_MS, NULL);
    struct context context = context_of(&qm);
    if (lock < 0 || !drbd_state(context.drbd, &state, NULL) ||
        (state.role == ROLE_PRIMARY && mark_get(&qm, MARK_RESIGNED) != 0))
        return ANSWER_UNCONFIRMED;
    enum fence_answer answer =
        context.mode == SAFETY_WITNESS ? witness_respond(&state) : fence_respond(&state);
    if (answer != ANSWER_OUTDATED && answer != ANSWER_INCONSISTENT)
        return answer;
    bool out_already = answer == ANSWER_INCONSISTENT || state.disk == DISK_OUTDATED;
    enum lead lead = out_already ? LEAD_NONE : partition_lead(&qm, &state);
    if (lead != LEAD_NONE)
        return lead == LEAD_AHEAD ? ANSWER_AHEAD : ANSWER_UNCONFIRMED;
    if (ownership_fall_behind(&qm, reason, &err) &&
        (out_already || replica_outdate(&qm, &state, reason, &err)))
        return answer;
    log_error("%s: cannot outdate this copy: %s", qm.name, err.text);
    return ANSWER_UNCONFIRMED;
}
