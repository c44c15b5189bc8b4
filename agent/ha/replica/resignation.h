/* How a primary whose disk or file system hangs gives way to its peer.
 *
 * It cannot be demoted: the unmount waits for the disk. Nor can DRBD be told to give the disk up, because the
 * kernel panics if a request that it gave up completes later. So the primary resigns. It kills its broker and
 * then sees that both copies are still current, which proves that the peer has every acknowledged write. From
 * then on no broker starts here, and the agents tell Pacemaker that the replica is demoted. The peer hangs up
 * and asks to write alone as usual, and this node confirms by a durable mark. The real demotion follows once
 * the disk answers. */
#pragma once

#include "ha/replica/context.h"

bool resignation_give(const struct qm *qm, struct error *err);
bool resignation_given(const struct qm *qm);

/* For a node that is secondary, which ends any resignation. */
bool resignation_end(const struct qm *qm, struct error *err);

/* Answers the peer's request to write alone. False if this node has not resigned, or cannot store its
 * promise.
 */
bool resignation_confirm(const struct qm *qm);

/* Before a promotion: hangs up on a peer that DRBD still takes for primary, if it has resigned. */
void resignation_accept(const struct context *context);

/* Once the disk answers: demotes a primary that has resigned, and puts a promise on the disk. */
bool resignation_settle(const struct qm *qm, struct error *err);
