#include "system/net/routes.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include "system/net/netlink.h"

struct route {
    uint8_t type; /* RTN_UNSPEC if there is none */
    unsigned interface;
    bool through_router;
    struct in6_addr router;
};

static int on_route(const struct nlmsghdr *header, void *context)
{
    const struct rtmsg *message = mnl_nlmsg_get_payload(header);
    const uint32_t *interface = netlink_attribute(header, sizeof *message, RTA_OIF, sizeof *interface);
    const void *router = netlink_attribute(header, sizeof *message, RTA_GATEWAY, 0);
    *(struct route *)context =
        (struct route){message->rtm_type, interface != NULL ? *interface : 0, router != NULL,
                       router != NULL ? ip_from_bytes(message->rtm_family, router) : in6addr_any};
    return MNL_CB_OK;
}

static struct route route_to(const struct in6_addr *ip)
{
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, RTM_GETROUTE, NLM_F_ACK);
    struct rtmsg *message = mnl_nlmsg_put_extra_header(header, sizeof *message);
    *message = (struct rtmsg){.rtm_family = ip_family(ip), .rtm_dst_len = ip_bits(ip)};
    mnl_attr_put(header, RTA_DST, ip_size(ip), ip_bytes(ip));
    struct route route = {.type = RTN_UNSPEC};
    netlink_ask(NETLINK_ROUTE, header, on_route, &route);
    return route;
}

bool route_is_local(const struct in6_addr *ip)
{
    return route_to(ip).type == RTN_LOCAL;
}

bool route_is_direct(const struct in6_addr *ip, unsigned interface)
{
    struct route route = route_to(ip);
    return route.type == RTN_UNICAST && route.interface == interface && !route.through_router;
}

bool route_next_hop(const struct in6_addr *ip, struct endpoint *hop)
{
    struct route route = route_to(ip);
    *hop = (struct endpoint){0};
    TEXT_COPY(hop->address, ip_text(route.through_router ? &route.router : ip).s);
    return route.type == RTN_UNICAST && if_indextoname(route.interface, hop->interface) != NULL;
}
