/* When a queue manager's broker on this node last answered a client. It is forgotten at a reboot. */
#pragma once

#include "core/fence_rules.h"
#include "core/qm.h"
#include "system/net/sockets.h"

/* Whether that is a client's connection. mqha's own probes come from the address that they go to. */
bool last_use_counts(const struct qm *qm, const struct tcp_ends *ends);

/* How long ago a client got an answer on it, or PARTITION_UNUSED. Sending again to one that has gone is none.
 */
int64_t last_use_of(const struct qm *qm, const struct tcp_ends *ends, struct tcp_activity activity);

/* at: on the monotonic clock. */
void last_use_note(const struct qm *qm, int64_t at);

/* How long ago, or PARTITION_UNUSED. */
int64_t last_use_ms(const struct qm *qm);
