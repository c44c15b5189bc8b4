/* What is shown of a queue manager's disaster recovery. ha/dr/rules.h derives it. */
#pragma once

#include <stdint.h>

#include "base/text.h"

enum dr_role {
    DR_ROLE_NONE, /* or not known */
    DR_PRIMARY,
    DR_SECONDARY,
    DR_SUPERSEDED, /* a primary that has learnt of a newer one, and may not serve */
};

enum dr_status {
    DR_UNKNOWN,
    DR_NORMAL,
    DR_SYNCHRONIZING,
    DR_UNAVAILABLE,
    DR_INACTIVE,
    DR_INCONSISTENT,
    DR_PARTITIONED,
};

/* A measure that is not known is -1. */
struct dr_report {
    bool configured; /* without it, the rest is zero */
    enum dr_role role;
    enum dr_status status;
    int64_t point_s; /* the recovery point: a disaster now loses nothing older */
    int64_t target_s;
    int64_t percent, left_bytes; /* of the first copy */
    bool late;                   /* the recovery point is beyond its target */
    bool failing;                /* the last round failed */
    bool unconfirmed;            /* it serves, and the other site has not answered since this node booted */
    struct text problem, fix;    /* "" if all is well */
};
