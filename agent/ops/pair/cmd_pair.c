/* Forming a group, and replacing a dead node. One node waits and the other leads; the secret
 * authenticates their TLS connection, over which the leader sends the group's key. */
#include "ops/pair/cmd_pair.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/encryption/pairing.h"
#include "ha/encryption/seal.h"
#include "ha/replica/ownership.h"
#include "ops/pair/cluster_setup.h"
#include "ops/qm/provision.h"
#include "programs/cli/await.h"
#include "programs/cli/session.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/settings.h"
#include "system/drbd/control.h"
#include "system/net/interfaces.h"
#include "system/tls/lobby.h"
#include "system/tls/tcp.h"

#define FIND_PEER_MS 15000
#define HANDSHAKE_MS 20000
#define STEP_MS (10 * 60 * 1000)
#define WRONG_SECRET_MAX 5

static bool choose_endpoint(const char *named, const char *usual, const struct endpoint *fallback,
                            struct endpoint *endpoint, struct error *err)
{
    if (named[0] != '\0' || interface_exists(usual))
        return interface_endpoint(named[0] != '\0' ? named : usual, endpoint, err);
    *endpoint = *fallback;
    return true;
}

/* Fills group->self and group->heartbeats. */
static bool describe_self(const struct options *options, struct group *group, struct error *err)
{
    const char *peer = options->value[OPT_ADDRESS];
    struct settings settings;
    struct endpoint route;
    struct utsname host;
    if (!address_check(peer, err))
        return false;
    if (interface_has_address(NULL, peer))
        return FAIL(err, FAULT_USAGE, "%s is this appliance's own address; give the other one's", peer);
    if (!settings_read_strictly(SETTINGS_FILE, &settings, err) || !interface_towards(peer, &route, err) ||
        uname(&host) != 0 ||
        (GIVEN(options, OPT_HEARTBEAT) &&
         !settings_set_heartbeat(&settings, options->value[OPT_HEARTBEAT], err)) ||
        (GIVEN(options, OPT_REPLICATION) &&
         !settings_set_replication(&settings, options->value[OPT_REPLICATION], err)))
        return false;

    struct member *self = &group->self;
    *group = (struct group){0};
    TEXT_COPY(self->name, host.nodename);
    bool named = settings.heartbeat[0][0] != '\0';
    group->heartbeats = 1 + (named ? settings.heartbeat[1][0] != '\0'
                                   : interface_exists("eth17") && !text_is(route.interface, "eth17"));
    if (!choose_endpoint(settings.heartbeat[0], "eth13", &route, &self->heartbeat[0], err) ||
        (group->heartbeats == 2 &&
         !choose_endpoint(settings.heartbeat[1], "eth17", &route, &self->heartbeat[1], err)) ||
        !choose_endpoint(settings.replication, "eth21", &self->heartbeat[0], &self->replication, err))
        return false;
    if (!text_is(route.interface, self->heartbeat[0].interface))
        return FAIL(
            err, FAULT_USAGE,
            "%s is reached through %s, but the primary heartbeat interface is %s; give the other appliance's "
            "address on that link, or name the interfaces with --heartbeat",
            peer, route.interface, self->heartbeat[0].interface);
    return drbd_module(err) != 0;
}

static bool check_free(const struct options *options, struct error *err)
{
    if (group_exists())
        return FAIL(err, FAULT_REFUSED,
                    "this appliance is already in an HA group; dissolve that first with 'mqha "
                    "unpair' (dlthagrp)");
    struct error why;
    if (cluster_setup_check_unused(&why))
        return true;
    if (!GIVEN(options, OPT_OVERWRITE))
        return FAIL(err, FAULT_REFUSED, "%s; to replace that cluster, add --overwrite", why.text);
    return confirm(
        options,
        "This stops the cluster that is configured here, with its resources, and replaces it. A copy of its "
        "configuration is kept in " STATE_DIR ".",
        err);
}

static void warn_of_shared_links(const struct group *group)
{
    const struct member *self = &group->self;
    if (group->heartbeats == 1 && text_is(self->heartbeat[0].interface, self->replication.interface))
        warn("heartbeats and replication share the one link %s; if it fails, the pair becomes Partitioned",
             self->replication.interface);
    else if (group->heartbeats == 1)
        warn("there is only one heartbeat link, %s", self->heartbeat[0].interface);
}

static struct link_key key_of(const char *secret)
{
    struct link_key key = {.name = "pairing"};
    crypto_stretch(secret, key.bytes);
    return key;
}

static json_t *introduction(const struct group *group)
{
    return must(json_pack("{so si}", "member", member_to_json(&group->self, group->heartbeats), "drbd",
                          drbd_module(NULL)));
}

static bool meet(const json_t *message, struct group *group, struct error *err)
{
    int heartbeats = member_from_json(json_object_get(message, "member"), &group->peer, err);
    if (heartbeats == 0)
        return false;
    if (heartbeats != group->heartbeats)
        return FAIL(err, FAULT_REFUSED,
                    "%s has %d heartbeat links and %s has %d; name the same number with --heartbeat",
                    group->self.name, group->heartbeats, group->peer.name, heartbeats);
    if (strcasecmp(group->self.name, group->peer.name) == 0)
        return FAIL(err, FAULT_REFUSED, "both appliances are called %s; give them different host names",
                    group->self.name);
    return json_int(message, "drbd") == drbd_module(NULL) ||
           FAIL(err, FAULT_REFUSED,
                "%s and %s have different major versions of the DRBD module; install the same on both",
                group->self.name, group->peer.name);
}

static bool finish(const struct group *group, struct error *err)
{
    say("Waiting for both appliances to be online.");
    if (!await_group(err))
        return false;
    warn_of_shared_links(group);
    say("The HA group of %s and %s is online.", group->self.name, group->peer.name);
    return true;
}

/* The node that waits */

static bool is_leader(const char *from, const void *peer)
{
    if (!text_is(from, peer))
        warn("ignored a connection from %s", from);
    return text_is(from, peer);
}

static struct link *await_leader(const char *peer, const struct link_key *key, struct lobby *lobby,
                                 int wait_s, struct error *err)
{
    int64_t deadline = clock_now() + (int64_t)wait_s * 1000;
    for (int wrong = 0; clock_left(deadline) > 0;) {
        char from[16];
        int fd = lobby_next(lobby, clock_left(deadline), from);
        if (fd < 0)
            continue;
        struct link *link = link_accept(fd, key, 1, HANDSHAKE_MS, err);
        if (link != NULL)
            return link;
        if (err->kind == FAULT_DENIED && ++wrong == WRONG_SECRET_MAX)
            return FAIL_NULL(err, FAULT_DENIED, "%s gave a wrong secret %d times; start again with a new one",
                             peer, wrong);
        if (err->kind == FAULT_DENIED)
            warn("%s gave a wrong secret; still waiting", peer);
    }
    return FAIL_NULL(
        err, FAULT_TIMEOUT,
        "%s did not pair within %d s; start again, and run 'mqha pair' (crthagrp) there meanwhile", peer,
        wait_s);
}

static bool each_offered_qm(const json_t *offer, bool (*action)(const struct qm *qm, struct error *err),
                            struct error *err)
{
    struct qm qm;
    FOR_EACH_ITEM (json_object_get(offer, "qms"), index, definition)
        if (!definition_from_json(definition, &qm, err) || !action(&qm, err))
            return false;
    return true;
}

static bool follow(struct link *link, const struct link_key *secret, struct group *group, struct error *err)
{
    json_auto_t *offer = link_receive(link, STEP_MS, err);
    if (offer == NULL || !meet(offer, group, err) || !each_offered_qm(offer, provision_check, err))
        return false;
    group->self.id = 3 - group->peer.id;
    json_auto_t *reply = introduction(group);
    json_auto_t *order = pairing_follow(group, link, secret, reply, STEP_MS, err);
    struct group_key key;
    struct witness witness;
    const json_t *witnessed = json_object_get(order, "witness");
    if (order == NULL || !key_from_json(json_object_get(order, "key"), &key, err) ||
        !timing_parse(json_text(order, "timing"), &group->timing, err) ||
        (witnessed != NULL && !witness_from_json(witnessed, &witness, err)))
        return false;
    say("Joining %s.", group->peer.name);
    json_auto_t *done = must(json_object());
    if (pairing_adopt(group, json_flag(order, "encrypted"), err) &&
        cluster_setup_configure(group, &key, !json_flag(offer, "replacing"), err) &&
        ownership_set_witness(witnessed != NULL ? &witness : NULL, err) &&
        each_offered_qm(offer, provision_create, err) && link_send(link, done, err))
        return true;
    /* The checks above found none of these queue managers here, so only empty copies go. */
    struct error ignored;
    if (group_exists() && each_offered_qm(offer, provision_remove, &ignored))
        cluster_setup_remove(&ignored);
    return false;
}

bool op_prepare(const struct options *options, struct error *err)
{
    int wait_s;
    bool chosen = GIVEN(options, OPT_SECRET) || GIVEN(options, OPT_SECRET_FILE);
    AUTO_FREE char *secret = offer_secret(options, &wait_s, err);
    struct group group;
    if (secret == NULL || !describe_self(options, &group, err) || !check_free(options, err))
        return false;
    AUTO_LOBBY struct lobby *lobby = lobby_open(PORT_PAIRING, is_leader, options->value[OPT_ADDRESS], err);
    if (lobby == NULL)
        return FAIL(err, err->kind, "%s; is another pairing command waiting here?", err->text);
    struct link_key key = key_of(secret);
    if (!chosen)
        say("On the other appliance, run 'mqha pair %s' and give it this secret:\n\n    %s\n",
            group.self.heartbeat[0].address, secret);
    say("Waiting up to %d s for %s.", wait_s, options->value[OPT_ADDRESS]);

    AUTO_LINK struct link *link = await_leader(options->value[OPT_ADDRESS], &key, lobby, wait_s, err);
    if (link == NULL)
        return false;
    if (!follow(link, &key, &group, err)) {
        if (!group_exists())
            seal_remove(&group, NULL);
        link_send_error(link, err);
        return false;
    }
    return cluster_setup_start(err) && finish(&group, err);
}

/* The node that leads */

static struct link *reach_follower(const char *peer, const struct link_key *key, struct error *err)
{
    int64_t deadline = clock_now() + FIND_PEER_MS;
    int fd, cause;
    do {
        fd = tcp_dial(&peer, 1, PORT_PAIRING, 2000);
        cause = errno;
    } while (fd < 0 && clock_retry(deadline, 200));
    if (fd < 0)
        return FAIL_NULL(err, FAULT_UNAVAILABLE,
                         cause == ECONNREFUSED
                             ? "%s is not waiting on port %d; run 'mqha prepare' (prepareha) there first"
                             : "%s does not answer on port %d; check the address, the cable and the firewall",
                         peer, PORT_PAIRING);
    struct link *link = link_connect(fd, key, HANDSHAKE_MS, err);
    if (link == NULL && err->kind == FAULT_DENIED)
        error_set(err, FAULT_DENIED, "the secret is wrong; give the same one as on %s", peer);
    else if (link == NULL)
        error_set(err, err->kind, "%s hung up; check that it was given this appliance's address", peer);
    return link;
}

static bool begin_replacing(struct session *session, struct group *group, json_t *qms, struct group_key *key,
                            struct error *err)
{
    struct keys keys;
    if (!session_open(session, err) || !session_need_cluster(session, err) || !keys_load(&keys, err))
        return false;
    if (session->peer != NULL || session->cib->nodes[PEER].online)
        return FAIL(err, FAULT_REFUSED, "%s is alive; only a dead appliance can be replaced",
                    session->group.peer.name);
    group->self = session->group.self;
    group->heartbeats = session->group.heartbeats;
    group->timing = session->group.timing;
    key->generation =
        (keys.other.generation > keys.current.generation ? keys.other : keys.current).generation + 1;
    for (int i = 0; i < session->cib->qm_count; i++) {
        /* Beside an empty copy, DRBD would take any other for current, and nobody would have decided that. */
        const struct cib_qm *qm = &session->cib->qms[i];
        if (qm->def.phase != PHASE_READY)
            continue;
        if (!qm->on[SELF].promoted)
            return FAIL(err, FAULT_REFUSED,
                        "%s is not primary here, so its copy may be stale; see 'mqha status %s', and if need "
                        "be accept "
                        "that with 'mqha make-primary --force %s'",
                        qm->def.name, qm->def.name, qm->def.name);
        json_array_append_new(qms, definition_to_json(&qm->def));
    }
    return true;
}

bool op_pair(const struct options *options, struct error *err)
{
    bool replacing = GIVEN(options, OPT_REPLACE);
    if (replacing &&
        (GIVEN(options, OPT_HEARTBEAT) || GIVEN(options, OPT_REPLICATION) || GIVEN(options, OPT_OVERWRITE)))
        return FAIL(err, FAULT_USAGE,
                    "this appliance keeps its links and its cluster; give those options to the new one");
    struct group group = {0};
    struct group_key key = {.generation = 1, .created = clock_wall()};
    TEXT_COPY(key.hex, crypto_random_hex(KEY_HEX_SIZE / 2).s);
    json_auto_t *qms = must(json_array());
    SESSION(session);
    AUTO_FREE char *secret = read_secret(options, err);
    if (secret == NULL || !address_check(options->value[OPT_ADDRESS], err) ||
        (replacing ? !begin_replacing(&session, &group, qms, &key, err)
                   : !describe_self(options, &group, err) || !check_free(options, err)))
        return false;
    group.self.id = replacing ? group.self.id : 1;

    struct link_key stretched = key_of(secret);
    AUTO_LINK struct link *link = reach_follower(options->value[OPT_ADDRESS], &stretched, err);
    json_auto_t *offer = introduction(&group);
    json_put_flag(offer, "replacing", replacing);
    json_object_set(offer, "qms", qms);
    json_auto_t *reply = link != NULL ? link_call(link, offer, STEP_MS, err) : NULL;
    if (reply == NULL || !meet(reply, &group, err))
        return false;
    bool encrypted;
    if (!pairing_lead(&group, link, &stretched, &encrypted, err)) {
        link_send_error(link, err);
        return false;
    }

    /* The survivor changes first: it must be ready for the new node by the time that one starts. */
    say("%s %s.", replacing ? "Adding the replacement" : "Forming the group with", group.peer.name);
    json_auto_t *order = must(json_pack("{so ss sb}", "key", key_to_json(&key), "timing",
                                        timing_name(group.timing), "encrypted", encrypted));
    struct witness witness;
    if (replacing && witness_exists()) {
        if (!witness_load(&witness, err))
            return false;
        json_object_set_new(order, "witness", witness_to_json(&witness));
    }
    if (replacing && !cluster_setup_replace_peer(&session.group, &group, &key, encrypted, err)) {
        link_send_error(link, err);
        return false;
    }
    json_auto_t *done = link_call(link, order, STEP_MS, err);
    if (done == NULL)
        return FAIL(err, err->kind, "on %s: %s", group.peer.name, err->text);
    if ((!replacing && (!pairing_adopt(&group, encrypted, err) ||
                        !cluster_setup_configure(&group, &key, true, err) || !cluster_setup_start(err))) ||
        !finish(&group, err))
        return false;
    session_unlock(&session);
    for (int i = 0; replacing && i < session.cib->qm_count; i++)
        if (session.cib->qms[i].on[SELF].promoted && !await_in_sync(&session.cib->qms[i].def, err))
            return false;
    return true;
}
