/* Which chores are due. */
#ifndef MQHA_CORE_JOBS_H
#define MQHA_CORE_JOBS_H

#include "core/core.h"

void chores_of_group(struct core *core);
void chores_of_qm(struct core *core, struct core_qm *qm, const struct qm_facts *facts);

const char *chore_name(enum chore chore);

#endif
