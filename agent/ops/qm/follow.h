/* Brings this node's definitions up to the cluster's, after a command that died or that this node missed. */
#pragma once

#include "core/facts.h"

/* Whether follow_definitions has something to do for it. */
bool follow_due(const struct qm *own, const struct cib_qm *cib);

/* Grows this node's copy, and then its definition. */
bool follow_size(struct qm *own, int64_t size_mb, bool primary, struct error *err);

/* It does nothing while a command runs, and works in the background. */
bool follow_definitions(struct error *err);
