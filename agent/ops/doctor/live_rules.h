/* "Could the other node take over now?", from mqhad's report as it is now and the last checkup
 * (ops/doctor/run.h). No I/O. If the report says nothing or the checkup is NULL, the answer is never yes.
 *
 * A fault of the node that serves does not prevent a takeover, so it is shown as a warning. An ended queue
 * manager cannot fail over, and does not count for the pair. */
#pragma once

#include "core/report.h"

/* Sets the report's `checked`, its findings, with errors first, and each can_fail_over. `only` is NULL, or
 * names the one queue manager that the findings and the pair's answer are to be about. */
void live_rules_judge(struct pair_report *report, const json_t *checkup, const char *only);

struct standing_fault {
    bool known;       /* false if there may be one that the checkup could not see */
    bool excused;     /* a condition that has its own notice prevents a takeover anyway */
    struct text text; /* of the first that has none, or "" */
    uint64_t key;     /* the same for the same check on the same node */
};
struct standing_fault live_rules_standing_fault(const struct pair_report *report, const json_t *checkup,
                                                const char *name);

/* For a checkup that is too old: its findings still count, but the answer can no longer be yes. */
void live_rules_distrust(json_t *checkup);

/* After a change in the state of the pair: drops the findings that it may have ended. Where one was an error,
 * the answer is unknown until the next checkup. */
void live_rules_forget_passing(json_t *checkup);
