/* The broker that a queue manager has on this node, as its tools must know it. */
#pragma once

#include "ha/service/launch_plan.h"

/* Gives its files as they would be staged now, or NULL. The caller has checked that the volume is mounted. */
json_t *running_plan(const struct qm *qm, struct plan *plan, struct error *err);

/* Whether it has started, and has not been asked to end. */
bool running_here(const struct qm *qm);

/* As queue_list_read gives them. FAULT_REFUSED if the broker does not run here. */
json_t *running_queues(const struct qm *qm, struct error *err);
