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

/* Cuts the zeros off the end of each file that matches. A power cut can leave them where a write was never
 * synced, and so never acknowledged. */
bool launch_trim_zeros(const char *files, struct error *err);

/* As launch_exec, for a warm standby, which has no data directory yet. */
bool launch_exec_early(const struct launch *launch, struct error *err);

/* A program that the broker's user is to run: one of the profile's tools, or any other. */
bool launch_find_tool(const struct launch *launch, const char *name, struct text *program, struct error *err);

/* Replaces this process by such a program, as the broker's user, with the broker's environment and what the
 * profile adds for its tools. tls: the broker wants it. Returns only on failure. */
bool launch_tool(const struct launch *launch, bool tls, char *const *argv, struct error *err);

/* Likewise, for a command in the profile. */
bool launch_tool_line(const struct launch *launch, bool tls, const char *line, struct error *err);
