/* The addresses under which this node is published: at most one of each family. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"
#include "base/text.h"

/* "" for none. */
struct host_addresses {
    char ipv4[INET_ADDRSTRLEN];
    char ipv6[INET6_ADDRSTRLEN];
};

typedef bool address_test_fn(const char *address);

/* Of the first that exists of `interfaces`, which commas separate: its first IPv4 address and its lowest
 * global IPv6 one. Floating, link-local, temporary and deprecated ones do not count. Fails if none does. */
bool host_addresses_find(const char *interfaces, address_test_fn *floats, struct host_addresses *found,
                         struct error *err);

/* The IPv6 half of that, from the text of /proc/net/if_inet6. */
void host_addresses_pick_ipv6(const char *table, const char *interface, address_test_fn *floats,
                              struct host_addresses *found);

/* "192.0.2.1 2001:db8::1". */
struct text host_addresses_text(const struct host_addresses *addresses);
