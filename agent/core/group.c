#include "core/group.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool name_is_plain(const char *name)
{
    for (const char *c = name; *c != '\0'; c++)
        if (!isalnum((unsigned char)*c) && strchr("_.+-", *c) == NULL)
            return false;
    return name[0] != '\0' && name[0] != '-';
}

bool address_check(const char *address, struct error *err)
{
    struct in6_addr ip;
    uint8_t bytes[4];
    if (strchr(address, ':') != NULL && ip_parse(address, &ip))
        return FAIL(err, FAULT_USAGE,
                    "'%s' is not an IPv4 address, and only a floating address can be IPv6; give one such as "
                    "192.0.2.10",
                    address);
    if (inet_pton(AF_INET, address, bytes) != 1)
        return FAIL(err, FAULT_USAGE, "'%s' is not an IPv4 address; write one such as 192.0.2.10",
                    text_printable(address).s);
    if (bytes[0] == 0 || bytes[0] == 127 || bytes[0] >= 224)
        return FAIL(err, FAULT_USAGE,
                    "%s is a reserved address; give one that a host on the network can have", address);
    return true;
}

/* Why no client could connect to it, or NULL. */
static const char *ipv6_flaw(const struct in6_addr *ip)
{
    if (IN6_IS_ADDR_UNSPECIFIED(ip))
        return "the unspecified address";
    if (IN6_IS_ADDR_LOOPBACK(ip))
        return "the loopback address";
    if (IN6_IS_ADDR_MULTICAST(ip))
        return "a multicast address";
    if (IN6_IS_ADDR_LINKLOCAL(ip))
        return "a link-local address";
    return ip->s6_addr[0] == 0 ? "a reserved address" : NULL;
}

bool address_parse_floating(const char *text, char address[INET6_ADDRSTRLEN], struct error *err)
{
    struct in6_addr ip;
    if (!ip_parse(text, &ip))
        return FAIL(err, FAULT_USAGE,
                    "'%s' is not an IPv4 address or an IPv6 address; write one such as 192.0.2.10 or "
                    "2001:db8::10, with no prefix length, zone or port",
                    text_printable(text).s);
    if (strchr(text, ':') == NULL) {
        if (!address_check(text, err))
            return false;
    } else if (ip_family(&ip) == AF_INET) {
        return FAIL(err, FAULT_USAGE, "%s is an IPv4-mapped address; write it as %s", text, ip_text(&ip).s);
    } else if (ipv6_flaw(&ip) != NULL) {
        return FAIL(err, FAULT_USAGE, "%s is %s; give a global or unique local one in the clients' subnet",
                    text, ipv6_flaw(&ip));
    }
    text_format(address, INET6_ADDRSTRLEN, "%s", ip_text(&ip).s);
    return true;
}

bool endpoints_parse(const char *text, struct endpoint *endpoints, int max, int *count, struct error *err)
{
    *count = 0;
    AUTO_FREE char *copy = must(strdup(text != NULL ? text : ""));
    char *rest;
    for (char *word = strtok_r(copy, " ,", &rest); word != NULL; word = strtok_r(NULL, " ,", &rest)) {
        if (*count == max)
            return FAIL(err, FAULT_USAGE, "at most %d addresses are allowed", max);
        char *at = strchr(word, '@');
        if (at == NULL || !name_is_plain(at + 1) || !TEXT_COPY(endpoints[*count].interface, at + 1))
            return FAIL(err, FAULT_USAGE, "'%s' is not ADDRESS@INTERFACE", text_printable(word).s);
        *at = '\0';
        if (!address_parse_floating(word, endpoints[*count].address, err))
            return false;
        ++*count;
    }
    return true;
}

struct endpoints_text endpoints_text(const struct endpoint *endpoints, int count)
{
    struct endpoints_text text = {""};
    for (int i = 0; i < count; i++)
        TEXT_APPEND(text.s, "%s%s@%s", i > 0 ? " " : "", endpoints[i].address, endpoints[i].interface);
    return text;
}

static const char *const ENCRYPTIONS[] = {"unknown", "on", "off", "external", "pending"};

const char *encryption_name(enum encryption encryption)
{
    return ENCRYPTIONS[encryption];
}

enum encryption encryption_named(const char *name)
{
    int index = text_index(name, ENCRYPTIONS, COUNT(ENCRYPTIONS));
    return index > 0 ? (enum encryption)index : ENCRYPTION_UNKNOWN;
}

const char *group_node_name(const struct group *group, int id)
{
    return id == group->self.id ? group->self.name : id == group->peer.id ? group->peer.name : "";
}

static bool answers_to(const struct member *member, const char *name)
{
    size_t host = strcspn(member->name, ".");
    return strcasecmp(member->name, name) == 0 ||
           (strlen(name) == host && strncasecmp(member->name, name, host) == 0);
}

bool group_find_node(const struct group *group, const char *name, int *id, struct error *err)
{
    bool self = answers_to(&group->self, name);
    if (self == answers_to(&group->peer, name))
        return FAIL(err, FAULT_NOT_FOUND, "'%s' does not name one node of this group; give %s or %s",
                    text_printable(name).s, group->self.name, group->peer.name);
    *id = self ? group->self.id : group->peer.id;
    return true;
}

bool group_check_secret(const char *secret, struct error *err)
{
    static const char *const common[] = {"password", "passw0rd", "qwerty", "changeme", "letmein"};

    size_t length = strlen(secret);
    if (length > SECRET_MAX)
        return FAIL(err, FAULT_USAGE, "the secret is longer than the limit of %d characters", SECRET_MAX);

    /* Repeated or consecutive characters and well-known words add no strength. */
    bool seen[256] = {false};
    int distinct = 0;
    int useful = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)secret[i];
        distinct += !seen[c];
        seen[c] = true;
        useful += i == 0 || abs(c - (unsigned char)secret[i - 1]) > 1;
    }
    for (size_t i = 0; i < COUNT(common); i++)
        if (strcasestr(secret, common[i]) != NULL)
            useful -= (int)strlen(common[i]) - 1;
    if (length < SECRET_MIN || distinct < 8 || useful < 8)
        return FAIL(
            err, FAULT_USAGE,
            "the secret is too weak; use at least %d varied characters, or let 'mqha prepare' make one",
            SECRET_MIN);
    return true;
}
