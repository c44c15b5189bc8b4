/* mqha-worker neighbours: finds the third machines on the clients' network, and asks them once a second. That
 * shows a node that is cut off (ha/peer/neighbours.h), and a clients' cable that has a carrier and passes
 * nothing. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "base/paths.h"
#include "ha/check/network.h"
#include "ha/peer/client.h"
#include "ha/peer/neighbours.h"
#include "ha/service/addresses.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/last_use.h"
#include "system/net/routes.h"

#define ROUND_MS 1000
#define RENEW_MS 60000
#define CLIENTS_TRIED 8

/* Neighbours that neither node has heard for this long are gone, and no longer hold up a takeover. */
#define FORGET_MS (5 * 60 * 1000)

struct watch {
    struct group group;
    struct definitions all;
    uint64_t stamp; /* of those two */
    struct link *link;
    int closed;   /* for sockets_each_closed */
    json_t *peer; /* its last reply, or NULL */
    struct neighbours known, asked;
    struct neighbours outward; /* only its interfaces count: those on which a client is another machine */
    int clients;
    int64_t renew_at;
    int64_t heard_at; /* by either node, or when the peer could last not say */
};

/* Until the peer has named its addresses, any machine might be the peer. */
static bool is_third(const struct watch *watch, const struct endpoint *machine)
{
    return watch->peer != NULL && !json_flag(json_object_get(watch->peer, "addresses"), machine->address);
}

/* One in a container on this node comes by an interface that leads nowhere else. */
static void try_client(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    (void)activity;
    struct watch *watch = context;
    struct endpoint hop;
    for (const struct qm *qm = watch->all.qms; qm < watch->all.qms + watch->all.count; qm++)
        if (qm->replicated && last_use_counts(qm, ends) && watch->clients++ < CLIENTS_TRIED &&
            route_next_hop(&ends->remote, &hop) && network_has_interface(&watch->outward, hop.interface) &&
            is_third(watch, &hop))
            neighbours_add(&watch->asked, &hop);
}

static void note_floating(void *outward, const char *id, const struct endpoint *address)
{
    (void)id;
    if (!network_has_interface(outward, address->interface))
        neighbours_add(outward, address);
}

/* A default gateway is the next hop to an address that is reserved for manuals. Floating addresses tell which
 * networks are the clients'. Without any, a gateway counts only once a client has come through it. */
static void try_gateways(struct watch *watch)
{
    static const char *const far[] = {"198.51.100.77", "2001:db8:ffff::77"};
    watch->outward = (struct neighbours){0};
    addresses_each(note_floating, &watch->outward);
    bool floating = watch->outward.count > 0;
    if (!floating)
        neighbours_add(&watch->outward, &watch->group.self.heartbeat[0]);
    for (size_t i = 0; i < COUNT(far); i++) {
        struct endpoint hop;
        struct in6_addr ip = ip_of(far[i]);
        if (!route_next_hop(&ip, &hop) || text_is(hop.address, far[i]))
            continue;
        if (!floating)
            neighbours_add(&watch->outward, &hop);
        else if (network_has_interface(&watch->outward, hop.interface) && is_third(watch, &hop))
            neighbours_add(&watch->asked, &hop);
    }
}

/* Where this node finds a machine that the peer names. A link-local address has no route. */
static bool locate(const struct endpoint *there, struct endpoint *here)
{
    struct in6_addr ip = ip_of(there->address);
    *here = *there;
    return IN6_IS_ADDR_LINKLOCAL(&ip) || route_next_hop(&ip, here);
}

static struct neighbours named_in(const json_t *reply, const char *key)
{
    struct neighbours there = neighbours_from_json(json_object_get(reply, key));
    struct neighbours here = {0};
    struct endpoint found;
    for (int i = 0; i < there.count; i++)
        if (locate(&there.each[i], &found))
            neighbours_add(&here, &found);
    return here;
}

static json_t *ask_peer(struct watch *watch, bool roll_call)
{
    json_auto_t *request = peer_request(REQUEST_NEIGHBOURS, NULL);
    json_put_flag(request, "roll_call", roll_call);
    return peer_poll(&watch->link, request, VITALS_STALE_MS + timing_of(watch->group.timing).silence_ms);
}

static void try_all(struct watch *watch, const struct neighbours *list)
{
    for (const struct endpoint *each = list->each; each < list->each + list->count; each++)
        if (watch->peer == NULL || is_third(watch, each))
            neighbours_add(&watch->asked, each);
}

/* The first few are remembered. Now and then today's clients go first, and displace those that may be gone.
 */
static void gather(struct watch *watch)
{
    struct neighbours theirs = named_in(watch->peer, "known");
    watch->asked = (struct neighbours){0};
    if (clock_left(watch->renew_at) > 0)
        try_all(watch, &watch->known);
    else
        watch->renew_at = clock_now() + RENEW_MS;
    try_gateways(watch);
    watch->clients = 0;
    sockets_each(try_client, watch, NULL);
    sockets_each_closed(watch->closed, try_client, watch);
    try_all(watch, &theirs);
    try_all(watch, &watch->known);
}

/* Only on this node's own links, since a private address may belong to another machine beyond a router. */
static void remember_peer(const struct watch *watch, struct neighbours *kept)
{
    struct neighbours own = neighbours_from_json(json_object_get(watch->peer, "own"));
    struct endpoint hop;
    for (int i = 0; i < own.count && kept->peer_count < NEIGHBOURS_PEER_MAX; i++)
        if (locate(&own.each[i], &hop) && text_is(hop.address, own.each[i].address)) {
            TEXT_COPY(kept->peer[kept->peer_count], hop.address);
            kept->peer_count++;
        }
    /* A link that is down has no route. */
    if (kept->peer_count == 0 && (watch->peer == NULL || own.count > 0)) {
        kept->peer_count = watch->known.peer_count;
        memcpy(kept->peer, watch->known.peer, sizeof kept->peer);
    }
}

static void remember(struct watch *watch, const struct roll_call *call)
{
    struct error err;
    struct neighbours kept = {0};
    if (clock_now() - watch->heard_at < FORGET_MS)
        kept = network_remember(&watch->known, &watch->asked, call);
    remember_peer(watch, &kept);
    json_auto_t *before = neighbours_to_json(&watch->known);
    json_auto_t *after = neighbours_to_json(&kept);
    if (!json_equal(before, after) && !neighbours_save(&kept, &err))
        log_error("%s", err.text);
    watch->known = kept;
}

/* A link is dead if a machine that is silent here answers the peer. */
static void judge_links(struct watch *watch, const struct roll_call *call, bool peer_there)
{
    json_auto_t *reply = peer_there && call->silent.count > 0 ? ask_peer(watch, true) : NULL;
    struct neighbours theirs = named_in(reply, "known");
    json_auto_t *dead = must(json_pack("{s{}}", "interfaces"));
    for (int i = 0; i < theirs.count; i++)
        if (network_has_interface(&call->silent, theirs.each[i].interface))
            json_put_flag(json_object_get(dead, "interfaces"), theirs.each[i].interface, true);
    if (json_object_size(json_object_get(dead, "interfaces")) > 0)
        json_write_file(DEAD_LINKS_FILE, dead, 0644, NULL);
    else
        unlink(DEAD_LINKS_FILE);
    if (call->heard.count > 0 || reply == NULL ||
        neighbours_from_json(json_object_get(reply, "known")).count > 0)
        watch->heard_at = clock_now();
}

static void check(struct watch *watch)
{
    json_t *reply = ask_peer(watch, false);
    if (reply != NULL) {
        json_decref(watch->peer);
        watch->peer = reply;
    }
    gather(watch);
    struct roll_call call = network_call_roll(&watch->asked, &watch->group);
    if (call.heard.count == 0 && watch->known.count > 0)
        neighbours_note_break();
    else if (reply != NULL)
        neighbours_end_break();
    judge_links(watch, &call, reply != NULL);
    remember(watch, &call);
}

int worker_neighbours(void)
{
    static struct watch watch;
    watch.closed = sockets_watch_closed();
    watch.heard_at = clock_now();
    neighbours_load(&watch.known, NULL);
    for (int64_t next = 0; poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, clock_left(next)) <= 0;) {
        next = clock_now() + ROUND_MS;
        uint64_t stamp = file_stamp(QM_DIR) + file_stamp(GROUP_FILE);
        if (stamp != watch.stamp && !group_load(&watch.group, NULL))
            continue;
        if (stamp != watch.stamp)
            definitions_load(&watch.all);
        watch.stamp = stamp;
        check(&watch);
    }
    return 0;
}
