/* How much this node wants to be primary. Scores guide Pacemaker; safety does not rest on them,
 * because promotion checks for itself.
 *
 * A change of score aborts Pacemaker's transition, so the secondary's score is set before it is needed
 * and none changes between a promotion and the broker's start. The preferred node outscores its peer only
 * until it has the queue manager back, so that an operator's later move stays where it was put. A node that
 * is held does not outscore it at all, nor does one that waits for the fail-back policy. */
#pragma once

#include "core/facts.h"

/* facts->cib must be known. */
enum score score_derive(const struct qm_facts *facts);

/* The value that marks.settled should have. */
int64_t score_settled(const struct qm_facts *facts);
