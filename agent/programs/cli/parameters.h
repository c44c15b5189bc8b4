/* Parameters that commands of both tables share. */
#pragma once

#include "programs/cli/command.h"

/* clang-format off */
#define P_QM {OPT_QM, NULL, "QM", true, "the queue manager's name"}
#define P_ANY_QM {OPT_QM, NULL, "QM", false, "only this queue manager"}
#define P_JSON {OPT_JSON, "--json", NULL, false, "print JSON"}
#define P_BROKER_TO_RUN \
    {OPT_BROKER, "--broker", "PROFILE", false, "the broker's profile (valkey); 'mqha profiles' lists them"}, \
    {OPT_HOME, "--home", "DIRECTORY", false, "where the broker is installed, if not by the distribution"}, \
    {OPT_USER, "--user", "USER", false, "who runs the broker (its package's user)"}, \
    {OPT_MEMORY, "--memory", "SIZE", false, "the broker's memory, such as 512M or 4G"}, \
    {OPT_ENVIRONMENT, "--env", "NAME=VALUE", false, "a variable for the broker that is no secret"}, \
    {OPT_ENVIRONMENT_FILE, "--env-file", "FILE", false, "lines of NAME=VALUE, secrets too; - is standard input"}, \
    {OPT_NO_WARM_STANDBY, "--no-warm-standby", NULL, false, "keep no broker waiting on the secondary"}
#define P_BROKER P_BROKER_TO_RUN, \
    {OPT_ADOPT, "--adopt", "DIRECTORY", false, "begin with a copy of a stopped broker's data"}
#define P_NO_SNAPSHOT {OPT_NO_SNAPSHOT, "--no-snapshot", NULL, false, "discard the losing copy without keeping it"}
#define P_FORCE {OPT_FORCE, "--force", NULL, false, "start from this copy although the other may be newer"}
#define P_LINKS \
    {OPT_HEARTBEAT, "--heartbeat", "IFACE[,IFACE]", false, "the heartbeat interfaces (eth13,eth17)"}, \
    {OPT_REPLICATION, "--replication", "IFACE", false, "the replication interface (eth21)"}, \
    {OPT_OVERWRITE, "--overwrite", NULL, false, "replace a cluster that is already configured here"}
/* clang-format on */

#define HELP_PEER "the other appliance's primary heartbeat address"
#define HELP_SIZE "gigabytes, or a number with M or G"
#define HELP_PORT "the clients' port (the broker's usual one, or the next that is free)"
#define HELP_ISOLATED "outside HA control, reachable on loopback only"
#define HELP_FORCE_SUSPEND "suspend even if the other appliance cannot take over"
#define HELP_REPLACE "replace a dead appliance with the one that is waiting"
