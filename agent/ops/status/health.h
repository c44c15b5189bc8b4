/* The pair at a glance: mqhad's status, joined with this node's brokers and judged. The web service and
 * 'status --watch' both show it, and docs/web.md lists its fields. It needs no root and touches no volume. */
#ifndef MQHA_OPS_STATUS_HEALTH_H
#define MQHA_OPS_STATUS_HEALTH_H

#include "base/json.h"
#include "ha/service/pid_files.h"

/* From the best to the worst. */
enum level {
    LEVEL_OK,
    LEVEL_UNKNOWN,
    LEVEL_WARNING,
    LEVEL_ERROR,
};

/* Of anything in a glance that has a "level". */
enum level health_level(const json_t *object);

/* status is NULL if mqhad does not answer. */
json_t *health_take(json_t *status);

/* The steps of that, which read nothing. */

struct glance_broker {
    enum service_state state;
    bool muted;
};

json_t *health_begin(json_t *status, bool paired);
void health_add(json_t *glance, json_t *status, const struct qm *qm, struct glance_broker broker);
void health_finish(json_t *glance);

#endif
