#include "system/net/interfaces.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "system/net/netlink.h"
#include "system/net/routes.h"

#define ASSIGNMENT_MAX 2048
#define LIST_TRIES 10

struct assignments {
    int count;
    struct assignment {
        struct in6_addr ip;
        unsigned interface;
        uint8_t prefix;
        uint8_t scope;
        uint8_t flags;
    } each[ASSIGNMENT_MAX];
};

static int on_assignment(const struct nlmsghdr *header, void *context)
{
    struct assignments *all = context;
    const struct ifaddrmsg *message = mnl_nlmsg_get_payload(header);
    size_t size = message->ifa_family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    /* Where there are both, the second is the far end of a point-to-point link. */
    const void *bytes = netlink_attribute(header, sizeof *message, IFA_LOCAL, size);
    if (bytes == NULL)
        bytes = netlink_attribute(header, sizeof *message, IFA_ADDRESS, size);
    if (bytes != NULL && all->count < ASSIGNMENT_MAX &&
        (message->ifa_family == AF_INET || message->ifa_family == AF_INET6))
        all->each[all->count++] =
            (struct assignment){ip_from_bytes(message->ifa_family, bytes), message->ifa_index,
                                message->ifa_prefixlen, message->ifa_scope, message->ifa_flags};
    return MNL_CB_OK;
}

/* A change in mid-listing interrupts it. */
static void list_assignments(struct assignments *all)
{
    struct netlink_request request;
    struct nlmsghdr *header = netlink_begin(&request, RTM_GETADDR, NLM_F_DUMP);
    mnl_nlmsg_put_extra_header(header, sizeof(struct ifaddrmsg));
    int tries = 0;
    do
        all->count = 0;
    while (!netlink_ask(NETLINK_ROUTE, header, on_assignment, all) && errno == EINTR && ++tries < LIST_TRIES);
}

static bool is_ipv4(const struct assignment *one)
{
    return ip_family(&one->ip) == AF_INET;
}

/* Not one that address_add made. A /32 from DHCP has a lifetime, and a /128 from DHCP is preferred. Nor is it
 * link-local, a passing privacy address, or a duplicate. */
static bool is_own(const struct assignment *one)
{
    if (is_ipv4(one))
        return one->scope != RT_SCOPE_LINK && (one->prefix < 32 || (one->flags & IFA_F_PERMANENT) == 0);
    return one->scope < RT_SCOPE_LINK &&
           (one->flags & (IFA_F_DEPRECATED | IFA_F_TEMPORARY | IFA_F_DADFAILED)) == 0;
}

static bool is_own_ipv4(const struct assignment *one)
{
    return is_ipv4(one) && is_own(one);
}

static bool is_own_ipv6(const struct assignment *one)
{
    return !is_ipv4(one) && is_own(one);
}

static const struct assignment *first_on(const struct assignments *all, const char *name,
                                         bool (*suits)(const struct assignment *one))
{
    unsigned index = if_nametoindex(name);
    for (int i = 0; i < all->count; i++)
        if (all->each[i].interface == index && suits(&all->each[i]))
            return &all->each[i];
    return NULL;
}

/* The index of an interface that has the address, or 0. NULL stands for any interface. */
static unsigned holder_of(const char *interface, const struct in6_addr *ip)
{
    unsigned index = interface != NULL ? if_nametoindex(interface) : 0;
    struct assignments all;
    list_assignments(&all);
    for (int i = 0; i < all.count; i++)
        if ((interface == NULL || all.each[i].interface == index) && ip_equal(&all.each[i].ip, ip))
            return all.each[i].interface;
    return 0;
}

void interface_each_address(void (*visit)(void *context, const struct in6_addr *ip), void *context)
{
    struct assignments all;
    list_assignments(&all);
    for (int i = 0; i < all.count; i++)
        visit(context, &all.each[i].ip);
}

bool interface_exists(const char *name)
{
    return if_nametoindex(name) != 0;
}

/* Lists the addresses of all interfaces, if the named one exists. */
static bool list_for(const char *name, struct assignments *all, struct error *err)
{
    if (!interface_exists(name))
        return FAIL(err, FAULT_USAGE, "there is no interface %s; 'ip -brief address' lists them",
                    text_printable(name).s);
    list_assignments(all);
    return true;
}

bool interface_endpoint(const char *name, struct endpoint *endpoint, struct error *err)
{
    struct assignments all;
    if (!list_for(name, &all, err))
        return false;
    const struct assignment *first = first_on(&all, name, is_ipv4);
    if (first == NULL)
        return FAIL(err, FAULT_USAGE, "%s has no IPv4 address; give it one", name);
    TEXT_COPY(endpoint->interface, name);
    TEXT_COPY(endpoint->address, ip_text(&first->ip).s);
    return true;
}

bool interface_own_address(const char *name, char address[INET6_ADDRSTRLEN], struct error *err)
{
    struct assignments all;
    if (!list_for(name, &all, err))
        return false;
    const struct assignment *own = first_on(&all, name, is_own_ipv4);
    if (own == NULL)
        own = first_on(&all, name, is_own_ipv6);
    if (own == NULL)
        return FAIL(err, FAULT_USAGE,
                    "%s has no address of its own; give it an IPv4 address in a subnet, or a global IPv6 one",
                    name);
    text_format(address, INET6_ADDRSTRLEN, "%s", ip_text(&own->ip).s);
    return true;
}

bool interface_towards(const char *destination, struct endpoint *endpoint, struct error *err)
{
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(9)};
    struct sockaddr_in from = {0};
    socklen_t size = sizeof from;
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool routed = inet_pton(AF_INET, destination, &to.sin_addr) == 1 && fd >= 0 &&
                  connect(fd, (struct sockaddr *)&to, sizeof to) == 0 &&
                  getsockname(fd, (struct sockaddr *)&from, &size) == 0;
    struct in6_addr source = ip_from_bytes(AF_INET, &from.sin_addr);
    if (!routed || if_indextoname(holder_of(NULL, &source), endpoint->interface) == NULL)
        return FAIL(err, FAULT_USAGE, "this appliance has no route to %s; check the address", destination);
    TEXT_COPY(endpoint->address, ip_text(&source).s);
    return true;
}

bool interface_has_address(const char *interface, const char *address)
{
    struct in6_addr ip;
    return ip_parse(address, &ip) && holder_of(interface, &ip) != 0;
}

static bool is_host_on(const struct assignments *all, unsigned index, const struct in6_addr *ip)
{
    bool covered = false;
    for (int i = 0; i < all->count; i++) {
        const struct assignment *one = &all->each[i];
        if (one->interface != index || one->prefix == ip_bits(ip) || !ip_in_subnet(ip, &one->ip, one->prefix))
            continue;
        if (ip_is_host(ip, one->prefix))
            return true;
        covered = true;
    }
    /* DHCPv6 gives a /128, and only a route tells of the subnet. */
    return !covered && ip_family(ip) == AF_INET6 && (route_is_direct(ip, index) || route_is_local(ip));
}

bool interface_check_subnet(const struct endpoint *endpoint, struct error *err)
{
    struct assignments all;
    if (!list_for(endpoint->interface, &all, err))
        return false;
    struct in6_addr ip = ip_of(endpoint->address);
    bool ipv4 = ip_family(&ip) == AF_INET;
    const struct assignment *first = first_on(&all, endpoint->interface, ipv4 ? is_ipv4 : is_own_ipv6);
    if (first == NULL)
        return FAIL(err, FAULT_USAGE, "%s has no %s address; give it one in the subnet of %s",
                    endpoint->interface, ipv4 ? "IPv4" : "global IPv6", endpoint->address);
    return is_host_on(&all, first->interface, &ip) ||
           FAIL(err, FAULT_USAGE, "%s is not a host address in the subnet of %s (%s/%d); choose one that is",
                endpoint->address, endpoint->interface, ip_text(&first->ip).s, first->prefix);
}

bool interface_hardware_address(const char *name, uint8_t address[ETH_ALEN])
{
    struct ifreq request = {0};
    TEXT_COPY(request.ifr_name, name);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCGIFHWADDR, &request) != 0)
        return false;
    memcpy(address, request.ifr_hwaddr.sa_data, ETH_ALEN);
    return true;
}

bool interface_has_carrier(const char *name)
{
    struct ifreq request = {0};
    TEXT_COPY(request.ifr_name, name);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    /* A local failure to ask must not move a queue manager. */
    return fd < 0 || (ioctl(fd, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING) != 0);
}
