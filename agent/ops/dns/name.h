/* A DNS name that follows a queue manager, and all that is needed to update it. */
#pragma once

#include <netinet/in.h>

#include "base/json.h"
#include "base/text.h"
#include "ops/dns/tsig_key.h"

#define DNS_TTL_DEFAULT_S 5
#define DNS_TTL_MAX_S 86400

struct dns_name {
    char name[DOMAIN_SIZE];
    char zone[DOMAIN_SIZE]; /* "" until the server has been asked */
    char server[INET6_ADDRSTRLEN];
    int port;
    int ttl;
    char interfaces[32]; /* one, or two with a comma between */
    struct tsig_key key;
};

/* As an operator types them. zone and ttl may be NULL. */
struct dns_words {
    const char *name;
    const char *interfaces;
    const char *server; /* IP, IPV4:PORT or [IPV6]:PORT */
    const char *zone;
    const char *ttl;
};

/* Sets all but the key. */
bool dns_name_parse(struct dns_words words, struct dns_name *dns, struct error *err);

/* With its port, unless that is 53. */
struct text dns_name_server(const struct dns_name *dns);

/* All but the secret. */
json_t *dns_name_describe(const struct dns_name *dns);

/* A file that only its owner can read. FAULT_NOT_FOUND if there is none. */
bool dns_name_load(const char *path, struct dns_name *dns, struct error *err);
bool dns_name_save(const char *path, const struct dns_name *dns, struct error *err);
