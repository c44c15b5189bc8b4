/* Both ends of the request that lets one node write alone. The decisions are in core/fence_rules.h. */
#ifndef MQHA_HA_REPLICA_FENCING_H
#define MQHA_HA_REPLICA_FENCING_H

#include "core/fence_rules.h"
#include "core/group.h"
#include "core/qm.h"

/* One fresh round trip. */
enum fence_answer fencing_ask(const struct qm *qm, const struct group *group);

/* One try at the right to write alone, by the rules that this group goes by. waited_ms: since the first try.
 * The verdict is never VERDICT_CLAIM or VERDICT_SHOOT, which are carried out here. */
struct fence_decision fencing_try(const struct qm *qm, const struct group *group, const struct replica *state,
                                  int64_t waited_ms, enum fence_answer *answer);

/* Works while mqhad or this node's replica is down. */
enum fence_answer fencing_answer(const struct qm *asked_about);

/* For a primary that writes alone. Its peer may only have been silent, and still think its own copy current
 * or have written too; once it answers again, it is outdated or the partition is recorded. */
void fencing_follow_up(const struct qm *qm, const struct replica *state);

const char *fencing_answer_name(enum fence_answer answer);

#endif
