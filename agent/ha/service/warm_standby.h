/* A warm standby: the broker is started on the secondary beforehand, and waits for a lock file that it may
 * not open. No process holds that gate shut, so no crash can open it. */
#pragma once

#include "ha/service/launch_plan.h"

/* On a secondary: starts, replaces or ends it, as the last handoff says. On either: ends one that listens. A
 * failure is only logged. */
void warm_standby_tend(const struct qm *qm, const char *node, bool secondary);

/* If one waits that was started just as this plan says, and the store is ready for it, makes it the
 * starting broker and opens its gate. */
bool warm_standby_release(const struct plan *plan);

bool warm_standby_waiting(const struct qm *qm);
bool warm_standby_stop(const struct qm *qm, struct error *err);
