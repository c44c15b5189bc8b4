/* What a drill found: {started, node, peer, broker, timing, witness, counts_messages, steps, problem,
 * cleaned_up, passed}. `mqha drill --help` explains the fields. */
#pragma once

#include "base/json.h"

/* Adds the totals and the verdict, once the steps are in. */
void drill_report_conclude(json_t *report);

/* For the caller to free. */
char *drill_report_text(const json_t *report);
