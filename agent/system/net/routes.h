/* What this node would do with a packet for an address. Asking sends nothing. */
#pragma once

#include "core/group.h"

/* It would keep it. */
bool route_is_local(const struct in6_addr *ip);

/* It would send it out of the interface with that index, through no router. */
bool route_is_direct(const struct in6_addr *ip, unsigned interface);

/* The machine that it would hand it to: a router, or the address itself. False if it would not leave. */
bool route_next_hop(const struct in6_addr *ip, struct endpoint *hop);
