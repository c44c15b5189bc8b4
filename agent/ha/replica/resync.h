/* Starting a resync by hand: one that has stalled, or one for what a verification found. */
#ifndef MQHA_HA_REPLICA_RESYNC_H
#define MQHA_HA_REPLICA_RESYNC_H

#include "core/qm.h"

/* On the source. Writes go on meanwhile. */
bool resync_restart(const struct qm *qm, struct error *err);

/* On the primary: overwrites the peer's blocks that differ. Returns once that resync is on its way. */
bool resync_repair(const struct qm *qm, struct error *err);

#endif
