/* Notices are the difference between the present view and what was last said. Within one change the order
 * is links, peer, replication, status, role. For the core's own use. */
#pragma once

#include "core/core.h"

void notices_say(struct core *core, const struct notice *notice);
void notices_of_group(struct core *core);
void notices_of_qm(struct core *core, const struct core_qm *qm, const struct qm_facts *facts);

/* Closes every subject of a queue manager that leaves the group. */
void notices_of_removal(struct core *core, const struct core_qm *qm);

/* The alarm needs two checkups, some time apart, that find the same fault. */
void notices_of_checkup(struct core *core, struct core_qm *qm, const char *fault, uint64_t key);
