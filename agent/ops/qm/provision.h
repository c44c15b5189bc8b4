/* Making, changing and removing what a queue manager has on this node. Every function is safe to repeat,
 * which is what lets the next command finish or undo one that was killed. */
#pragma once

#include "core/qm.h"

/* Whether there may be one more queue manager, as far as this node can tell at once. It comes before work
 * that is slow, and the checks under the command's locks have the last word. */
bool provision_check_limits(bool replicated, struct error *err);

/* Checks that provision_create would work: the name, the room, the broker, the ports and DRBD. Changes
 * nothing. */
bool provision_check(const struct qm *qm, struct error *err);

/* That an existing one can have this name and port here. */
bool provision_check_amendment(const struct qm *qm, struct error *err);

/* Makes the definition, the volume and, if it is replicated, DRBD's metadata. An existing volume keeps its
 * data. */
bool provision_create(const struct qm *qm, struct error *err);

/* Removes everything, snapshots too. A queue manager of the same name and another uid is left alone. */
bool provision_remove(const struct qm *qm, struct error *err);

/* Makes it a stand-alone queue manager, with its data. */
bool provision_unreplicate(const struct qm *qm, struct error *err);

bool provision_check_growth(const struct qm *qm, int64_t size_mb, struct error *err);
bool provision_grow_volume(const struct qm *qm, int64_t size_mb, struct error *err);

/* On the primary, after both volumes have grown. */
bool provision_grow_filesystem(const struct qm *qm, int64_t size_mb, struct error *err);

/* On the primary: that it may grow to qm's size with the peer away. */
bool provision_check_growth_alone(const struct qm *qm, struct error *err);

/* All of the growth of one copy, whatever the peer has done. A secondary is disconnected meanwhile. */
bool provision_grow_primary(const struct qm *qm, int64_t size_mb, struct error *err);
bool provision_grow_secondary(const struct qm *qm, int64_t size_mb, struct error *err);
