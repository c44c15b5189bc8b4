/* The commands that examine the pair. */
#pragma once

#include "addons/router/rules.h"
#include "addons/web/listen.h"
#include "base/json.h"
#include "programs/cli/command.h"

operation_fn op_doctor, op_support_bundle, op_ports;

/* Add the flows (ops/doctor/firewall.h) of an optional package. Either node may run a router. */
void ports_of_router(json_t *flows, const struct router_definition *router, const struct routing *rules);
void ports_of_web(json_t *flows, const struct site *site);
