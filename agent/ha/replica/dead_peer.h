/* Giving up a dead peer's replication as soon as Corosync would, which is sooner than DRBD's ping does. */
#pragma once

#include "ha/replica/context.h"

/* For when the heartbeats cease. Lost heartbeats alone never end a connection: the peer must also
 * be silent to fresh requests on every link, and nothing may have arrived on that very connection for longer
 * than DRBD's ping interval or, with an eager timing, for as long as the witness has not heard it either.
 * What follows is as after any lost link, so the hook still decides. */
bool dead_peer_disconnect(struct error *err);

/* Whether the kernel may still have a connection of this replica. It asks DRBD nothing. */
bool dead_peer_connected(const struct context *context);

/* Before a promotion: lets one that is under way get to this queue manager, or the news of the peer's
 * demotion arrive. DRBD, asked to promote beside a peer that it takes for primary, would wait a whole ping
 * timeout. */
void dead_peer_await(const struct qm *qm);
