/* Where mqha-web listens and which names it answers to, from [web] in mqha.conf. */
#pragma once

#include "base/error.h"
#include "base/ip.h"
#include "core/qm.h"

#define SITE_PLACE_MAX 8

struct site_place {
    struct in6_addr ip;
    int port;
    bool optional; /* the IPv6 half of "localhost" or "*", which may be missing */
};

struct site {
    int count;
    struct site_place places[SITE_PLACE_MAX];
    struct text hosts; /* each in lower case, between blanks; empty if none was named */
};

/* Both are lists, separated by commas or blanks. An empty `listen` is "localhost". */
bool listen_parse(const char *listen, const char *hosts, struct site *site, struct error *err);
struct text listen_place_text(const struct site_place *place);

/* Any web page can have a browser call this service under a name of the page's own (DNS rebinding), and
 * could then read the answer. So on loopback, and everywhere once `hosts` is set, the Host header must be
 * an address, "localhost" or one of those. host is NULL without the header, which no browser leaves out. */
bool listen_answers_to(const struct site *site, const char *host, const struct in6_addr *called);
