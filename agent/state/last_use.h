/* When a queue manager's broker on this node last answered a client. It is forgotten at a reboot. */
#pragma once

#include "core/fence_rules.h"
#include "core/qm.h"

/* at: on the monotonic clock. */
void last_use_note(const struct qm *qm, int64_t at);

/* How long ago, or PARTITION_UNUSED. */
int64_t last_use_ms(const struct qm *qm);
