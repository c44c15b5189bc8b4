/* Corosync's view of the peer and of each heartbeat link. */
#pragma once

#include "core/facts.h"

struct membership_watch;

/* NULL while Corosync is not running. */
struct membership_watch *membership_open(const struct group *group);
void membership_close(struct membership_watch *watch);

/* Readable when the members change. Links have no event, so membership_read must also be polled. */
int membership_fd(const struct membership_watch *watch);

/* False once the connection is lost. A link that went down and came back since the last call reads as down
 * once, so that no flap is missed. */
bool membership_read(struct membership_watch *watch, struct membership *membership);
