/* All that it takes to run a queue manager's broker or talk to it. */
#ifndef MQHA_NODE_PLAN_H
#define MQHA_NODE_PLAN_H

#include "broker/launch.h"
#include "core/qm.h"

/* values points into the same struct. */
struct plan {
    const struct qm *qm;
    struct profile profile;
    struct installation installation;
    struct text volume, data, config, port, password;
    struct profile_values values;
};

/* Enough to talk to it. */
bool plan_load(const struct qm *qm, struct plan *plan, struct error *err);

/* Enough to run it: also checks the volume and the port, and writes the broker's configuration. */
bool plan_prepare(const struct qm *qm, bool isolated, struct plan *plan, struct error *err);

/* Whether the broker says that it is ready. hastily: a reply that comes in parts may be missed. */
bool plan_answers(const struct plan *plan, bool hastily);

#endif
