/* What can be polled, as the JSON that the schema's members name. The rows come from the node's own files and
 * the states from mqhad, so without mqhad each row stays and its states are unknown. */
#ifndef MQHA_ADDONS_SNMP_VIEW_H
#define MQHA_ADDONS_SNMP_VIEW_H

#include "base/json.h"
#include "core/group.h"
#include "state/control/lookout.h"
#include "state/definitions.h"

struct view_sources {
    const char *host;
    const struct group *group; /* NULL outside a group */
    const char *witness;       /* its name, or NULL */
    const struct definitions *definitions;
    json_t *status; /* mqhad's, or NULL */
};

json_t *view_build(const struct view_sources *sources);

/* Of this machine, now. */
json_t *view_gather(struct lookout *lookout);

struct text view_host(void);

#endif
