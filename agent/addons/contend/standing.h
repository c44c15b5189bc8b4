/* How a queue manager in a shared directory stands, as any machine that has it mounted can tell. */
#ifndef MQHA_ADDONS_CONTEND_STANDING_H
#define MQHA_ADDONS_CONTEND_STANDING_H

#include "addons/contend/contender.h"

#define STANDING_WATCH_MAX_MS 5000

/* The object that docs/shared-directory.md describes. The heartbeat's age comes from a contender on this
 * machine. Without one, and with `watch`, this waits up to two intervals to see a beat for itself. */
json_t *standing_take(const struct contender *contender, bool watch, struct error *err);

#endif
