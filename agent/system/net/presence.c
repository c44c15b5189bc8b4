#include "system/net/presence.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/net/interfaces.h"

#define TAKEN_WAIT_MS 450
#define SLICE_MS 50
#define ASK_AGAIN_SLICES 3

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

/* What one packet says. The address is "" if it says nothing. */
struct heard {
    struct endpoint sender;
    bool reply; /* to this node, so the link works in both directions */
};

static struct heard heard_from(int family, const void *address, unsigned interface, bool reply)
{
    struct heard heard = {.reply = reply};
    struct in6_addr ip = ip_from_bytes(family, address);
    TEXT_COPY(heard.sender.address, ip_text(&ip).s);
    if_indextoname(interface, heard.sender.interface);
    return heard;
}

static struct heard arp_read(int fd)
{
    struct ether_arp packet;
    struct sockaddr_ll from = {0};
    socklen_t size = sizeof from;
    if (recvfrom(fd, &packet, sizeof packet, MSG_DONTWAIT, (struct sockaddr *)&from, &size) != sizeof packet)
        return (struct heard){0};
    return heard_from(AF_INET, packet.arp_spa, (unsigned)from.sll_ifindex,
                      packet.arp_op == htons(ARPOP_REPLY) && from.sll_pkttype == PACKET_HOST);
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

static struct heard ndp_read(int fd)
{
    struct nd_neighbor_advert packet;
    struct sockaddr_in6 from = {0};
    socklen_t size = sizeof from;
    if (recvfrom(fd, &packet, sizeof packet, MSG_DONTWAIT, (struct sockaddr *)&from, &size) != sizeof packet)
        return (struct heard){0};
    return heard_from(AF_INET6, &packet.nd_na_target, from.sin6_scope_id,
                      (packet.nd_na_flags_reserved & ND_NA_FLAG_SOLICITED) != 0);
}

void presence_announce(const struct endpoint *endpoint)
{
    (is_ipv6(endpoint) ? ndp_announce : arp_announce)(endpoint);
}

struct search {
    struct presence_sockets *sockets;
    const struct endpoint *machines;
    int count;
    bool probing; /* for a duplicate address (RFC 5227): it asks from no address, and any packet counts */
};

static void ask(const struct search *search, const struct endpoint *machine)
{
    struct endpoint own;
    bool ipv6 = is_ipv6(machine);
    int *fd = ipv6 ? &search->sockets->ndp : &search->sockets->arp;
    if (*fd < 0)
        *fd = ipv6 ? ndp_open() : arp_open();
    if (ipv6)
        ndp_ask(*fd, machine);
    else if (!search->probing && interface_endpoint(machine->interface, &own, NULL))
        send_arp(*fd, machine, ARPOP_REQUEST, inet_addr(own.address));
    else
        send_arp(*fd, machine, ARPOP_REQUEST, INADDR_ANY);
}

/* An advertisement from a global address does not say on which interface it came. */
static int find(const struct search *search, const struct heard *heard)
{
    for (int i = 0; i < search->count && (heard->reply || search->probing); i++)
        if (text_is(heard->sender.address, search->machines[i].address) &&
            (search->probing || heard->sender.interface[0] == '\0' ||
             text_is(heard->sender.interface, search->machines[i].interface)))
            return i;
    return -1;
}

static int listen_for(const struct search *search, int wait_ms)
{
    struct pollfd sources[] = {{search->sockets->arp, POLLIN, 0}, {search->sockets->ndp, POLLIN, 0}};
    int64_t deadline = clock_now() + wait_ms;
    int found = -1;
    while (found < 0 && clock_left(deadline) > 0 && poll(sources, COUNT(sources), clock_left(deadline)) > 0) {
        struct heard heard = sources[0].revents != 0 ? arp_read(sources[0].fd) : ndp_read(sources[1].fd);
        found = find(search, &heard);
    }
    return found;
}

static int run(const struct search *search, int wait_ms)
{
    int found = -1;
    for (int slice = 0; found < 0 && slice < wait_ms / SLICE_MS; slice++) {
        int asked = slice == 0 ? 1 : slice % ASK_AGAIN_SLICES == 1 ? search->count : 0;
        for (int i = 0; i < asked && i < search->count; i++)
            ask(search, &search->machines[i]);
        found = listen_for(search, SLICE_MS);
    }
    return found;
}

bool presence_taken(const struct endpoint *endpoint)
{
    struct presence_sockets sockets = {-1, -1};
    bool taken = run(&(struct search){&sockets, endpoint, 1, true}, TAKEN_WAIT_MS) >= 0;
    file_close(&sockets.arp);
    file_close(&sockets.ndp);
    return taken;
}

int presence_ask(struct presence_sockets *sockets, const struct endpoint *machines, int count, int wait_ms)
{
    char old;
    while (recv(sockets->arp, &old, 1, MSG_DONTWAIT) >= 0 || recv(sockets->ndp, &old, 1, MSG_DONTWAIT) >= 0)
        continue;
    return run(&(struct search){sockets, machines, count, false}, wait_ms);
}
