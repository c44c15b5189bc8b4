/* Dropping a peer whose disk or link holds up the primary's writes, and taking it back. To the safety rules a
 * drop is one more lost link, so the hook still decides whether this node may write alone. */
#pragma once

#include "core/qm.h"

/* Hangs up, and keeps this node from connecting. Only a primary with a current disk that answers does so. */
bool slow_peer_drop(const struct qm *qm, struct error *err);

/* Connects again if full-sized traffic passes on the replication link, encrypted as DRBD's is. */
bool slow_peer_rejoin(const struct qm *qm, struct error *err);
