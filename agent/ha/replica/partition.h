/* Noticing that the copies have diverged, and agreeing with the peer on which of them may serve. */
#pragma once

#include "base/json.h"
#include "core/fence_rules.h"
#include "ha/replica/context.h"

/* Whether this copy has writes that the peer lacks. Where DRBD's state does not say, its metadata is read. */
enum lead {
    LEAD_NONE,
    LEAD_AHEAD,
    LEAD_UNKNOWN,
};
enum lead partition_lead(const struct qm *qm, const struct replica *state);

enum consultation {
    CONSULTED_ABSENT,  /* no peer service took the call */
    CONSULTED_UNCLEAR, /* one did and gave no answer, or this node could not ask */
    CONSULTED_PRIMARY,
    CONSULTED_NOT_PRIMARY,
};

/* Asks the peer what it has written. If both have written alone, both nodes record the partition. */
enum consultation partition_consult(const struct context *context, const struct replica *state);

/* DRBD has found that the copies have diverged. */
bool partition_found(const struct context *context, const struct replica *state, struct error *err);

/* Answers that request. */
bool partition_answer(const struct qm *qm, const json_t *request, json_t *reply, struct error *err);

/* Stores an agreed record, unless this node holds a later one. */
bool partition_adopt(const struct qm *qm, const struct partition *record, struct error *err);

/* Says whether the writes that only this copy has are discarded when it next connects. */
bool partition_yield(const struct qm *qm, const char *reason, struct error *err);
bool partition_keep_writes(const struct qm *qm, const char *reason, struct error *err);

/* Call it after a successful handshake, when the copies have one history again. */
void partition_end(const struct qm *qm);

/* For a source whose hook did not: that may be killed, and DRBD 9 can resync without calling it. */
bool partition_end_if_rejoined(const struct qm *qm, struct error *err);
