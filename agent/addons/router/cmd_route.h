/* The commands on the pair's routers, and what they share. */
#pragma once

#include "addons/router/cib.h"
#include "base/json.h"
#include "programs/cli/command.h"

operation_fn op_route_explain, op_route_check, op_route_create, op_route_apply, op_route_delete;
operation_fn op_route_suspend, op_route_drain, op_route_resume, op_route_network;
operation_fn op_route_status, op_route_rules, op_route_events;

struct routers {
    xmlDoc *cib;
    int count;
    struct router_definition each[ROUTER_MAX];
};

void routers_free(struct routers *routers);
#define ROUTERS(name) __attribute__((cleanup(routers_free))) struct routers name = {0}

bool routers_read(struct routers *routers, struct error *err);
const struct router_definition *routers_find(const struct routers *routers, const char *name,
                                             struct error *err);

/* {name, running, node, failures, unknown} and, if it runs, the router's own status. `running` is null if it
 * does not run here and the peer does not say. group is NULL on a machine without one. It takes no lock. */
json_t *router_survey(const struct group *group, const char *name);
