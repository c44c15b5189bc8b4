/* What this node's kernel does with replication. A commit is on disk, and outranks the stage of a trial,
 * which ends by itself after TRIAL_MS or at a reboot. */
#pragma once

#include "core/group.h"
#include "system/net/esp.h"

#define TRIAL_MS 20000

/* Each includes those before it. A connection lives through any one step up or down, as long as both nodes
 * take it before either takes the next. */
enum seal_stage {
    STAGE_CLEAR,   /* the kernel holds nothing of ours */
    STAGE_PROBING, /* it may hold keys, and the probe's ports are encrypted */
    STAGE_SENDING, /* what DRBD sends is encrypted */
    STAGE_SEALED,  /* nothing else is taken, and the guard is up */
};

struct esp_path seal_path(const struct group *group);

/* After an error in reading, it is. */
bool seal_committed(void);

/* Makes the kernel match the commit or the trial. With neither, it does not call the kernel at all. It never
 * waits for keys. stage may be NULL. */
bool seal_enforce(const struct group *group, enum seal_stage *stage, struct error *err);

/* These store the change and enforce it. */
bool seal_try(const struct group *group, enum seal_stage stage, struct error *err);
bool seal_commit(const struct group *group, bool committed, struct error *err);

/* Ends both the commit and the trial. */
bool seal_remove(const struct group *group, struct error *err);
