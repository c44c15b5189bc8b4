#include "system/net/address.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "base/clock.h"
#include "system/net/netlink.h"
#include "system/net/routes.h"

#define ROUTE_WAIT_MS 100
#define FOR_EVER UINT32_MAX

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
