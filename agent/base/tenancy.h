/* A process that works on a queue manager in a shared directory says so once. That directory then stands for
 * the volume, and another for RUN_DIR. Every other process has no tenancy, and the fixed paths. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct tenancy {
    struct text directory;
    struct text runtime;
    struct text deadman; /* what a broker must be tied to; see system/broker/deadman.h */

    /* Only in the processes of a primary: where its data is, and whether no successor has begun to take it.
     */
    struct text data;
    bool (*confirm)(struct error *err);
};

void tenancy_set(const struct tenancy *chosen);

/* NULL if there is none. */
const struct tenancy *tenancy(void);

const char *tenancy_runtime(void);
