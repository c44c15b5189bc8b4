/* One node's part in changing the pair's links, or a node's name. Every function is safe to repeat. */
#pragma once

#include "base/paths.h"
#include "state/group_file.h"

/* Each exists on a node from the first step of such a change until the last. */
#define RELINK_UNFINISHED STATE_DIR "/unfinished/links"
#define RENAME_UNFINISHED STATE_DIR "/unfinished/node-name"

/* IFACE or ADDRESS@IFACE, as it is on this node. An interface alone keeps the address that a link has there.
 */
bool relink_resolve(const struct group *group, const char *word, struct endpoint *endpoint,
                    struct error *err);

/* That this node reaches the other end's peer service, from its own end. */
bool relink_check(const struct endpoint *own, const struct endpoint *other, struct error *err);

/* Until the change has ended, the nodes may be a step apart. So the peer service admits the other node from
 * each address that it has or is to have. */
bool relink_begin(const struct group *now, const struct group *wanted, struct error *err);
bool relink_admits(const char *address);

/* Stores the group. Corosync applies it at the next reload. */
bool relink_store(const struct group *group, struct error *err);

/* Moves each replica's connection to the stored replication link. `old` is the group that was stored before.
 */
bool relink_replicas(const struct group *old, struct error *err);

/* On the other node, while the renamed one's cluster is stopped. */
bool relink_rename_peer(const char *name, struct error *err);
