/* When mqhad has the pair checked: once a change has settled, at intervals, and never during a takeover. A
 * checkup covers both nodes and is told to both, so node 2 leaves node 1 the time to go first. */
#pragma once

#include "core/core.h"

#define ROUND_SETTLE_MS 15000
#define ROUND_YIELD_MS 5000
#define ROUND_AGAIN_MS 60000 /* while a fault stands; also the deadline of a checkup */
#define ROUND_EVERY_MS (15 * 60 * 1000)

/* A checkup is trusted until the next one is overdue, or has had its time and given no result. */
#define ROUND_LIFE_MS (ROUND_EVERY_MS + 2 * ROUND_AGAIN_MS)

/* As long as a broker may take to start. */
#define ROUND_TAKEOVER_MS (12 * 60 * 1000)

struct schedule {
    uint64_t state;
    int64_t changed_at;
    int64_t due_at;
    int64_t trusted_until;
    bool faulty;
};

enum round_order {
    ROUND_WAIT,
    ROUND_BEGIN,
    ROUND_CHANGED, /* a checkup that is running must be cancelled */
};

/* files: a number that changes with the files that a checkup depends on. */
enum round_order schedule_step(struct schedule *schedule, const struct core *core, uint64_t files);

/* A checkup has come, whoever made it. faulty: it has what would be an alarm, once it is confirmed. */
void schedule_note(struct schedule *schedule, const struct core *core, bool faulty, int64_t age_ms);

bool schedule_overdue(const struct schedule *schedule, const struct core *core);
