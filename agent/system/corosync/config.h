/* corosync.conf for a group. */
#pragma once

#include "core/group.h"

#define COROSYNC_CONFIG_FILE "/etc/corosync/corosync.conf"
#define COROSYNC_KEY_FILE "/etc/corosync/authkey"
#define COROSYNC_KEY_BYTES 256

/* The same text on both nodes, for the caller to free. with_peer false leaves the peer out, which is the step
 * between a dead node and its replacement: Corosync cannot change a node's address in one reload. */
char *corosync_config_text(const struct group *group, bool with_peer);

/* True for the one-node example on loopback that Debian's package installs and starts. */
bool corosync_config_is_example(const char *text);
