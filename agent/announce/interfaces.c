#include "announce/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/file.h"

#define ASSIGNMENT_MAX 1024

struct assignments {
    int count;
    struct assignment {
        struct endpoint endpoint;
        uint32_t address;
        uint32_t mask;
    } each[ASSIGNMENT_MAX];
};

static void list_assignments(struct assignments *all)
{
    all->count = 0;
    struct ifaddrs *list;
    if (getifaddrs(&list) != 0)
        return;
    for (const struct ifaddrs *entry = list; entry != NULL && all->count < ASSIGNMENT_MAX;
         entry = entry->ifa_next) {
        if (entry->ifa_addr == NULL || entry->ifa_addr->sa_family != AF_INET)
            continue;
        struct assignment *one = &all->each[all->count++];
        struct in_addr address = ((const struct sockaddr_in *)entry->ifa_addr)->sin_addr;
        one->address = address.s_addr;
        one->mask = ((const struct sockaddr_in *)entry->ifa_netmask)->sin_addr.s_addr;
        TEXT_COPY(one->endpoint.interface, entry->ifa_name);
        inet_ntop(AF_INET, &address, one->endpoint.address, sizeof one->endpoint.address);
    }
    freeifaddrs(list);
}

/* The first assignment that matches; NULL matches anything. */
static bool find(const char *interface, const char *address, struct endpoint *found)
{
    struct assignments all;
    list_assignments(&all);
    for (int i = 0; i < all.count; i++) {
        const struct endpoint *one = &all.each[i].endpoint;
        if ((interface == NULL || text_is(one->interface, interface)) &&
            (address == NULL || text_is(one->address, address))) {
            *found = *one;
            return true;
        }
    }
    return false;
}

bool interface_exists(const char *name)
{
    return if_nametoindex(name) != 0;
}

bool interface_endpoint(const char *name, struct endpoint *endpoint, struct error *err)
{
    if (!interface_exists(name))
        return FAIL(err, FAULT_USAGE, "there is no interface %s; 'ip -brief address' lists them",
                    text_printable(name).s);
    return find(name, NULL, endpoint) || FAIL(err, FAULT_USAGE, "%s has no IPv4 address; give it one", name);
}

bool interface_towards(const char *destination, struct endpoint *endpoint, struct error *err)
{
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(9)};
    struct sockaddr_in from;
    socklen_t size = sizeof from;
    char address[16];
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return (inet_pton(AF_INET, destination, &to.sin_addr) == 1 && fd >= 0 &&
            connect(fd, (struct sockaddr *)&to, sizeof to) == 0 &&
            getsockname(fd, (struct sockaddr *)&from, &size) == 0 &&
            inet_ntop(AF_INET, &from.sin_addr, address, sizeof address) != NULL &&
            find(NULL, address, endpoint)) ||
           FAIL(err, FAULT_USAGE, "this appliance has no route to %s; check the address", destination);
}

bool interface_has_address(const char *interface, const char *address)
{
    struct endpoint found;
    return find(interface, address, &found);
}

bool interface_check_subnet(const struct endpoint *endpoint, struct error *err)
{
    struct endpoint first;
    if (!interface_endpoint(endpoint->interface, &first, err))
        return false;
    uint32_t address = inet_addr(endpoint->address);
    struct assignments all;
    list_assignments(&all);
    for (int i = 0; i < all.count; i++) {
        const struct assignment *one = &all.each[i];
        uint32_t host = address & ~one->mask;
        if (text_is(one->endpoint.interface, endpoint->interface) &&
            ((one->address ^ address) & one->mask) == 0 && host != 0 && host != ~one->mask)
            return true;
    }
    return FAIL(err, FAULT_USAGE, "%s is not a host address in the subnet of %s (%s); choose one that is",
                endpoint->address, endpoint->interface, first.address);
}

bool interface_has_carrier(const char *name)
{
    struct ifreq request = {0};
    TEXT_COPY(request.ifr_name, name);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    /* A question that cannot be put must not move anything. */
    return fd < 0 || (ioctl(fd, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & IFF_RUNNING) != 0);
}
