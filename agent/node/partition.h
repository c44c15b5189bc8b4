/* Noticing that the copies have diverged, and agreeing with the peer on which of them may serve. */
#ifndef MQHA_NODE_PARTITION_H
#define MQHA_NODE_PARTITION_H

#include "base/json.h"
#include "core/fence.h"
#include "core/group.h"
#include "core/qm.h"

/* replica_ahead, read from the metadata if the replica is down. */
bool partition_ahead(const struct qm *qm, const struct replica *state);

enum consultation {
    CONSULTED_SILENT,
    CONSULTED_UNCLEAR,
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
