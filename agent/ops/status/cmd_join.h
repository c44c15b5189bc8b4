/* All that the status commands show: mqhad's report, joined with what only this node can see. */
#ifndef MQHA_OPS_STATUS_CMD_JOIN_H
#define MQHA_OPS_STATUS_CMD_JOIN_H

#include "base/json.h"

/* An array with an object for each queue manager, or only for the one named. measure: also sample the
 * broker's use of the machine and the speed of a synchronization, which takes a moment. */
json_t *overview_gather(const char *only, bool measure, struct error *err);

#endif
