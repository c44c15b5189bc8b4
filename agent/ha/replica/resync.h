/* Starting a resync by hand: one that has stalled, or one for what a verification found. */
#pragma once

#include "core/qm.h"

/* On the source. Writes go on meanwhile. */
bool resync_restart(const struct qm *qm, struct error *err);

/* On the primary: overwrites the peer's blocks that differ. Returns once that resync is on its way. */
bool resync_repair(const struct qm *qm, struct error *err);
