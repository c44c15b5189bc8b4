/* Addresses of both families in one type: an IPv4 address is held as an IPv4-mapped one. */
#pragma once

#include <netinet/in.h>

#include "base/text.h"

/* Dotted IPv4, or IPv6 in any spelling, with or without brackets. */
bool ip_parse(const char *text, struct in6_addr *ip);

/* The one spelling of each address, so that texts can be compared. It fits INET6_ADDRSTRLEN. */
struct text ip_text(const struct in6_addr *ip);

/* 192.0.2.1:53 or [2001:db8::1]:53. Without a port it is `usual`, unless that is 0. */
bool ip_parse_with_port(const char *text, int usual, struct in6_addr *ip, int *port);
struct text ip_text_with_port(const struct in6_addr *ip, int port);

/* Cuts ":PORT" off an address or a host's name, and gives PORT, or NULL if there is none. */
char *ip_split_port(char *text);

/* For a text that is known to be an address. Any other gives the unspecified one. */
struct in6_addr ip_of(const char *text);

/* From and to what the kernel uses: 4 bytes for AF_INET, and 16 for AF_INET6. */
struct in6_addr ip_from_bytes(int family, const void *bytes);
int ip_family(const struct in6_addr *ip);
const uint8_t *ip_bytes(const struct in6_addr *ip);
size_t ip_size(const struct in6_addr *ip);
int ip_bits(const struct in6_addr *ip);

/* For bind, connect and sendto, which take the whole union's size for either family. */
union ip_socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};
union ip_socket_address ip_socket_address(const struct in6_addr *ip, int port);

bool ip_equal(const struct in6_addr *a, const struct in6_addr *b);
bool ip_is_any(const struct in6_addr *ip); /* 0.0.0.0 or :: */

/* prefix: as the family counts it, so 24 for an IPv4 /24. */
bool ip_in_subnet(const struct in6_addr *ip, const struct in6_addr *subnet, int prefix);

/* Neither the first address of its subnet, which in IPv6 is the routers', nor IPv4's broadcast address. */
bool ip_is_host(const struct in6_addr *ip, int prefix);
