/* Which jobs are due. */
#pragma once

#include "core/core.h"

void jobs_of_group(struct core *core);
void jobs_of_qm(struct core *core, struct core_qm *qm, const struct qm_facts *facts);

/* Orders it at most that often, for as long as it is due. */
void jobs_order(struct core *core, struct core_qm *qm, enum job job, bool due, int again_ms);

const char *job_name(enum job job);
