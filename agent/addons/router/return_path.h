/* Brings a broker's replies back through the node whose IPVS chose it.
 *
 * IPVS changes only the destination, so a broker on another machine would answer the client directly, from an
 * address that the client never called. So what leaves for such a broker gets the service's address as its
 * source. Traffic control does that, not a firewall's table, which its owner may flush and a kernel may omit.
 * Replies get the client's address back and enter again through a dummy interface. Only that one forwards, so
 * the node does not become a router for the clients' network. The broker's machine needs nothing. */
#pragma once

#include "addons/router/rules.h"

/* For an IPv4 service that has its address to itself. Both are safe to repeat. */
bool return_path_open(const struct place *service, const char *interface, struct error *err);
bool return_path_close(const struct place *service, const char *interface, struct error *err);
