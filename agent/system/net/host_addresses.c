#include "system/net/host_addresses.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if_addr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "system/net/interfaces.h"

#define IPV6_TABLE "/proc/net/if_inet6"
#define UNFIT (IFA_F_TEMPORARY | IFA_F_DADFAILED | IFA_F_DEPRECATED | IFA_F_TENTATIVE)

static void pick_ipv4(const char *interface, address_test_fn *floats, struct host_addresses *found)
{
    struct ifaddrs *list;
    if (getifaddrs(&list) != 0)
        return;
    for (const struct ifaddrs *entry = list; entry != NULL && found->ipv4[0] == '\0';
         entry = entry->ifa_next) {
        char address[INET_ADDRSTRLEN];
        if (entry->ifa_addr != NULL && entry->ifa_addr->sa_family == AF_INET &&
            text_is(entry->ifa_name, interface) &&
            inet_ntop(AF_INET, &((const struct sockaddr_in *)entry->ifa_addr)->sin_addr, address,
                      sizeof address) != NULL &&
            !text_starts(address, "127.") && !text_starts(address, "169.254.") && !floats(address))
            TEXT_COPY(found->ipv4, address);
    }
    freeifaddrs(list);
}

void host_addresses_pick_ipv6(const char *table, const char *interface, address_test_fn *floats,
                              struct host_addresses *found)
{
    char lowest[33] = "";
    for (const char *line = table; *line != '\0'; line += strcspn(line, "\n"), line += *line != '\0') {
        char hex[33], scope[9], flags[9], name[17];
        if (sscanf(line, "%32s %*s %*s %8s %8s %16s", hex, scope, flags, name) != 4 || strlen(hex) != 32 ||
            !text_is(name, interface) || !text_is(scope, "00") || (strtoul(flags, NULL, 16) & UNFIT) != 0 ||
            (lowest[0] != '\0' && strcmp(hex, lowest) > 0))
            continue;
        struct in6_addr ip;
        char address[INET6_ADDRSTRLEN];
        for (size_t i = 0; i < sizeof ip.s6_addr; i++)
            ip.s6_addr[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
        if (inet_ntop(AF_INET6, &ip, address, sizeof address) != NULL && !floats(address)) {
            TEXT_COPY(lowest, hex);
            TEXT_COPY(found->ipv6, address);
        }
    }
}

bool host_addresses_find(const char *interfaces, address_test_fn *floats, struct host_addresses *found,
                         struct error *err)
{
    *found = (struct host_addresses){0};
    struct text list = text_of("%s", interfaces);
    char *rest;
    const char *name = strtok_r(list.s, ",", &rest);
    while (name != NULL && !interface_exists(name))
        name = strtok_r(NULL, ",", &rest);
    if (name == NULL)
        return FAIL(err, FAULT_USAGE, "there is no interface %s; 'ip -brief address' lists them",
                    text_printable(interfaces).s);
    pick_ipv4(name, floats, found);
    AUTO_FREE char *table = file_read(IPV6_TABLE, NULL);
    if (table != NULL)
        host_addresses_pick_ipv6(table, name, floats, found);
    return found->ipv4[0] != '\0' || found->ipv6[0] != '\0' ||
           FAIL(err, FAULT_USAGE, "%s has no address of its own that clients could use; give it one", name);
}

struct text host_addresses_text(const struct host_addresses *addresses)
{
    bool both = addresses->ipv4[0] != '\0' && addresses->ipv6[0] != '\0';
    return text_of("%s%s%s", addresses->ipv4, both ? " " : "", addresses->ipv6);
}
