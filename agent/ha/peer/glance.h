/* The peer as a report reaches it. */
#pragma once

#include "ha/peer/client.h"

/* As peer_open, but it does not wait for a peer that Corosync has given up. That one is still tried for a
 * moment, since its machine may be up without the cluster. */
struct link *peer_open_for_report(const struct group *group, int wait_ms, struct error *err);
