/* The way from one set of heartbeat links to another, while the pair serves. No I/O.
 *
 * Corosync numbers its links. It cannot change a link's addresses, but it can add a link, and remove one
 * while another works. So each step adds or removes one, and two nodes that are a step apart still share a
 * link. The first link is number 0 again at the end. */
#pragma once

#include "core/group.h"

enum link_step {
    LINKS_DONE,
    LINKS_ADDED,
    LINKS_REMOVED,
    LINKS_STUCK, /* the link that would be left does not work */
};

/* Takes one step from `group` towards the heartbeats of `wanted`. up: which of the group's heartbeats work.
 * *changed is the position of the link that was added, or that the removed one had. */
enum link_step link_plan_step(struct group *group, const struct group *wanted, const bool up[HEARTBEAT_MAX],
                              int *changed);

bool link_plan_same(const struct endpoint *one, const struct endpoint *other);
