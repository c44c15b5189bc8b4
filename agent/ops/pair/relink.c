#include "ops/pair/relink.h"

#include <string.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ha/encryption/seal.h"
#include "ha/replica/replica.h"
#include "ops/pair/cluster_setup.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "system/drbd/control.h"
#include "system/net/clear_guard.h"
#include "system/net/interfaces.h"
#include "system/pacemaker/tools.h"
#include "system/tls/tcp.h"

#define DIAL_WAIT_MS 3000

bool relink_resolve(const struct group *group, const char *word, struct endpoint *endpoint, struct error *err)
{
    int count;
    if (strchr(word, '@') != NULL)
        return endpoints_parse(word, endpoint, 1, &count, err) && address_check(endpoint->address, err) &&
               (interface_has_address(endpoint->interface, endpoint->address) ||
                FAIL(err, FAULT_REFUSED, "%s does not have the address %s; give it that first",
                     endpoint->interface, endpoint->address));
    if (!name_is_plain(word))
        return FAIL(err, FAULT_USAGE, "'%s' is neither IFACE nor ADDRESS@IFACE", text_printable(word).s);
    for (int i = 0; i <= group->heartbeats; i++) {
        *endpoint = i < group->heartbeats ? group->self.heartbeat[i] : group->self.replication;
        if (text_is(endpoint->interface, word) && interface_has_address(word, endpoint->address))
            return true;
    }
    return interface_endpoint(word, endpoint, err);
}

/* The peer service admits only the links' addresses, and a request leaves from whichever the route gives. */
bool relink_check(const struct endpoint *own, const struct endpoint *other, struct error *err)
{
    struct endpoint route;
    if (interface_has_address(NULL, other->address))
        return FAIL(err, FAULT_USAGE, "%s is this appliance's own address", other->address);
    if (!interface_towards(other->address, &route, err))
        return false;
    if (!text_is(route.address, own->address))
        return FAIL(err, FAULT_REFUSED,
                    "%s is reached from %s on %s, and not from %s; use a subnet of its own, or remove the "
                    "old address first",
                    other->address, route.address, route.interface, own->address);
    AUTO_CLOSE int fd = tcp_dial_from(own->address, 0, other->address, PORT_PEER, DIAL_WAIT_MS);
    return fd >= 0 || FAIL(err, FAULT_UNAVAILABLE,
                           "%s does not answer on TCP port %d over %s; check the cable and the firewall",
                           other->address, PORT_PEER, own->interface);
}

static void list_peer(json_t *addresses, const struct group *group)
{
    for (int i = 0; i < group->heartbeats; i++)
        json_put_flag(addresses, group->peer.heartbeat[i].address, true);
    json_put_flag(addresses, group->peer.replication.address, true);
}

bool relink_begin(const struct group *now, const struct group *wanted, struct error *err)
{
    json_auto_t *addresses = json_read_file(RELINK_UNFINISHED, NULL);
    if (addresses == NULL)
        addresses = must(json_object());
    list_peer(addresses, now);
    list_peer(addresses, wanted);
    return json_write_file(RELINK_UNFINISHED, addresses, 0644, err);
}

bool relink_admits(const char *address)
{
    json_auto_t *addresses = json_read_file(RELINK_UNFINISHED, NULL);
    return json_flag(addresses, address);
}

bool relink_store(const struct group *group, struct error *err)
{
    return group_save(group, err) && cluster_setup_write_corosync(group, true, err);
}

static bool configured_for(const struct qm *qm, const struct group *group)
{
    AUTO_FREE char *text = file_read(drbd_config_file(drbd_of(qm)).s, NULL);
    return text != NULL && strstr(text, text_of(" address %s:", group->self.replication.address).s) != NULL &&
           strstr(text, text_of(" address %s:", group->peer.replication.address).s) != NULL;
}

/* To the safety rules this is a lost link that comes back. The old file names the connection to drop. */
static bool move_replica(const struct qm *qm, const struct group *group, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role == ROLE_NONE || configured_for(qm, group))
        return true;
    /* DRBD 9 has no peer to delete after a run that was killed. */
    return (drbd_drop_peer(drbd_of(qm), NULL) || drbd_disconnect(drbd_of(qm), err)) &&
           replica_configure(qm, err) && replica_reconnect(qm, err);
}

bool relink_replicas(const struct group *old, struct error *err)
{
    struct group group;
    if (!group_load(&group, err) || !seal_enforce(&group, NULL, err))
        return false;
    FOR_EACH_DEFINITION (qm)
        if (qm->replicated && !move_replica(qm, &group, err))
            return false;
    struct esp_path path = seal_path(old);
    return !seal_committed() || text_is(old->self.replication.interface, group.self.replication.interface) ||
           clear_guard_lower(old->self.replication.interface, &path, err);
}

/* Pacemaker cannot rename a node, so it forgets the old one, as when a node is replaced. */
bool relink_rename_peer(const char *name, struct error *err)
{
    struct group group;
    if (!group_load(&group, err))
        return false;
    if (!text_is(group.peer.name, name)) {
        if (!cluster_setup_write_corosync(&group, false, err) || !cluster_setup_reload(err))
            return false;
        pacemaker_forget_node(group.peer.name, NULL); /* fails if an earlier attempt has done it */
        if (!name_is_plain(name) || !TEXT_COPY(group.peer.name, name))
            return FAIL(err, FAULT_USAGE, "'%s' cannot name a node", text_printable(name).s);
    }
    return cluster_setup_write_corosync(&group, true, err) && cluster_setup_reload(err) &&
           group_save(&group, err) && cluster_setup_restart_daemon(err);
}
