#include "ha/replica/fencing.h"

#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/pacemaker/tools.h"

#define LOCK_WAIT_MS 1000

static const char *const ANSWERS[] = {"silent",       "unconfirmed", "outdated",
                                      "inconsistent", "primary",     "ahead"};

const char *fencing_answer_name(enum fence_answer answer)
{
    return ANSWERS[answer];
}

enum fence_answer fencing_ask(const struct qm *qm, const struct group *group)
{
    enum reach reach;
    json_auto_t *request = peer_request(REQUEST_FENCE, qm);
    json_auto_t *reply = peer_ask(group, request, &reach, NULL);
    int answer = text_index(json_text(reply, "answer"), ANSWERS, COUNT(ANSWERS));
    if (answer > ANSWER_SILENT)
        return (enum fence_answer)answer;
    return reach == REACH_SILENT ? ANSWER_SILENT : ANSWER_UNCONFIRMED;
}

static bool forced(const struct qm *qm)
{
    pid_t command = (pid_t)mark_get(qm, MARK_FORCING);
    return command > 1 && kill(command, 0) == 0;
}

/* A peer that was shot since the link was last known to work cannot have come back as primary. */
static struct fence_decision shoot(const struct group *group, struct fence_decision decision,
                                   int64_t waited_ms)
{
    struct error err;
    if (pacemaker_fence(group->peer.name, waited_ms + timing_of(group->timing).detection_ms, &err))
        return (struct fence_decision){VERDICT_PROCEED, decision.reason};
    log_error("cannot fence %s: %s", group->peer.name, err.text);
    return (struct fence_decision){VERDICT_RETRY, "the peer neither confirms nor has been fenced"};
}

struct fence_decision fencing_try(const struct qm *qm, const struct group *group, const struct replica *state,
                                  int64_t waited_ms, enum fence_answer *answer)
{
    struct timing timing = timing_of(group->timing);
    *answer = fencing_ask(qm, group);
    if (witness_exists()) {
        struct fence_decision decision =
            witness_fence(state, *answer, mark_get(qm, MARK_BEHIND) != 0, forced(qm));
        bool defer = state->role != ROLE_PRIMARY && !replica_ahead(state) && waited_ms < timing.precedence_ms;
        return decision.verdict == VERDICT_CLAIM ? ownership_claim(qm, group, state, defer) : decision;
    }
    bool member = *answer == ANSWER_SILENT && membership_may_include(group->peer.id);
    if (!file_exists(FENCING_FILE))
        return fence_decide(state, *answer, member, forced(qm));
    struct fence_decision decision = fence_decide_armed(state, *answer, member, forced(qm),
                                                        waited_ms > timing.detection_ms + ALARM_AFTER_MS);
    return decision.verdict == VERDICT_SHOOT ? shoot(group, decision, waited_ms) : decision;
}

void fencing_follow_up(const struct qm *qm, const struct replica *state)
{
    struct group group;
    if (state->role == ROLE_PRIMARY && replica_ahead(state) && group_load(&group, NULL) &&
        partition_consult(qm, &group, state, false) == CONSULTED_NOT_PRIMARY && !partition_load(qm).exists)
        fencing_ask(qm, &group);
}

enum fence_answer fencing_answer(const struct qm *asked_about)
{
    struct qm qm;
    struct error err;
    if (!definition_load(asked_about->id, &qm, &err))
        return err.kind == FAULT_NOT_FOUND ? ANSWER_INCONSISTENT : ANSWER_UNCONFIRMED;
    if (!text_is(qm.uid, asked_about->uid))
        return ANSWER_INCONSISTENT;

    struct replica state;
    AUTO_CLOSE int lock = replica_lock(&qm, LOCK_WAIT_MS, NULL);
    if (lock < 0 || !drbd_state(drbd_of(&qm), &state, NULL))
        return ANSWER_UNCONFIRMED;
    bool attached = state.disk >= DISK_INCONSISTENT;
    enum fence_answer answer = witness_exists() ? witness_respond(&state) : fence_respond(&state);
    if (answer != ANSWER_OUTDATED && answer != ANSWER_INCONSISTENT)
        return answer;
    bool out_already = answer == ANSWER_INCONSISTENT || state.disk == DISK_OUTDATED;
    enum lead lead = out_already ? LEAD_NONE : partition_lead(&qm, &state);
    if (lead != LEAD_NONE)
        return lead == LEAD_AHEAD ? ANSWER_AHEAD : ANSWER_UNCONFIRMED;
    if (!ownership_fall_behind(&qm, &err)) {
        log_error("%s: %s", qm.name, err.text);
        return ANSWER_UNCONFIRMED;
    }
    if (out_already)
        return answer;

    if (attached ? drbd_outdate(drbd_of(&qm), &err) : mark_set(&qm, MARK_FENCED, 1, &err)) {
        log_info("%s: this copy is now outdated, at the peer's request", qm.name);
        return ANSWER_OUTDATED;
    }
    log_error("%s: cannot outdate this copy: %s", qm.name, err.text);
    return ANSWER_UNCONFIRMED;
}
