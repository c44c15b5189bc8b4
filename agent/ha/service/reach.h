/* Whether a broker answers the way that clients come. */
#pragma once

#include "ha/service/launch_plan.h"

enum reach_result {
    REACHED,
    REACH_TURNED_AWAY, /* at once, at every address */
    REACH_TIMED_OUT,
};

/* It tries the floating addresses that are up or, without one, the machine's own addresses. One answer is
 * enough. Loopback counts only on a machine that has no other address. */
enum reach_result reach_broker(struct plan *plan);

/* For a broker that answers on loopback with a new configuration. */
bool reach_check(struct plan *plan, struct error *err);
