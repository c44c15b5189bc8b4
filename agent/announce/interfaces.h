/* This node's IPv4 interfaces. */
#ifndef MQHA_ANNOUNCE_INTERFACES_H
#define MQHA_ANNOUNCE_INTERFACES_H

#include "core/group.h"

bool interface_exists(const char *name);

/* False also if it is down or missing. */
bool interface_has_carrier(const char *name);

/* The interface with its first address. */
bool interface_endpoint(const char *name, struct endpoint *endpoint, struct error *err);

/* The interface and address from which this node would reach `destination`. Sends nothing. */
bool interface_towards(const char *destination, struct endpoint *endpoint, struct error *err);

/* interface may be NULL, for any. */
bool interface_has_address(const char *interface, const char *address);

/* That the address is one for a host in a subnet of the interface. */
bool interface_check_subnet(const struct endpoint *endpoint, struct error *err);

#endif
