/* This node's interfaces and their addresses. */
#pragma once

#include <net/ethernet.h>

#include "core/group.h"

bool interface_exists(const char *name);

/* False also if it is down or missing. */
bool interface_has_carrier(const char *name);

bool interface_hardware_address(const char *name, uint8_t address[ETH_ALEN]);

/* The interface with its first IPv4 address. */
bool interface_endpoint(const char *name, struct endpoint *endpoint, struct error *err);

/* Its first address that is not a floating one: IPv4 if it has one, otherwise global IPv6. A /32 that never
 * expires counts as floating, as does any deprecated address. */
bool interface_own_address(const char *name, char address[INET6_ADDRSTRLEN], struct error *err);

/* The interface and address from which this node would reach an IPv4 `destination`. Sends nothing. */
bool interface_towards(const char *destination, struct endpoint *endpoint, struct error *err);

/* interface may be NULL, for any. */
bool interface_has_address(const char *interface, const char *address);

/* Those of every interface, floating ones too. */
void interface_each_address(void (*visit)(void *context, const struct in6_addr *ip), void *context);

/* That the address is one for a host in a subnet of the interface. */
bool interface_check_subnet(const struct endpoint *endpoint, struct error *err);
