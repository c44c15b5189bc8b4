/* Addresses of both families in one type: an IPv4 address is held as an IPv4-mapped one. */
#ifndef MQHA_BASE_IP_H
#define MQHA_BASE_IP_H

#include <netinet/in.h>

#include "base/text.h"

/* Dotted IPv4, or IPv6 in any spelling, with or without brackets. */
bool ip_parse(const char *text, struct in6_addr *ip);

/* The one spelling of each address, so that texts can be compared. It fits INET6_ADDRSTRLEN. */
struct text ip_text(const struct in6_addr *ip);

/* For a text that is known to be an address. Any other gives the unspecified one. */
struct in6_addr ip_of(const char *text);

/* From and to what the kernel uses: 4 bytes for AF_INET, and 16 for AF_INET6. */
struct in6_addr ip_from_bytes(int family, const void *bytes);
int ip_family(const struct in6_addr *ip);
const uint8_t *ip_bytes(const struct in6_addr *ip);
size_t ip_size(const struct in6_addr *ip);
int ip_bits(const struct in6_addr *ip);

bool ip_equal(const struct in6_addr *a, const struct in6_addr *b);

/* prefix: as the family counts it, so 24 for an IPv4 /24. */
bool ip_in_subnet(const struct in6_addr *ip, const struct in6_addr *subnet, int prefix);

/* Neither the first address of its subnet, which in IPv6 is the routers', nor IPv4's broadcast address. */
bool ip_is_host(const struct in6_addr *ip, int prefix);

#endif
