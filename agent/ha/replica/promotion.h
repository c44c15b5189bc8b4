/* Making this node's replica the primary. */
#ifndef MQHA_HA_REPLICA_PROMOTION_H
#define MQHA_HA_REPLICA_PROMOTION_H

#include "core/qm.h"

/* Promotes and mounts it; safe to repeat. FAULT_REFUSED: a safety rule forbids it. */
bool promotion_perform(const struct qm *qm, struct error *err);

/* Both make this copy the current one, and do not mount it. The first is for two copies without a history.
 * The second is for an operator's word: it also thaws a frozen primary, and does not override a peer that
 * answers that it is primary. */
bool promotion_initial(const struct qm *qm, struct error *err);
bool promotion_force(const struct qm *qm, struct error *err);

#endif
