#include "node/fencing.h"

#include "base/file.h"
#include "base/log.h"
#include "drbd/control.h"
#include "node/partition.h"
#include "node/peer.h"
#include "node/replica.h"
#include "store/definitions.h"
#include "store/marks.h"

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
    json_auto_t *request = peer_request("fence", qm);
    json_auto_t *reply = peer_ask(group, request, &reach, NULL);
    int answer = text_index(json_text(reply, "answer"), ANSWERS, COUNT(ANSWERS));
    if (answer > ANSWER_SILENT)
        return (enum fence_answer)answer;
    return reach == REACH_SILENT ? ANSWER_SILENT : ANSWER_UNCONFIRMED;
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
    if (lock < 0 || !drbd_state(&qm, &state, NULL))
        return ANSWER_UNCONFIRMED;
    bool attached = state.disk >= DISK_INCONSISTENT;
    enum fence_answer answer = fence_respond(&state);
    if (answer != ANSWER_OUTDATED || state.disk == DISK_OUTDATED)
        return answer;
    enum lead lead = partition_lead(&qm, &state);
    if (lead != LEAD_NONE)
        return lead == LEAD_AHEAD ? ANSWER_AHEAD : ANSWER_UNCONFIRMED;

    if (attached ? drbd_outdate(&qm, &err) : mark_set(&qm, MARK_FENCED, 1, &err)) {
        log_info("%s: this copy is now outdated, at the peer's request", qm.name);
        return ANSWER_OUTDATED;
    }
    log_error("%s: cannot outdate this copy: %s", qm.name, err.text);
    return ANSWER_UNCONFIRMED;
}
