/* What this node would do with a packet for an address. Asking sends nothing. */
#pragma once

#include "base/ip.h"

/* It would keep it. */
bool route_is_local(const struct in6_addr *ip);

/* It would send it out of the interface with that index, through no router. */
bool route_is_direct(const struct in6_addr *ip, unsigned interface);
