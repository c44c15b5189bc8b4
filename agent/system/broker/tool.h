/* Running one of a profile's tools, or any other program, as the broker's user. */
#pragma once

#include "system/broker/command_line.h"
#include "system/broker/launch.h"

/* Finds the program of argv, and puts what the profile gives it before the other words. tls: the broker wants
 * it. */
bool tool_command(const struct launch *launch, bool tls, char *const *argv, struct command_line *command,
                  struct error *err);

/* Replaces this process by that command, with the broker's environment and what the profile adds for its
 * tools. Returns only on failure. */
bool tool_exec(const struct launch *launch, const struct command_line *command, struct error *err);

/* Both, for a command in the profile. */
bool tool_exec_line(const struct launch *launch, bool tls, const char *line, struct error *err);
