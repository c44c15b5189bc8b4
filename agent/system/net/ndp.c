#include "system/net/ndp.h"

#include <net/if.h>
#include <netinet/icmp6.h>
#include <string.h>

#include "base/file.h"
#include "base/ip.h"
#include "system/net/interfaces.h"

/* Receivers drop any other, as having crossed a router. */
#define HOP_LIMIT 255

#define ALL_NODES "ff02::1"

/* Those who have an address listen to this group, completed by the address's last bytes. */
#define SOLICITED_NODES "ff02::1:ff00:0"
#define SOLICITED_BYTES 3

/* A solicitation or an advertisement, with the sender's hardware address. The kernel adds the checksum. */
struct message {
    struct icmp6_hdr header;
    struct in6_addr target;
    struct nd_opt_hdr option;
    uint8_t hardware[ETH_ALEN];
};

int ndp_open(void)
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

static void send_to(int fd, const char *interface, struct in6_addr group, struct message *message)
{
    struct sockaddr_in6 to = {
        .sin6_family = AF_INET6, .sin6_addr = group, .sin6_scope_id = if_nametoindex(interface)};
    message->option.nd_opt_len = 1; /* in units of 8 bytes */
    if (interface_hardware_address(interface, message->hardware))
        sendto(fd, message, sizeof *message, MSG_DONTWAIT, (struct sockaddr *)&to, sizeof to);
}

void ndp_announce(const struct endpoint *endpoint)
{
    struct message advertisement = {.header.icmp6_type = ND_NEIGHBOR_ADVERT,
                                    .target = ip_of(endpoint->address),
                                    .option.nd_opt_type = ND_OPT_TARGET_LINKADDR};
    advertisement.header.icmp6_data32[0] = ND_NA_FLAG_OVERRIDE;
    /* From the address itself: the link-local one is unusable for a second after the link comes up. */
    struct sockaddr_in6 from = {.sin6_family = AF_INET6, .sin6_addr = advertisement.target};
    AUTO_CLOSE int fd = ndp_open();
    if (fd >= 0 && bind(fd, (struct sockaddr *)&from, sizeof from) == 0)
        send_to(fd, endpoint->interface, ip_of(ALL_NODES), &advertisement);
}

void ndp_ask(int fd, const struct endpoint *endpoint)
{
    struct message solicitation = {.header.icmp6_type = ND_NEIGHBOR_SOLICIT,
                                   .target = ip_of(endpoint->address),
                                   .option.nd_opt_type = ND_OPT_SOURCE_LINKADDR};
    struct in6_addr group = ip_of(SOLICITED_NODES);
    size_t tail = sizeof group - SOLICITED_BYTES;
    memcpy(group.s6_addr + tail, solicitation.target.s6_addr + tail, SOLICITED_BYTES);
    send_to(fd, endpoint->interface, group, &solicitation);
}

bool ndp_claimed(int fd, const struct endpoint *endpoint)
{
    struct in6_addr wanted = ip_of(endpoint->address);
    struct nd_neighbor_advert packet;
    return recv(fd, &packet, sizeof packet, MSG_DONTWAIT) == sizeof packet &&
           packet.nd_na_type == ND_NEIGHBOR_ADVERT && ip_equal(&packet.nd_na_target, &wanted);
}
