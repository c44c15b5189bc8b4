/* Turning a profile into a running program. */
#pragma once

#include "system/broker/installation.h"

struct launch {
    struct profile profile;
    struct run_settings settings;
    struct installation installation;
    struct values values;
    bool no_dial_out;
};

/* Becomes the broker's user in that directory, with the broker's environment and no other. */
bool launch_become_user(const struct launch *launch, const char *directory, struct error *err);

/* For ${own_host}: what follows the '@' in the variable that the profile's host_in names, or "localhost". */
struct text launch_own_host(const struct launch *launch);

/* That the programs of the profile's initialize and prepare are installed. */
bool launch_check_commands(const struct launch *launch, struct error *err);

/* Becomes the broker's user, makes, repairs and prepares its files as the profile says, and replaces this
 * process by the broker. Returns only on failure. */
bool launch_exec(const struct launch *launch, const char *directory, struct error *err);

/* As launch_exec, for a warm standby, which has no data directory yet. */
bool launch_exec_early(const struct launch *launch, struct error *err);

/* Whether a warm standby may open the store as it is: launch_exec would neither make it nor lack room. */
bool launch_store_ready(const struct launch *launch);

/* Sets a variable of this process for each line of NAME=PATTERN. */
void launch_export(const char *lines, const struct values *values);
