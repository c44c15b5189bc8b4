#include "ops/dns/name.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <string.h>

#include "core/group.h"

#define DNS_PORT 53

static bool parse_server(const char *text, struct dns_name *dns)
{
    struct in6_addr ip;
    return ip_parse_with_port(text, DNS_PORT, &ip, &dns->port) && !ip_is_any(&ip) &&
           TEXT_COPY(dns->server, ip_text(&ip).s);
}

static bool is_interface(const char *name)
{
    return name_is_plain(name) && strlen(name) < IF_NAMESIZE;
}

static bool parse_interfaces(const char *text, struct dns_name *dns)
{
    AUTO_FREE char *copy = must(strdup(text));
    char *rest = copy;
    const char *first = text_trim(strsep(&rest, ","));
    const char *second = rest != NULL ? text_trim(rest) : "";
    return is_interface(first) && (rest == NULL || is_interface(second)) &&
           TEXT_FORMAT(dns->interfaces, "%s%s%s", first, rest != NULL ? "," : "", second);
}

bool dns_name_parse(struct dns_words words, struct dns_name *dns, struct error *err)
{
    *dns = (struct dns_name){0};
    int64_t ttl = DNS_TTL_DEFAULT_S;
    struct in_addr ip;
    if (!domain_parse(words.name, dns->name))
        return FAIL(err, FAULT_USAGE, "'%s' is not a DNS name; " DOMAIN_RULE, text_printable(words.name).s);
    if (strchr(dns->name, '.') == NULL || inet_pton(AF_INET, dns->name, &ip) == 1)
        return FAIL(err, FAULT_USAGE, "'%s' is not a whole DNS name; give one such as orders.example.com",
                    dns->name);
    if (!parse_interfaces(words.interfaces, dns))
        return FAIL(err, FAULT_USAGE, "'%s' names no interface; give one, or two with a comma between",
                    text_printable(words.interfaces).s);
    if (!parse_server(words.server, dns))
        return FAIL(
            err, FAULT_USAGE,
            "'%s' is not a server's address; write it as 192.0.2.53, 192.0.2.53:5353, 2001:db8::53 or "
            "[2001:db8::53]:5353",
            text_printable(words.server).s);
    if (words.zone != NULL && (!domain_parse(words.zone, dns->zone) || !domain_within(dns->name, dns->zone)))
        return FAIL(err, FAULT_USAGE, "%s is not in the zone '%s'; leave out --zone, and the server is asked",
                    dns->name, text_printable(words.zone).s);
    if (words.ttl != NULL && !text_to_int(words.ttl, 0, DNS_TTL_MAX_S, &ttl))
        return FAIL(err, FAULT_USAGE, "the TTL must be from 0 to %d seconds", DNS_TTL_MAX_S);
    dns->ttl = (int)ttl;
    return true;
}

struct text dns_name_server(const struct dns_name *dns)
{
    struct in6_addr ip = ip_of(dns->server);
    return dns->port == DNS_PORT ? text_of("%s", dns->server) : ip_text_with_port(&ip, dns->port);
}

json_t *dns_name_describe(const struct dns_name *dns)
{
    return must(json_pack("{ss ss ss si ss ss ss}", "name", dns->name, "zone", dns->zone, "server",
                          dns_name_server(dns).s, "ttl", dns->ttl, "interfaces", dns->interfaces, "key",
                          dns->key.name, "algorithm", dns->key.algorithm));
}

bool dns_name_load(const char *path, struct dns_name *dns, struct error *err)
{
    json_auto_t *stored = json_read_file(path, err);
    if (stored == NULL)
        return false;
    struct text ttl = text_of("%lld", (long long)json_int(stored, "ttl"));
    struct dns_words words = {json_text(stored, "name"), json_text(stored, "interfaces"),
                              json_text(stored, "server"), json_text(stored, "zone"), ttl.s};
    return (dns_name_parse(words, dns, NULL) &&
            tsig_key_make(json_text(stored, "algorithm"), json_text(stored, "key"),
                          json_text(stored, "secret"), &dns->key, NULL)) ||
           FAIL(err, FAULT_FAILED, "%s is damaged; run 'mqha dns set' again", path);
}

bool dns_name_save(const char *path, const struct dns_name *dns, struct error *err)
{
    json_auto_t *stored = dns_name_describe(dns);
    json_put_text(stored, "secret", dns->key.secret);
    return json_write_file(path, stored, 0600, err);
}
