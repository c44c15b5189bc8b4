#include "addons/web/listen.h"

#include <ctype.h>
#include <string.h>

#include "core/group.h"

#define SEPARATORS ", \t"

/* Cuts ":PORT" off and gives it, or NULL. Leaves the host in lower case, without a final dot. */
static const char *split(char *text)
{
    const char *port = ip_split_port(text);
    for (char *c = text; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    if (text_ends(text, "."))
        text[strlen(text) - 1] = '\0';
    return port;
}

struct text listen_place_text(const struct site_place *place)
{
    return ip_text_with_port(&place->ip, place->port);
}

static bool add_place(struct site *site, struct site_place place, struct error *err)
{
    for (const struct site_place *old = site->places; old < site->places + site->count; old++)
        if (old->port == place.port && ip_family(&old->ip) == ip_family(&place.ip) &&
            (ip_equal(&old->ip, &place.ip) || ip_is_any(&old->ip) || ip_is_any(&place.ip)))
            return FAIL(err, FAULT_USAGE, "[web] listen has both %s and %s, which overlap; leave one out",
                        listen_place_text(old).s, listen_place_text(&place).s);
    if (site->count == SITE_PLACE_MAX)
        return FAIL(err, FAULT_USAGE, "[web] listen has more than %d addresses; '*' stands for all",
                    SITE_PLACE_MAX);
    site->places[site->count++] = place;
    return true;
}

static bool parse_place(struct site *site, const char *item, struct error *err)
{
    struct text host = text_of("%s", item);
    const char *given = split(host.s);
    int64_t port = PORT_WEB;
    struct in6_addr ip;
    bool all = text_is(host.s, "*") || host.s[0] == '\0';
    bool both = all || text_is(host.s, "localhost");
    if ((!both && !ip_parse(host.s, &ip)) || (host.s[0] == '\0' && given == NULL))
        return FAIL(
            err, FAULT_USAGE,
            "[web] listen has '%s', which is no address; write 192.0.2.1, [2001:db8::1], localhost or "
            "*, with or without :PORT",
            text_printable(item).s);
    if (given != NULL && !text_to_int(given, 1024, UINT16_MAX, &port))
        return FAIL(err, FAULT_USAGE, "[web] listen has '%s'; give a port from 1024 to 65535",
                    text_printable(item).s);
    if (!both)
        return add_place(site, (struct site_place){ip, (int)port, false}, err);
    return add_place(site, (struct site_place){ip_of(all ? "0.0.0.0" : "127.0.0.1"), (int)port, false},
                     err) &&
           add_place(site, (struct site_place){ip_of(all ? "::" : "::1"), (int)port, true}, err);
}

static bool parse_host(struct site *site, const char *item, struct error *err)
{
    struct text host = text_of("%s", item);
    return (split(host.s) == NULL && name_is_plain(host.s) &&
            TEXT_APPEND(site->hosts.s, "%s%s ", site->hosts.s[0] == '\0' ? " " : "", host.s)) ||
           FAIL(err, FAULT_USAGE, "[web] hosts has '%s'; write host names alone, such as mq1.example.com",
                text_printable(item).s);
}

static bool parse_list(struct site *site, const char *list,
                       bool (*parse)(struct site *, const char *, struct error *), struct error *err)
{
    struct text copy = text_of("%s", list);
    char *rest;
    for (char *item = strtok_r(copy.s, SEPARATORS, &rest); item; item = strtok_r(NULL, SEPARATORS, &rest))
        if (!parse(site, item, err))
            return false;
    return true;
}

bool listen_parse(const char *listen, const char *hosts, struct site *site, struct error *err)
{
    *site = (struct site){0};
    return parse_list(site, listen, parse_place, err) &&
           (site->count > 0 || parse_place(site, "localhost", err)) &&
           parse_list(site, hosts, parse_host, err);
}

bool listen_answers_to(const struct site *site, const char *host, const struct in6_addr *called)
{
    bool loopback = ip_family(called) == AF_INET ? ip_bytes(called)[0] == 127 : IN6_IS_ADDR_LOOPBACK(called);
    if (host == NULL || (!loopback && site->hosts.s[0] == '\0'))
        return true;
    struct text name;
    struct in6_addr ip;
    if (!TEXT_COPY(name.s, host))
        return false;
    split(name.s);
    return text_is(name.s, "localhost") || ip_parse(name.s, &ip) ||
           (name_is_plain(name.s) && strstr(site->hosts.s, text_of(" %s ", name.s).s) != NULL);
}
