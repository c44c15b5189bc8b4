/* What would stay in the CIB after its cause has gone. mqhad runs these as jobs. */
#pragma once

#include "core/qm.h"

/* Clears this node's failed actions if what MARK_LACKING names is there now. */
bool leftovers_retry_start(const struct qm *qm, struct error *err);

/* Removes the constraint of 'mqha move'. */
bool leftovers_end_move(const struct qm *qm, struct error *err);
