/* Acting ahead of Pacemaker, which takes a round trip for each action and waits for the slowest of them.
 *
 * Where it is plain what Pacemaker will decide, this node does it at once, with the same functions and the
 * same safety checks, and Pacemaker's own actions then confirm it. ha/takeover carries that out. Whatever
 * else can steer Pacemaker takes the permit away, and Pacemaker then leads. */
#pragma once

#include "core/core.h"

/* Gives and withdraws the permits, and orders an undoing. */
void ahead_steer(struct core *core, struct core_qm *qm, const struct qm_facts *facts);

/* After that: orders the takeovers. */
void ahead_take_over_due(struct core *core);

/* Pacemaker has yet to confirm something that this node has done. */
bool ahead_unconfirmed(const struct marks *marks);

/* This node's placement as it is, which the CIB may not show yet. facts->cib must be known. */
struct placement ahead_placement(const struct core_qm *qm, const struct qm_facts *facts);
