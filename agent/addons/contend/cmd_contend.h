/* The commands for a queue manager in a shared directory. */
#pragma once

#include "addons/contend/contender.h"
#include "programs/cli/command.h"

operation_fn op_contend, op_contend_enable, op_contend_disable;
operation_fn op_contend_status, op_contend_check, op_contend_uri, op_contend_events, op_contend_password;
operation_fn op_contend_handover, op_contend_address, op_contend_dns, op_contend_config, op_contend_apply;

/* Runs an operation in a process of its own, which is given up after that time and CONTEND_TIMEOUT_MS: a
 * directory that hangs lets no call return. */
#define CONTEND_TIMEOUT_MS 15000
bool contend_bounded(operation_fn *operation, const struct options *options, int work_ms, struct error *err);

/* The queue manager that --dir holds, under the name that --node gives. Sets the tenancy. */
bool contend_open(const struct options *options, struct contender *contender, struct error *err);

/* clang-format off */
#define P_DIRECTORY {OPT_DIRECTORY, "--dir", "DIR", true, "the shared directory"}
#define P_CONTENDER {OPT_NODE, "--node", "NAME", false, "this contender's name (the host name)"}
#define P_CONTEND \
    P_QM, P_DIRECTORY, P_CONTENDER, \
    {OPT_BROKER, "--broker", "PROFILE", false, "the broker's profile (as recorded, or valkey)"}, \
    {OPT_PORT, "-p", "PORT", false, "the clients' port (as recorded, or the broker's usual one)"}, \
    {OPT_PORT, "--port", "PORT", false, "the same"}, \
    {OPT_HEARTBEAT, "--heartbeat", "SECONDS", false, "the interval between heartbeats (1)"}, \
    {OPT_DEADLINE, "--deadline", "SECONDS", false, "how long a primary may go without one (10)"}, \
    {OPT_HOME, "--home", "DIRECTORY", false, "first contender: where the broker is installed"}, \
    {OPT_USER, "--user", "USER", false, "first contender: who runs the broker"}, \
    {OPT_MEMORY, "--memory", "SIZE", false, "first contender: the broker's memory"}, \
    {OPT_ENVIRONMENT, "--env", "NAME=VALUE", false, "first contender: a variable for the broker that is no secret"}, \
    {OPT_ENVIRONMENT_FILE, "--env-file", "FILE", false, "first contender: lines of NAME=VALUE; - is standard input"}, \
    {OPT_ADOPT, "--adopt", "DIRECTORY", false, "first contender: begin with a copy of a stopped broker's data"}
/* clang-format on */
