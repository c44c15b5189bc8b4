/* Turning a profile into a running program. */
#pragma once

#include "system/broker/installation.h"

struct launch {
    struct profile profile;
    struct run_settings settings;
    struct installation installation;
    struct values values;
};

/* Becomes the broker's user, repairs and prepares its files as the profile says, and replaces this process by
 * the broker. Returns only on failure. */
bool launch_exec(const struct launch *launch, const char *directory, struct error *err);

/* Cuts the zeros off the end of each file that matches. A power cut can leave them where a write was never
 * synced, and so never acknowledged. */
bool launch_trim_zeros(const char *files, struct error *err);

/* As launch_exec, for a warm standby, which has no data directory yet. */
bool launch_exec_early(const struct launch *launch, struct error *err);
