/* Making, changing and deleting the pair's routers. Each command waits for its change to take effect. */
#include "addons/router/cmd_route.h"

#include <string.h>

#include "addons/router/resource.h"
#include "addons/router/rules_file.h"
#include "base/clock.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "system/broker/profile.h"

#define POLL_MS 250
#define DRAIN_WAIT_S 60
#define LIST_SIZE (ROUTING_CHANNEL_MAX * (ROUTING_NAME_MAX + 1) + 1)

enum qmgr_state {
    IN_SERVICE,
    SUSPENDED,
    DRAINED
};

static bool open_routers(struct session *session, struct routers *routers, struct error *err)
{
    return recovery_open(session, err) && session_need_cluster(session, err) && routers_read(routers, err);
}

static const struct router_definition *open_router(struct session *session, struct routers *routers,
                                                   const struct options *options, struct error *err)
{
    return open_routers(session, routers, err) ? routers_find(routers, options->value[OPT_ROUTER], err)
                                               : NULL;
}

/* The rules as the CIB holds them, for the caller to free. */
static char *pack(const char *path, const struct routing *rules, struct error *err)
{
    if (rules == NULL || !rules_file_check_runnable(path, rules, err))
        return NULL;
    char *text = rules_file_text(rules);
    for (char *end = text; (end = strchr(end, '\n')) != NULL;)
        *end = '|';
    if (strlen(text) <= ROUTER_RULES_MAX)
        return text;
    error_set(err, FAULT_REFUSED,
              "%s has %zu bytes without its comments and defaults, and a router of the pair holds %d; let "
              "[queue *@QM] stand for the queues that are alike",
              path, strlen(text), ROUTER_RULES_MAX);
    text_free(&text);
    return NULL;
}

static bool await_rules(const struct session *session, const struct router_definition *router,
                        struct error *err)
{
    AUTO_ROUTING struct routing *rules = router_rules(router, err);
    if (rules == NULL)
        return false;
    struct text digest = rules_file_digest(rules);
    for (int64_t deadline = clock_now() + AWAIT_SHORT_MS;;) {
        json_auto_t *survey = router_survey(&session->group, router->name);
        json_t *failures = json_object_get(survey, "failures");
        if (text_is(json_text(survey, "rules"), digest.s))
            return true;
        if (!json_flag(survey, "running") && json_object_size(failures) == 2)
            return FAIL(err, FAULT_FAILED, "router %s starts on neither appliance: %s", router->name,
                        json_text(failures, session->group.self.name));
        if (!clock_retry(deadline, POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "router %s has not loaded its rules; see 'mqha route status %s'",
                        router->name, router->name);
    }
}

static bool check_address_unused(struct session *session, const struct routers *routers,
                                 const struct endpoint *endpoint, struct error *err)
{
    for (int i = 0; i < routers->count; i++) {
        AUTO_ROUTING struct routing *rules = router_rules(&routers->each[i], NULL);
        if (rules != NULL && text_is(ip_text(&rules->listen.ip).s, endpoint->address))
            return FAIL(err, FAULT_REFUSED, "%s is in use by router %s; choose another address",
                        endpoint->address, routers->each[i].name);
    }
    return address_check_free(session, endpoint, err);
}

static bool check_installed(struct session *session, const char *name, struct error *err)
{
    for (int side = SELF; side <= PEER; side++) {
        json_auto_t *reply = session_ask(session, side, REQUEST_ROUTER, NULL,
                                         json_pack("{ss sb}", "name", name, "afresh", true), err);
        if (reply == NULL)
            return false;
        if (!json_flag(reply, "installed"))
            return FAIL(err, FAULT_UNAVAILABLE, "%s has no router; install the package mqha-router there",
                        session_name(session, side));
    }
    return true;
}

static bool check_probe(const struct routing *rules, struct error *err)
{
    struct profile profile;
    return rules->probe[0] == '\0' || profile_load(rules->probe, &profile, err);
}

bool op_route_create(const struct options *options, struct error *err)
{
    const char *path = options->value[OPT_RULES];
    struct router_definition router = {.name = options->value[OPT_ROUTER],
                                       .interface = options->value[OPT_INTERFACE]};
    struct endpoint endpoint;
    if (!router_check_name(router.name, err))
        return false;
    if (!name_is_plain(router.interface) || !TEXT_COPY(endpoint.interface, router.interface))
        return FAIL(err, FAULT_USAGE, "'%s' is not the name of an interface",
                    text_printable(router.interface).s);
    AUTO_ROUTING struct routing *rules = rules_file_read(path, err);
    AUTO_FREE char *packed = pack(path, rules, err);
    SESSION(session);
    ROUTERS(routers);
    if (packed == NULL || !check_probe(rules, err) ||
        !address_parse_floating(ip_text(&rules->listen.ip).s, endpoint.address, err) ||
        !open_routers(&session, &routers, err) || !session_need_peer(&session, err))
        return false;
    if (routers_find(&routers, router.name, NULL) != NULL)
        return FAIL(err, FAULT_REFUSED, "router %s exists; 'mqha route apply' changes its rules",
                    router.name);
    if (routers.count == ROUTER_MAX)
        return FAIL(err, FAULT_REFUSED, "a pair has at most %d routers; delete one", ROUTER_MAX);
    for (int i = 0; rules->mode == MODE_MESSAGES && i < session.cib->qm_count; i++)
        if (session.cib->qms[i].def.port == rules->listen.port)
            return FAIL(err, FAULT_REFUSED,
                        "queue manager %s listens on port %d of every address; set another port in the "
                        "router's 'listen'",
                        session.cib->qms[i].def.name, rules->listen.port);
    router.rules = packed;
    if (!check_installed(&session, router.name, err) ||
        !check_address_unused(&session, &routers, &endpoint, err) ||
        !pacemaker_change(cib_put_router, &router, err))
        return false;
    if (!await_rules(&session, &router, err)) {
        if (err->kind == FAULT_FAILED)
            pacemaker_change(cib_remove_router, &router, NULL);
        return false;
    }
    say("Router %s serves at %s.", router.name, place_text(&rules->listen).s);
    return true;
}

/* The names in the list that the rules still have, minus `without`, plus `with`. Both may be NULL. */
static void edit_list(char edited[LIST_SIZE], const char *list, const struct routing *rules,
                      const char *without, const char *with)
{
    AUTO_FREE char *copy = must(strdup(list != NULL ? list : ""));
    char *rest;
    edited[0] = '\0';
    for (char *name = strtok_r(copy, " ", &rest); name != NULL; name = strtok_r(NULL, " ", &rest))
        if (routing_find_qmgr(rules, name) >= 0 && !text_is(name, without))
            text_append(edited, LIST_SIZE, "%s%s", edited[0] != '\0' ? " " : "", name);
    if (with != NULL)
        text_append(edited, LIST_SIZE, "%s%s", edited[0] != '\0' ? " " : "", with);
}

/* Stores the router with `qm`, which may be NULL, in that state. */
static bool change(const struct session *session, struct router_definition router,
                   const struct routing *rules, const char *qm, enum qmgr_state state, struct error *err)
{
    char suspended[LIST_SIZE], drained[LIST_SIZE];
    edit_list(suspended, router.suspended, rules, qm, state == SUSPENDED ? qm : NULL);
    edit_list(drained, router.drained, rules, qm, state == DRAINED ? qm : NULL);
    router.suspended = suspended;
    router.drained = drained;
    json_auto_t *before = router_survey(&session->group, router.name);
    if (!pacemaker_change(cib_put_router, &router, err))
        return false;
    if (json_flag(before, "running"))
        return await_rules(session, &router, err);
    warn("router %s is not known to be running; the change is stored, and applies when it runs", router.name);
    return true;
}

bool op_route_apply(const struct options *options, struct error *err)
{
    const char *path = options->value[OPT_RULES];
    AUTO_ROUTING struct routing *rules = rules_file_read(path, err);
    AUTO_FREE char *packed = pack(path, rules, err);
    SESSION(session);
    ROUTERS(routers);
    const struct router_definition *found =
        packed != NULL && check_probe(rules, err) ? open_router(&session, &routers, options, err) : NULL;
    if (found == NULL)
        return false;
    struct router_definition router = *found;
    AUTO_ROUTING struct routing *before = router_rules(&router, NULL);
    router.rules = packed;
    if ((before != NULL && !rules_file_check_change(path, before, rules, err)) ||
        !change(&session, router, rules, NULL, IN_SERVICE, err))
        return false;
    say("Router %s has the new rules.", router.name);
    return true;
}

static bool set_state(struct session *session, const struct options *options, enum qmgr_state state,
                      struct error *err)
{
    const char *qm = options->value[OPT_QM];
    ROUTERS(routers);
    const struct router_definition *router = open_router(session, &routers, options, err);
    if (router == NULL)
        return false;
    AUTO_ROUTING struct routing *rules =
        router_rules(&(struct router_definition){.name = router->name, .rules = router->rules}, err);
    if (rules == NULL)
        return false;
    int index = routing_find_qmgr(rules, qm);
    if (index < 0)
        return FAIL(err, FAULT_NOT_FOUND,
                    "router %s has no queue manager %s; 'mqha route status %s' shows them", router->name,
                    text_printable(qm).s, router->name);
    if ((state < DRAINED && rules->qmgrs[index].drained) ||
        (state < SUSPENDED && rules->qmgrs[index].suspended))
        return FAIL(err, FAULT_REFUSED,
                    "the rules themselves suspend or drain %s; change its [qmgr] and apply them", qm);
    return change(session, *router, rules, qm, state, err);
}

bool op_route_suspend(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!set_state(&session, options, SUSPENDED, err))
        return false;
    say("%s is suspended: it is used only if all others of its rank are suspended too.",
        options->value[OPT_QM]);
    return true;
}

bool op_route_resume(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!set_state(&session, options, IN_SERVICE, err))
        return false;
    say("%s is resumed.", options->value[OPT_QM]);
    return true;
}

/* -1 if the router may run on a peer that does not answer. */
static int connections_to(const struct group *group, const char *router, const char *qm)
{
    json_auto_t *survey = router_survey(group, router);
    int count = json_is_null(json_object_get(survey, "running")) ? -1 : 0;
    FOR_EACH_ITEM (json_object_get(survey, "channels"), index, channel)
        count += text_is(json_text(channel, "qmgr"), qm) ? (int)json_int(channel, "connections") : 0;
    return count;
}

bool op_route_drain(const struct options *options, struct error *err)
{
    const char *qm = options->value[OPT_QM];
    int64_t wait_s = DRAIN_WAIT_S;
    if (GIVEN(options, OPT_TIMEOUT) && !text_to_int(options->value[OPT_TIMEOUT], 0, 86400, &wait_s))
        return FAIL(err, FAULT_USAGE, "--timeout takes 0 to 86400 seconds");
    SESSION(session);
    if (!set_state(&session, options, DRAINED, err))
        return false;
    session_unlock(&session);
    say("%s gets nothing new. Waiting for its connections to end.", qm);
    int64_t deadline = clock_now() + 1000 * wait_s;
    int left;
    while ((left = connections_to(&session.group, options->value[OPT_ROUTER], qm)) != 0 &&
           clock_retry(deadline, POLL_MS))
        continue;
    if (left < 0)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "%s does not answer, so it is not known whether %s has connections",
                    session.group.peer.name, qm);
    if (left > 0)
        return FAIL(err, FAULT_TIMEOUT,
                    "%s still has %d connections; it stays drained, and they end when their clients leave",
                    qm, left);
    say("%s is drained. The messages that it holds are still there for its consumers.", qm);
    return true;
}

bool op_route_delete(const struct options *options, struct error *err)
{
    SESSION(session);
    ROUTERS(routers);
    const struct router_definition *router = open_router(&session, &routers, options, err);
    if (router == NULL ||
        !confirm(options,
                 text_of("This disconnects the clients of router %s and discards its rules.", router->name).s,
                 err) ||
        !pacemaker_change(cib_remove_router, router, err))
        return false;
    for (int64_t deadline = clock_now() + AWAIT_SHORT_MS;;) {
        json_auto_t *survey = router_survey(&session.group, router->name);
        if (!json_flag(survey, "held"))
            break;
        if (!clock_retry(deadline, POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "Pacemaker has not stopped router %s; is it in maintenance mode?",
                        router->name);
    }
    say("Router %s is deleted.", router->name);
    return true;
}
