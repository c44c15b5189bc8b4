#include "system/net/arp.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/if_ether.h>
#include <netpacket/packet.h>
#include <string.h>

#include "base/file.h"
#include "system/net/interfaces.h"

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

void arp_announce(const struct endpoint *endpoint)
{
    /* Some equipment heeds only requests, some only replies. */
    AUTO_CLOSE int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    send_arp(fd, endpoint, ARPOP_REQUEST, inet_addr(endpoint->address));
    send_arp(fd, endpoint, ARPOP_REPLY, inet_addr(endpoint->address));
}

int arp_open(void)
{
    return socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(ETH_P_ARP));
}

void arp_ask(int fd, const struct endpoint *endpoint)
{
    send_arp(fd, endpoint, ARPOP_REQUEST, INADDR_ANY);
}

bool arp_claimed(int fd, const struct endpoint *endpoint)
{
    in_addr_t wanted = inet_addr(endpoint->address);
    struct ether_arp packet;
    return recv(fd, &packet, sizeof packet, MSG_DONTWAIT) == sizeof packet &&
           memcmp(packet.arp_spa, &wanted, sizeof wanted) == 0;
}
