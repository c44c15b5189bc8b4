/* What can be polled, as the JSON that the schema's members name. The rows come from the node's own files and
 * the states from mqhad, so without mqhad each row stays and its states are unknown. An enumeration is its
 * number or its label in the MIB, in any letter case, and one that is left out reads as unknown. */
#pragma once

#include "core/report.h"
#include "state/definitions.h"

struct view_sources {
    const char *host;
    const struct group *group; /* NULL outside a group */
    const char *witness;       /* its name, or NULL */
    const struct definitions *definitions;
    const struct pair_report *status; /* mqhad's, or NULL */
};

json_t *view_build(const struct view_sources *sources);

/* Of this machine, now. */
json_t *view_gather(void);
