/* Reports for users who are not root. mqha-reports.socket admits the members of a group, and starts a process
 * as root for each connection. That runs the user's command with PROXY_VARIABLE set, under which mqha and
 * mqcli refuse all but the reports that need root and show no secret, and sends back what it prints. */
#pragma once

#include "base/error.h"

#define PROXY_SOCKET "/run/mqha-reports.socket"
#define PROXY_VARIABLE "MQHA_ONLY_REPORTS"

/* Whether this process runs for such a user. */
bool proxy_is_serving(void);

/* -1 if this user may not connect, or there is no such service. */
int proxy_connect(void);

/* Has the service run `program COMMAND ARGUMENT...`, and prints its output. Gives its exit code, or -1. */
int proxy_ask(int socket, const char *program, const char *command, int argc, char *const *argv,
              struct error *err);

/* Serves one connection, with the programs in that directory. */
bool proxy_serve(int socket, const char *directory, struct error *err);
