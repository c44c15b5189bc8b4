/* Which jobs are due. */
#pragma once

#include "core/core.h"

void jobs_of_group(struct core *core);
void jobs_of_qm(struct core *core, struct core_qm *qm, const struct qm_facts *facts);

const char *job_name(enum job job);
