/* Making this node's replica the primary. */
#pragma once

#include "core/qm.h"

/* Promotes and mounts it; safe to repeat. FAULT_REFUSED: a safety rule forbids it. */
bool promotion_perform(const struct qm *qm, struct error *err);

/* Makes this the current one of two new copies, and does not mount it. Unless it is `empty`, it is then
 * copied whole; see ha/replica/zeroing.h. */
bool promotion_initial(const struct qm *qm, bool empty, struct error *err);

/* Makes this copy the current one on an operator's order, and does not mount it. It also thaws a frozen
 * primary. It does not override a peer that answers that it is primary. */
bool promotion_force(const struct qm *qm, struct error *err);
