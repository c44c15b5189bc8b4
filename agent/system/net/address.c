#include "system/net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/net/interfaces.h"
#include "system/net/netlink.h"
#include "system/net/routes.h"

#define PROBES 3
#define PROBE_WAIT_MS 150
#define ROUTE_WAIT_MS 100
#define FOR_EVER UINT32_MAX

/* Neighbour discovery (RFC 4861) drops a packet with any other limit, since it has crossed a router. */
#define HOP_LIMIT 255

#define ALL_NODES "ff02::1"

/* Those who have an address listen to this group, completed by the address's last bytes. */
#define SOLICITED_NODES "ff02::1:ff00:0"
#define SOLICITED_BYTES 3

/* A solicitation or an advertisement, with the sender's hardware address. The kernel adds the checksum. */
struct ndp_message {
    struct icmp6_hdr header;
    struct in6_addr target;
    struct nd_opt_hdr option;
    uint8_t hardware[ETH_ALEN];
};

static bool is_ipv6(const struct endpoint *endpoint)
{
    struct in6_addr ip = ip_of(endpoint->address);
    return ip_family(&ip) == AF_INET6;
}

/* Leaves the cause in errno. */
static bool change(const struct endpoint *endpoint, uint16_t type, uint16_t flags, uint32_t life_s)
{
    unsigned index = if_nametoindex(endpoint->interface);
    if (index == 0)
        return false;
    struct in6_addr ip = ip_of(endpoint->address);
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, type, NLM_F_ACK | flags);
    struct ifaddrmsg *message = mnl_nlmsg_put_extra_header(header, sizeof *message);
    *message =
        (struct ifaddrmsg){.ifa_family = ip_family(&ip), .ifa_prefixlen = ip_bits(&ip), .ifa_index = index};
    mnl_attr_put(header, IFA_LOCAL, ip_size(&ip), ip_bytes(&ip));
    mnl_attr_put(header, IFA_ADDRESS, ip_size(&ip), ip_bytes(&ip));
    if (type == RTM_NEWADDR && (is_ipv6(endpoint) || life_s != FOR_EVER)) {
        const struct ifa_cacheinfo deprecated = {.ifa_prefered = 0, .ifa_valid = life_s};
        mnl_attr_put(header, IFA_CACHEINFO, sizeof deprecated, &deprecated);
    }
    if (type == RTM_NEWADDR && is_ipv6(endpoint))
        mnl_attr_put_u32(header, IFA_FLAGS, IFA_F_NODAD | IFA_F_NOPREFIXROUTE);
    return netlink_ask(NETLINK_ROUTE, header, NULL, NULL);
}

/* Whether errno says that the kernel, or this interface, has no IPv6. */
static bool ipv6_is_off(const struct endpoint *endpoint)
{
    return (errno == EOPNOTSUPP || errno == EAFNOSUPPORT || errno == EACCES || errno == ENXIO) &&
           is_ipv6(endpoint);
}

/* The kernel finishes an IPv6 address in the background. Until then it drops what an announcement brings. */
static void await_delivery(const struct endpoint *endpoint)
{
    struct in6_addr ip = ip_of(endpoint->address);
    int64_t deadline = clock_now() + ROUTE_WAIT_MS;
    while (is_ipv6(endpoint) && !route_is_local(&ip) && clock_retry(deadline, 1))
        continue;
}

bool address_add(const struct endpoint *endpoint, struct error *err)
{
    if (change(endpoint, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL, FOR_EVER)) {
        await_delivery(endpoint);
        return true;
    }
    if (ipv6_is_off(endpoint))
        return FAIL(err, FAULT_FAILED, "cannot add %s: IPv6 is off on %s; turn it on, or remove the address",
                    endpoint->address, endpoint->interface);
    return errno == EEXIST || FAIL_ERRNO(err, "cannot add %s to %s", endpoint->address, endpoint->interface);
}

bool address_expire(const struct endpoint *endpoint, int seconds)
{
    return change(endpoint, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, (uint32_t)seconds);
}

bool address_remove(const struct endpoint *endpoint, struct error *err)
{
    return change(endpoint, RTM_DELADDR, 0, FOR_EVER) || errno == EADDRNOTAVAIL || errno == ENODEV ||
           ipv6_is_off(endpoint) ||
           FAIL_ERRNO(err, "cannot remove %s from %s", endpoint->address, endpoint->interface);
}

static void send_arp(int fd, const struct endpoint *endpoint, uint16_t operation, in_addr_t sender)
{
    struct ether_arp packet = {
        .ea_hdr = {htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETH_ALEN, 4, htons(operation)}};
    if (!interface_hardware_address(endpoint->interface, packet.arp_sha))
        return;
    in_addr_t target = inet_addr(endpoint->address);
    memcpy(packet.arp_spa, &sender, sizeof sender);
    memcpy(packet.arp_tpa, &target, sizeof target);
    if (operation == ARPOP_REPLY)
        memcpy(packet.arp_tha, packet.arp_sha, ETH_ALEN);
    struct sockaddr_ll everyone = {.sll_family = AF_PACKET,
                                   .sll_protocol = htons(ETH_P_ARP),
                                   .sll_ifindex = (int)if_nametoindex(endpoint->interface),
                                   .sll_halen = ETH_ALEN,
                                   .sll_addr = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
    sendto(fd, &packet, sizeof packet, MSG_DONTWAIT, (struct sockaddr *)&everyone, sizeof everyone);
}

static void arp_announce(const struct endpoint *endpoint)
{
    /* Some equipment heeds only requests, some only replies. */
    AUTO_CLOSE int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    send_arp(fd, endpoint, ARPOP_REQUEST, inet_addr(endpoint->address));
    send_arp(fd, endpoint, ARPOP_REPLY, inet_addr(endpoint->address));
}

static int arp_open(void)
{
    return socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(ETH_P_ARP));
}

static void arp_ask(int fd, const struct endpoint *endpoint)
{
    send_arp(fd, endpoint, ARPOP_REQUEST, INADDR_ANY);
}

/* Reads one packet, as ndp_claimed does. True if its sender has the address. */
static bool arp_claimed(int fd, const struct endpoint *endpoint)
{
    in_addr_t wanted = inet_addr(endpoint->address);
    struct ether_arp packet;
    return recv(fd, &packet, sizeof packet, MSG_DONTWAIT) == sizeof packet &&
           memcmp(packet.arp_spa, &wanted, sizeof wanted) == 0;
}

static int ndp_open(void)
{
    const int hops = HOP_LIMIT;
    const int loop = 0;
    struct icmp6_filter filter;
    ICMP6_FILTER_SETBLOCKALL(&filter);
    ICMP6_FILTER_SETPASS(ND_NEIGHBOR_ADVERT, &filter);
    int fd = socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMPV6);
    if (fd >= 0 && (setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, &hops, sizeof hops) != 0 ||
                    setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, &loop, sizeof loop) != 0 ||
                    setsockopt(fd, IPPROTO_ICMPV6, ICMP6_FILTER, &filter, sizeof filter) != 0))
        file_close(&fd);
    return fd;
}

static void send_ndp(int fd, const char *interface, struct in6_addr group, struct ndp_message *message)
{
    struct sockaddr_in6 to = {
        .sin6_family = AF_INET6, .sin6_addr = group, .sin6_scope_id = if_nametoindex(interface)};
    message->option.nd_opt_len = 1; /* in units of 8 bytes */
    if (interface_hardware_address(interface, message->hardware))
        sendto(fd, message, sizeof *message, MSG_DONTWAIT, (struct sockaddr *)&to, sizeof to);
}

/* Sends nothing unless this node has the address. */
static void ndp_announce(const struct endpoint *endpoint)
{
    struct ndp_message advertisement = {.header.icmp6_type = ND_NEIGHBOR_ADVERT,
                                        .target = ip_of(endpoint->address),
                                        .option.nd_opt_type = ND_OPT_TARGET_LINKADDR};
    advertisement.header.icmp6_data32[0] = ND_NA_FLAG_OVERRIDE;
    /* From the address itself: the link-local one is unusable for a second after the link comes up. */
    struct sockaddr_in6 from = {.sin6_family = AF_INET6, .sin6_addr = advertisement.target};
    AUTO_CLOSE int fd = ndp_open();
    if (fd >= 0 && bind(fd, (struct sockaddr *)&from, sizeof from) == 0)
        send_ndp(fd, endpoint->interface, ip_of(ALL_NODES), &advertisement);
}

static void ndp_ask(int fd, const struct endpoint *endpoint)
{
    struct ndp_message solicitation = {.header.icmp6_type = ND_NEIGHBOR_SOLICIT,
                                       .target = ip_of(endpoint->address),
                                       .option.nd_opt_type = ND_OPT_SOURCE_LINKADDR};
    struct in6_addr group = ip_of(SOLICITED_NODES);
    size_t tail = sizeof group - SOLICITED_BYTES;
    memcpy(group.s6_addr + tail, solicitation.target.s6_addr + tail, SOLICITED_BYTES);
    send_ndp(fd, endpoint->interface, group, &solicitation);
}

static bool ndp_claimed(int fd, const struct endpoint *endpoint)
{
    struct in6_addr wanted = ip_of(endpoint->address);
    struct nd_neighbor_advert packet;
    return recv(fd, &packet, sizeof packet, MSG_DONTWAIT) == sizeof packet &&
           packet.nd_na_type == ND_NEIGHBOR_ADVERT && ip_equal(&packet.nd_na_target, &wanted);
}

void address_announce(const struct endpoint *endpoint)
{
    (is_ipv6(endpoint) ? ndp_announce : arp_announce)(endpoint);
}

bool address_taken(const struct endpoint *endpoint)
{
    bool ipv6 = is_ipv6(endpoint);
    AUTO_CLOSE int fd = ipv6 ? ndp_open() : arp_open();
    for (int probe = 0; fd >= 0 && probe < PROBES; probe++) {
        (ipv6 ? ndp_ask : arp_ask)(fd, endpoint);
        int64_t deadline = clock_now() + PROBE_WAIT_MS;
        struct pollfd reply = {.fd = fd, .events = POLLIN};
        while (clock_left(deadline) > 0 && poll(&reply, 1, clock_left(deadline)) == 1)
            if ((ipv6 ? ndp_claimed : arp_claimed)(fd, endpoint))
                return true;
    }
    return false;
}
