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

const char *fencing_answer_name(enum fence_answer answer);

#endif
