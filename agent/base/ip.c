#include "base/ip.h"

#include <arpa/inet.h>
#include <string.h>

#define V4_OFFSET (sizeof(struct in6_addr) - sizeof(struct in_addr))

bool ip_parse(const char *text, struct in6_addr *ip)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, text, &v4) == 1) {
        *ip = ip_from_bytes(AF_INET, &v4);
        return true;
    }
    if (!text_starts(text, "[") || !text_ends(text, "]"))
        return inet_pton(AF_INET6, text, ip) == 1;
    char bare[INET6_ADDRSTRLEN];
    return TEXT_FORMAT(bare, "%.*s", (int)strlen(text) - 2, text + 1) && inet_pton(AF_INET6, bare, ip) == 1;
}

struct text ip_text(const struct in6_addr *ip)
{
    struct text text;
    inet_ntop(ip_family(ip), ip_bytes(ip), text.s, sizeof text.s);
    return text;
}

struct in6_addr ip_of(const char *text)
{
    struct in6_addr ip;
    return ip_parse(text, &ip) ? ip : in6addr_any;
}

struct in6_addr ip_from_bytes(int family, const void *bytes)
{
    struct in6_addr ip = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    size_t offset = family == AF_INET ? V4_OFFSET : 0;
    memcpy(ip.s6_addr + offset, bytes, sizeof ip - offset);
    return ip;
}

int ip_family(const struct in6_addr *ip)
{
    return IN6_IS_ADDR_V4MAPPED(ip) ? AF_INET : AF_INET6;
}

const uint8_t *ip_bytes(const struct in6_addr *ip)
{
    return ip->s6_addr + sizeof *ip - ip_size(ip);
}

size_t ip_size(const struct in6_addr *ip)
{
    return ip_family(ip) == AF_INET ? sizeof(struct in_addr) : sizeof *ip;
}

int ip_bits(const struct in6_addr *ip)
{
    return 8 * (int)ip_size(ip);
}

union ip_socket_address ip_socket_address(const struct in6_addr *ip, int port)
{
    /* The family and the port lie at the same place in both. */
    union ip_socket_address address = {
        .v6 = {.sin6_family = ip_family(ip), .sin6_port = htons((uint16_t)port)}};
    void *place = ip_family(ip) == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr;
    memcpy(place, ip_bytes(ip), ip_size(ip));
    return address;
}

bool ip_equal(const struct in6_addr *a, const struct in6_addr *b)
{
    return IN6_ARE_ADDR_EQUAL(a, b);
}

static int bit_of(const struct in6_addr *ip, int position)
{
    return ip_bytes(ip)[position / 8] >> (7 - position % 8) & 1;
}

bool ip_in_subnet(const struct in6_addr *ip, const struct in6_addr *subnet, int prefix)
{
    bool same = ip_family(ip) == ip_family(subnet);
    for (int position = 0; same && position < prefix && position < ip_bits(ip); position++)
        same = bit_of(ip, position) == bit_of(subnet, position);
    return same;
}

bool ip_is_host(const struct in6_addr *ip, int prefix)
{
    int ones = 0;
    for (int position = prefix; position < ip_bits(ip); position++)
        ones += bit_of(ip, position);
    return ones > 0 && (ip_family(ip) == AF_INET6 || ones < ip_bits(ip) - prefix);
}

bool ip_is_any(const struct in6_addr *ip)
{
    return memcmp(ip_bytes(ip), &in6addr_any, ip_size(ip)) == 0;
}

char *ip_split_port(char *text)
{
    char *colon = strrchr(text, ':');
    if (colon == NULL || (colon != strchr(text, ':') && memchr(text, ']', (size_t)(colon - text)) == NULL))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

bool ip_parse_with_port(const char *text, int usual, struct in6_addr *ip, int *port)
{
    struct text host;
    if (!TEXT_COPY(host.s, text))
        return false;
    char *given = ip_split_port(host.s);
    int64_t number = usual;
    if (given != NULL && !text_to_int(text_trim(given), 1, UINT16_MAX, &number))
        return false;
    *port = (int)number;
    return number != 0 && ip_parse(text_trim(host.s), ip);
}

struct text ip_text_with_port(const struct in6_addr *ip, int port)
{
    return text_of(ip_family(ip) == AF_INET6 ? "[%s]:%d" : "%s:%d", ip_text(ip).s, port);
}
