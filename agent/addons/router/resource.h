/* A router and its address on this node. */
#pragma once

#include "addons/router/rules.h"
#include "base/json.h"

/* What mqha-router writes. With a directory they are all there, and with NULL in their usual places. */
struct router_files {
    struct text lock;
    struct text status;
    struct text metrics;
    struct text journal;
};
struct router_files router_files(const char *name, const char *directory);

/* The rules that it is to run by: its own, and the operator's suspensions and drains. */
struct routing *router_rules(const struct router_definition *router, struct error *err);

/* Refuses while another machine answers for the address, as the peer does if only heartbeats are lost. */
bool router_start(const struct router_definition *router, struct error *err);

/* Rules that are wrong go to the router all the same, which says so and keeps those that it has. */
bool router_reload(const struct router_definition *router, struct error *err);

/* FAULT_NOT_FOUND if it is stopped. Puts its address back if that went missing. */
bool router_check(const char *name, struct error *err);

/* Also takes out of the kernel what a router that died has left there. */
bool router_stop(const char *name, struct error *err);

/* Adds "installed", "held" until it is stopped, "status" if it runs here, and "failure" if its last start
 * here failed. */
bool router_describe(const char *name, bool forget_failure, json_t *reply, struct error *err);
