/* The notices of disaster recovery: one for each change of role, status or alarm, and none twice. */
#pragma once

#include "ha/dr/rules.h"
#include "state/journal/journal.h"

/* `said` has the last record on each subject, as journal_latest gives them, and is kept up to date. */
void dr_give_notices(struct journal *journal, json_t *said, const char *qm, const struct dr_report *report);
