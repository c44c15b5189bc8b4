/* The kernel's IP Virtual Server: TCP services on IPv4 that distribute connections by weight, and translate
 * their destination. Each change is safe to repeat, and touches no other service. */
#pragma once

#include "addons/router/rules.h"

struct ipvs_server {
    struct place address;
    int weight;
    int active;   /* established connections */
    int inactive; /* those that are opening or closing */
    uint64_t total;
};

/* Loads the modules. If idle connections are still forgotten after the kernel's 15 minutes, which would cut
 * off a waiting consumer, it makes that a day, for all services. */
bool ipvs_prepare(struct error *err);

/* Adds the service if it is missing, and gives its *count servers, for the caller to free. */
struct ipvs_server *ipvs_ensure_service(const struct place *service, int *count, struct error *err);
bool ipvs_remove_service(const struct place *service, struct error *err);

bool ipvs_set_server(const struct place *service, const struct place *server, int weight, struct error *err);
bool ipvs_remove_server(const struct place *service, const struct place *server, struct error *err);
