/* Noticing that the copies have diverged, and agreeing with the peer on which of them may serve. */
#ifndef MQHA_HA_REPLICA_PARTITION_H
#define MQHA_HA_REPLICA_PARTITION_H

#include "base/json.h"
#include "core/fence_rules.h"
#include "core/group.h"
#include "core/qm.h"

/* Whether this copy has writes that the peer lacks. Where DRBD's state does not say, its metadata is read. */
enum lead {
    LEAD_NONE,
    LEAD_AHEAD,
    LEAD_UNKNOWN,
};
enum lead partition_lead(const struct qm *qm, const struct replica *state);

enum consultation {
    CONSULTED_ABSENT,  /* no peer service took the call */
    CONSULTED_UNCLEAR, /* one did, and gave no answer: it may even have a new key */
    CONSULTED_PRIMARY,
    CONSULTED_NOT_PRIMARY,
};

/* Compares notes with the peer. If both have written alone, or `certain` because DRBD says so, both nodes
 * record the partition. */
enum consultation partition_consult(const struct qm *qm, const struct group *group,
                                    const struct replica *state, bool certain);

/* The peer's half of that. */
bool partition_answer(const struct qm *qm, const json_t *request, json_t *reply, struct error *err);

/* Stores an agreed record, unless this node holds a later one. */
bool partition_adopt(const struct qm *qm, const struct partition *record, struct error *err);

/* After a successful handshake: there is one history again. */
void partition_end(const struct qm *qm);

#endif
