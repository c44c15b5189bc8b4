#include "announce/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/if_ether.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"

#define PROBES 3
#define PROBE_WAIT_MS 150

/* Leaves the cause in errno. */
static bool change(const struct endpoint *endpoint, uint16_t type, uint16_t flags)
{
    unsigned index = if_nametoindex(endpoint->interface);
    if (index == 0)
        return false;
    alignas(struct nlmsghdr) char buffer[8192] = {0};
    struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
    header->nlmsg_type = type;
    header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    struct ifaddrmsg *message = mnl_nlmsg_put_extra_header(header, sizeof *message);
    *message = (struct ifaddrmsg){.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = index};
    mnl_attr_put_u32(header, IFA_LOCAL, inet_addr(endpoint->address));
    mnl_attr_put_u32(header, IFA_ADDRESS, inet_addr(endpoint->address));

    struct mnl_socket *kernel = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
    if (kernel == NULL)
        return false;
    ssize_t size = mnl_socket_sendto(kernel, header, header->nlmsg_len);
    if (size > 0)
        size = mnl_socket_recvfrom(kernel, buffer, sizeof buffer);
    bool done = size > 0 && mnl_cb_run(buffer, (size_t)size, 0, 0, NULL, NULL) >= 0;
    int cause = errno;
    mnl_socket_close(kernel);
    errno = cause;
    return done;
}

bool address_add(const struct endpoint *endpoint, struct error *err)
{
    return change(endpoint, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL) || errno == EEXIST ||
           FAIL_ERRNO(err, "cannot add %s to %s", endpoint->address, endpoint->interface);
}

bool address_remove(const struct endpoint *endpoint, struct error *err)
{
    return change(endpoint, RTM_DELADDR, 0) || errno == EADDRNOTAVAIL || errno == ENODEV ||
           FAIL_ERRNO(err, "cannot remove %s from %s", endpoint->address, endpoint->interface);
}

static void send_arp(int fd, const struct endpoint *endpoint, uint16_t operation, in_addr_t sender)
{
    struct ifreq interface = {0};
    TEXT_COPY(interface.ifr_name, endpoint->interface);
    if (ioctl(fd, SIOCGIFHWADDR, &interface) != 0)
        return;
    struct ether_arp packet = {
        .ea_hdr = {htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETH_ALEN, 4, htons(operation)}};
    in_addr_t target = inet_addr(endpoint->address);
    memcpy(packet.arp_sha, interface.ifr_hwaddr.sa_data, ETH_ALEN);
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

void address_announce(const struct endpoint *endpoint)
{
    /* Some equipment heeds only requests, some only replies. */
    AUTO_CLOSE int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    send_arp(fd, endpoint, ARPOP_REQUEST, inet_addr(endpoint->address));
    send_arp(fd, endpoint, ARPOP_REPLY, inet_addr(endpoint->address));
}

bool address_taken(const struct endpoint *endpoint)
{
    AUTO_CLOSE int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(ETH_P_ARP));
    in_addr_t wanted = inet_addr(endpoint->address);
    for (int probe = 0; fd >= 0 && probe < PROBES; probe++) {
        send_arp(fd, endpoint, ARPOP_REQUEST, INADDR_ANY);
        int64_t deadline = clock_now() + PROBE_WAIT_MS;
        struct pollfd reply = {.fd = fd, .events = POLLIN};
        struct ether_arp packet;
        while (clock_left(deadline) > 0 && poll(&reply, 1, clock_left(deadline)) == 1)
            if (recv(fd, &packet, sizeof packet, 0) == sizeof packet &&
                memcmp(packet.arp_spa, &wanted, sizeof wanted) == 0)
                return true;
    }
    return false;
}
