/* A wait for a broker. Time in which its volume stalls does not count, up to a limit, because the broker may
 * only be waiting for that. */
#pragma once

#include "core/qm.h"

struct patience {
    const struct qm *qm;
    int64_t deadline, latest, looked_at;
};

struct patience patience_of(const struct qm *qm, int wait_ms);

/* The step of a polling loop, like clock_retry. */
bool patience_retry(struct patience *patience, int pause_ms);
