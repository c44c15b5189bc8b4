/* "Would a service stop if this node were suspended now?", from mqhad's report and a checkup. No I/O.
 *
 * It asks less than doctor does. An orderly move needs neither the witness nor mqha-peer, and the next kernel
 * has no part in it. What could not be checked is no obstacle. */
#pragma once

#include "core/report.h"

/* Whether any queue manager depends on this node. */
bool suspend_check_needed(const struct pair_report *report);

/* The first queue manager that would be down, why, and the fix; or "". checkup may be NULL. */
struct text suspend_check_obstacle(const struct pair_report *report, const json_t *checkup);
