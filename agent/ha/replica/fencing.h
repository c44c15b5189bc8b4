/* Both ends of the request that lets one node write alone. The decisions are in core/fence_rules.h. */
#pragma once

#include "core/fence_rules.h"
#include "ha/replica/context.h"

/* One try at the right to write alone, by the context's safety mode. waited_ms is the time since the first
 * try. The verdict is never VERDICT_CLAIM or VERDICT_STONITH, which are carried out here. */
struct fence_decision fencing_try(const struct context *context, const struct replica *state,
                                  int64_t waited_ms, enum fence_answer *answer);

/* Answers the peer's try. It works while mqhad or this node's replica is down. */
enum fence_answer fencing_answer(const struct qm *asked_about);
const char *fencing_answer_name(enum fence_answer answer);

/* For a primary that writes alone. Its peer may only have been silent, and still think its own copy current
 * or have written too; once it answers again, it is outdated or the partition is recorded. */
void fencing_follow_up(const struct context *context, const struct replica *state);

/* An operator's order to write alone. It holds until it is ended or the calling process ends. */
bool fencing_begin_force(const struct qm *qm, struct error *err);
void fencing_end_force(const struct qm *qm, const char *reason);
