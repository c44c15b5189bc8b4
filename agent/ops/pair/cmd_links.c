/* Changing the pair's links while it serves. */
#include <string.h>

#include "base/clock.h"
#include "ha/encryption/exchange.h"
#include "ha/peer/client.h"
#include "ops/pair/cluster_setup.h"
#include "ops/pair/cmd_pair.h"
#include "ops/pair/link_plan.h"
#include "ops/pair/relink.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "system/net/interfaces.h"

#define LINK_WAIT_MS 30000
#define STEPS_MAX 8

static struct member *member_on(struct group *group, enum side side)
{
    return side == SELF ? &group->self : &group->peer;
}

/* As that node stores it. */
static json_t *group_for(const struct group *group, enum side side)
{
    struct group mirrored = *group;
    mirrored.self = group->peer;
    mirrored.peer = group->self;
    return group_to_json(side == SELF ? group : &mirrored);
}

/* This node, then the peer. `group` may be NULL. */
static bool both_take(struct session *session, const char *step, const struct group *group, struct error *err)
{
    for (int side = SELF; side <= PEER; side++)
        if (!session_do(
                session, side, REQUEST_RELINK, NULL,
                json_pack("{ss so*}", "step", step, "group", group != NULL ? group_for(group, side) : NULL),
                err))
            return false;
    return true;
}

static bool ask_endpoint(struct session *session, enum side side, const char *key, const char *word,
                         struct endpoint *endpoint, struct error *err)
{
    json_t *extra = must(json_pack("{ss}", "step", "resolve"));
    json_put_text(extra, key, word);
    json_auto_t *reply = session_ask(session, side, REQUEST_RELINK, NULL, extra, err);
    int count;
    return reply != NULL && endpoints_parse(json_text(reply, "endpoint"), endpoint, 1, &count, err);
}

/* Gives their number, or 0. Where the list is the other node's, only its interfaces count. */
static int resolve_list(struct session *session, enum side side, const char *list, bool borrowed,
                        struct endpoint *endpoints, int max, struct error *err)
{
    AUTO_FREE char *copy = must(strdup(list));
    int count = 0;
    char *rest;
    for (char *word = strtok_r(copy, ", ", &rest); word != NULL; word = strtok_r(NULL, ", ", &rest)) {
        if (count == max)
            return FAIL(err, FAULT_USAGE, "give at most %d in '%s'", max, text_printable(list).s);
        if (!ask_endpoint(session, side, "link",
                          borrowed && strchr(word, '@') != NULL ? strchr(word, '@') + 1 : word,
                          &endpoints[count++], err))
            return 0;
    }
    return count > 0 ? count : FAIL(err, FAULT_USAGE, "name an interface for each link");
}

static bool resolve(struct session *session, const struct options *options, struct group *wanted,
                    struct error *err)
{
    const char *heartbeats[] = {options->value[OPT_HEARTBEAT], options->value[OPT_PEER_HEARTBEAT]};
    const char *replication[] = {options->value[OPT_REPLICATION], options->value[OPT_PEER_REPLICATION]};
    int counts[2] = {wanted->heartbeats, wanted->heartbeats};
    for (int side = SELF; side <= PEER; side++) {
        struct member *member = member_on(wanted, side);
        bool borrowed = side == PEER && heartbeats[PEER] == NULL;
        const char *list = heartbeats[borrowed ? SELF : side];
        if (list != NULL && (counts[side] = resolve_list(session, side, list, borrowed, member->heartbeat,
                                                         HEARTBEAT_MAX, err)) == 0)
            return false;
        borrowed = side == PEER && replication[PEER] == NULL;
        list = replication[borrowed ? SELF : side];
        if (list != NULL && resolve_list(session, side, list, borrowed, &member->replication, 1, err) == 0)
            return false;
        if (counts[side] == 2 && text_is(member->heartbeat[0].address, member->heartbeat[1].address))
            return FAIL(err, FAULT_USAGE, "the heartbeat address %s is given twice",
                        member->heartbeat[0].address);
    }
    wanted->heartbeats = counts[SELF];
    wanted->first_link = 0;
    return counts[SELF] == counts[PEER] ||
           FAIL(err, FAULT_USAGE, "both appliances need the same number of heartbeat links");
}

static bool is_link(const struct endpoint *own, const struct endpoint *other, const struct endpoint *self,
                    const struct endpoint *peer)
{
    return link_plan_same(own, self) && link_plan_same(other, peer);
}

static bool check_link(struct session *session, const struct endpoint *own, const struct endpoint *other,
                       struct error *err)
{
    const struct endpoint ends[] = {*own, *other, *own};
    for (int side = SELF; side <= PEER; side++)
        if (!session_do(session, side, REQUEST_RELINK, NULL,
                        json_pack("{ss ss}", "step", "check", "ends", endpoints_text(ends + side, 2).s), err))
            return false;
    return true;
}

static bool same_replication(const struct group *one, const struct group *other)
{
    return is_link(&one->self.replication, &one->peer.replication, &other->self.replication,
                   &other->peer.replication);
}

/* A heartbeat link that stays where it is may be down. */
static bool check_new_links(struct session *session, const struct group *wanted, struct error *err)
{
    const struct group *now = &session->group;
    for (int i = 0; i < wanted->heartbeats; i++) {
        const struct endpoint *own = &wanted->self.heartbeat[i], *other = &wanted->peer.heartbeat[i];
        bool stays = now->first_link == 0 && i < now->heartbeats &&
                     is_link(own, other, &now->self.heartbeat[i], &now->peer.heartbeat[i]);
        if (!stays && !check_link(session, own, other, err))
            return false;
    }
    return same_replication(now, wanted) ||
           check_link(session, &wanted->self.replication, &wanted->peer.replication, err);
}

/* Waits until each link's state is known, and the one at `needed`, unless that is -1, is up. */
static bool read_links(const struct group *group, int needed, bool up[HEARTBEAT_MAX])
{
    for (int64_t deadline = clock_now() + LINK_WAIT_MS;;) {
        AUTO_REPORT struct pair_report *status = daemon_status(NULL);
        bool known = status != NULL && status->heartbeat_count == group->heartbeats;
        for (int i = 0; i < HEARTBEAT_MAX; i++) {
            up[i] = known && i < group->heartbeats && status->heartbeats[i].state == LINK_UP;
            known = known && (i >= group->heartbeats || status->heartbeats[i].state != LINK_UNKNOWN);
        }
        if (known && (needed < 0 || up[needed]))
            return true;
        if (!clock_retry(deadline, AWAIT_POLL_MS))
            return false;
    }
}

/* mqhad comes before Corosync, so that it never misses a link that has been removed. */
static bool apply_heartbeats(struct session *session, const struct group *group, struct error *err)
{
    session->group = *group;
    return both_take(session, "store", group, err) && both_take(session, "restart", NULL, err) &&
           cluster_setup_reload(err) && await_group(err);
}

static bool change_heartbeats(struct session *session, const struct group *wanted, struct error *err)
{
    bool up[HEARTBEAT_MAX];
    read_links(&session->group, -1, up);
    for (int steps = 0; steps < STEPS_MAX; steps++) {
        const struct group before = session->group;
        struct group next = before;
        int at;
        enum link_step step = link_plan_step(&next, wanted, up, &at);
        if (step == LINKS_STUCK)
            return FAIL(err, FAULT_REFUSED,
                        "the heartbeat link that would be left is not available; see 'mqha links'");
        if (step == LINKS_DONE) {
            session->group = next;
            return true;
        }
        const struct endpoint *own = &(step == LINKS_ADDED ? &next : &before)->self.heartbeat[at];
        say("%s the heartbeat link from %s on %s.", step == LINKS_ADDED ? "Adding" : "Removing", own->address,
            own->interface);
        if (!apply_heartbeats(session, &next, err))
            return false;
        if (!read_links(&next, step == LINKS_ADDED ? at : -1, up) && step == LINKS_ADDED) {
            say("That link does not work, and is being removed again.");
            return apply_heartbeats(session, &before, err) &&
                   FAIL(err, FAULT_REFUSED, "no heartbeat passes over %s; let UDP ports %d and %d pass there",
                        own->interface, PORT_HEARTBEAT_BASE, PORT_HEARTBEAT_BASE + 1);
        }
    }
    return FAIL(err, FAULT_FAILED, "the heartbeat links keep failing; see 'mqha links'");
}

static bool has_two_replicas(const struct cib_qm *qm)
{
    return qm->on[SELF].replica_active && qm->on[PEER].replica_active;
}

static bool check_in_sync(const struct session *session, struct error *err)
{
    for (const struct cib_qm *qm = session->cib->qms; qm < session->cib->qms + session->cib->qm_count; qm++) {
        struct qm_report report;
        if (!await_report(&qm->def, &report, err))
            return false;
        /* Without a link that works there is nothing to lose. */
        if ((report.replicating && !report.in_sync) || report.status == STATUS_PARTITIONED)
            return FAIL(err, FAULT_REFUSED,
                        "the status of %s is '%s'; replication can move once that is Normal", qm->def.name,
                        report_status_name(&report));
    }
    return true;
}

/* Both nodes store the link before either drops a connection, so that their keys are for the same one. */
static bool move_replication(struct session *session, const struct group *from, const struct group *to,
                             struct error *err)
{
    struct error why;
    say("Moving replication to %s on %s.", to->self.replication.address, to->self.replication.interface);
    session->group = *to;
    if (!both_take(session, "store", to, err) || !both_take(session, "replicas", from, err))
        return false;
    /* The keys' lock is held until the link closes, so this has one of its own. mqhad's worker would do it
     * too. */
    AUTO_LINK struct link *peer = peer_open(to, LINK_WAIT_MS / 10, NULL, &why);
    if (peer != NULL)
        exchange_renew_now(to, peer, &why);
    link_close(&peer);
    if (!both_take(session, "restart", NULL, err))
        return false;
    for (const struct cib_qm *qm = session->cib->qms; qm < session->cib->qms + session->cib->qm_count; qm++)
        if (has_two_replicas(qm) && !await_in_sync(&qm->def, err))
            return false;
    return true;
}

static bool change_replication(struct session *session, const struct group *wanted, bool again,
                               struct error *err)
{
    const struct group before = session->group;
    struct group after = before;
    after.self.replication = wanted->self.replication;
    after.peer.replication = wanted->peer.replication;
    bool same = same_replication(&before, &after);
    if ((same && !again) || move_replication(session, &before, &after, err))
        return true;
    struct error why;
    if (same || err->kind != FAULT_UNAVAILABLE)
        return false;
    say("That link does not work, so replication goes back.");
    if (!move_replication(session, &after, &before, &why) || !both_take(session, "finish", NULL, &why))
        warn("%s", why.text);
    return FAIL(err, err->kind, "%s. %s must pass TCP ports %d to %d, and ESP", err->text,
                after.self.replication.interface, PORT_PROBE_BASE, PORT_REPLICATION_BASE + QM_MAX - 1);
}

/* *unfinished: an earlier change was cut short, so the nodes or their Corosyncs may be a step apart. */
static bool look_at_nodes(struct session *session, bool *unfinished, struct error *err)
{
    *unfinished = false;
    for (int side = SELF; side <= PEER; side++) {
        json_auto_t *reply =
            session_ask(session, side, REQUEST_RELINK, NULL, json_pack("{ss}", "step", "look"), err);
        if (reply == NULL)
            return false;
        *unfinished = *unfinished || json_flag(reply, "unfinished");
    }
    return true;
}

static bool relink(struct session *session, const struct options *options, struct error *err)
{
    bool unfinished;
    struct group wanted = session->group;
    if (!look_at_nodes(session, &unfinished, err) || !resolve(session, options, &wanted, err) ||
        !check_new_links(session, &wanted, err) ||
        (!unfinished && !same_replication(&session->group, &wanted) && !check_in_sync(session, err)))
        return false;
    json_auto_t *now = group_to_json(&session->group);
    json_auto_t *then = group_to_json(&wanted);
    if (unfinished || !json_equal(now, then)) {
        const struct group own = session->group;
        if (!both_take(session, "begin", &wanted, err) ||
            (unfinished && !apply_heartbeats(session, &own, err)) ||
            !change_heartbeats(session, &wanted, err) ||
            !change_replication(session, &wanted, unfinished, err))
            return false;
        /* An interface may have changed under the same address, which takes no step. */
        json_auto_t *stored = group_load(&wanted, err) ? group_to_json(&wanted) : NULL;
        if (stored == NULL ||
            (!json_equal(stored, then) && !apply_heartbeats(session, &session->group, err)) ||
            !both_take(session, "finish", NULL, err))
            return false;
    }
    return op_links(&(struct options){0}, err);
}

bool op_set_links(const struct options *options, struct error *err)
{
    if (!GIVEN(options, OPT_HEARTBEAT) && !GIVEN(options, OPT_PEER_HEARTBEAT) &&
        !GIVEN(options, OPT_REPLICATION) && !GIVEN(options, OPT_PEER_REPLICATION))
        return FAIL(err, FAULT_USAGE, "say what to change; 'mqha links set --help' lists it");
    SESSION(session);
    return recovery_open(&session, err) && session_need_peer(&session, err) && relink(&session, options, err);
}

/* The peer's end is wherever it reaches this one from. */
bool op_sethalink(const struct options *options, struct error *err)
{
    const char *address = options->value[OPT_ADDRESS];
    if (GIVEN(options, OPT_DELETE) == (address != NULL))
        return FAIL(err, FAULT_USAGE, "give either -r IP or -d");
    SESSION(session);
    if ((address != NULL && !address_check(address, err)) || !recovery_open(&session, err) ||
        !session_need_peer(&session, err))
        return false;
    struct endpoint own = session.group.self.heartbeat[0], other = session.group.peer.heartbeat[0];
    if (address != NULL && !interface_has_address(NULL, address))
        return FAIL(err, FAULT_USAGE, "%s is not an address of this appliance", address);
    if (address == NULL && interface_exists("eth21") && !relink_resolve(&session.group, "eth21", &own, err))
        return false;
    if (!ask_endpoint(&session, PEER, "towards", address != NULL ? address : own.address, &other, err) ||
        (address != NULL && !interface_towards(other.address, &own, err)))
        return false;
    struct text ends[] = {text_of("%s@%s", address != NULL ? address : own.address, own.interface),
                          text_of("%s", endpoints_text(&other, 1).s)};
    return relink(
        &session,
        &(struct options){.value = {[OPT_REPLICATION] = ends[SELF].s, [OPT_PEER_REPLICATION] = ends[PEER].s}},
        err);
}
