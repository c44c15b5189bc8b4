/* Both ends of the request that lets one node write alone. The decisions are in core/fence.h. */
#ifndef MQHA_NODE_FENCING_H
#define MQHA_NODE_FENCING_H

#include "core/fence.h"
#include "core/group.h"
#include "core/qm.h"

/* One fresh round trip. */
enum fence_answer fencing_ask(const struct qm *qm, const struct group *group);

/* Works while mqhad or this node's replica is down. */
enum fence_answer fencing_answer(const struct qm *asked_about);

/* For a primary that writes alone. Its peer may only have been silent, and still think its own copy current
 * or have written too; once it answers again, it is outdated or the partition is recorded. */
void fencing_follow_up(const struct qm *qm, const struct replica *state);

const char *fencing_answer_name(enum fence_answer answer);

#endif
