#include "ops/declare/agenda.h"

#include <stdlib.h>
#include <string.h>

#include "ops/declare/agenda_qm.h"
#include "ops/declare/keys.h"

const char *action_name(enum action action)
{
    static const char *const names[ACTIONS] = {
        [ACTION_PAIR] = "pair",
        [ACTION_PREPARE] = "prepare",
        [ACTION_RENAME_NODE] = "rename-node",
        [ACTION_LINKS] = "links set",
        [ACTION_MOVE_WITNESS] = "witness move",
        [ACTION_TIMING] = "timing",
        [ACTION_REMOVE_WITNESS] = "witness remove",
        [ACTION_DELETE_ROUTER] = "route delete",
        [ACTION_REMOVE_DR] = "dr remove",
        [ACTION_REMOVE_ADDRESS] = "address remove",
        [ACTION_STOP_FIRST] = "stop",
        [ACTION_DELETE] = "delete",
        [ACTION_UNLINK_SITE] = "dr unlink",
        [ACTION_ADD_WITNESS] = "witness add",
        [ACTION_RENAME] = "set --name",
        [ACTION_PORT] = "set --port",
        [ACTION_REPLICATE] = "replicate",
        [ACTION_CREATE] = "create",
        [ACTION_CREATE_ON_ANY_PORT] = "create",
        [ACTION_GROW] = "grow",
        [ACTION_FAIL_BACK] = "set --fail-back",
        [ACTION_START] = "start",
        [ACTION_PREFER] = "prefer",
        [ACTION_RUN_SETTINGS] = "apply",
        [ACTION_ADD_ADDRESS] = "address add",
        [ACTION_LINK_SITE] = "dr link",
        [ACTION_ADD_DR] = "dr add",
        [ACTION_REMOVE_DNS] = "dns remove",
        [ACTION_SET_DNS] = "dns set",
        [ACTION_CREATE_ROUTER] = "route create",
        [ACTION_APPLY_RULES] = "route apply",
        [ACTION_STOP] = "stop",
    };
    return names[action];
}

void agenda_free(struct agenda *agenda)
{
    free(agenda->tasks);
    json_decref(agenda->notes);
    *agenda = (struct agenda){0};
}

/* The first node of the file leads. */
static void plan_pairing(struct planner *planner)
{
    const struct section *first = spec_node(planner->wanted, 0),
                         *pair = spec_find(planner->wanted, SPEC_PAIR, "");
    planner->self = spec_node_position(planner->wanted, planner->live->host);
    if (planner->self < 0) {
        spec_fault(planner->faults, first->line, "this machine is called %s, and the file has no such node",
                   text_printable(planner->live->host).s);
        planner->self = 0;
    }
    const struct section *own = spec_node(planner->wanted, planner->self);
    const struct section *other = spec_node(planner->wanted, 1 - planner->self);
    struct endpoint links[QM_ADDRESS_MAX];
    if (spec_endpoints(other, SPEC_HEARTBEAT, links) == 0) {
        spec_fault(planner->faults, other->line,
                   "to form the pair, each node needs 'heartbeat = ADDRESS@INTERFACE'");
        return;
    }
    if (pair == NULL)
        spec_fault(planner->faults, first->line, "to form the pair, add a [pair] with a secret_file");
    else
        planner_need_secret(planner, pair, SPEC_SECRET_FILE, SPEC_SECRET);
    struct task *task =
        planner->self == 0
            ? planner_add(planner, ACTION_PAIR, own, 0, "Form the pair with %s", other->name)
            : planner_add(planner, ACTION_PREPARE, own, 0, "Wait for %s to form the pair", other->name);
    TEXT_COPY(task->detail, links[0].address);
}

/* A file that is meant for another pair must change nothing. */
static bool match_nodes(struct planner *planner)
{
    const struct spec *live = planner->live;
    for (int i = 0; i < 2; i++) {
        const struct section *node = spec_node(planner->wanted, i);
        int position = spec_node_position(live, node->name);
        if (position < 0 && node->value[SPEC_WAS] != NULL)
            position = spec_node_position(live, node->value[SPEC_WAS]);
        if (position < 0 || (i == 1 && position == planner->node_of[0])) {
            spec_fault(planner->faults, node->line,
                       "the nodes of this pair are %s and %s; to rename one, add 'was = ' and its name",
                       spec_node(live, 0)->name, spec_node(live, 1)->name);
            return false;
        }
        planner->node_of[i] = position;
    }
    return true;
}

static void plan_nodes(struct planner *planner)
{
    bool changed[SPEC_KEYS] = {false};
    const struct section *own = NULL;
    for (int i = 0; i < 2; i++) {
        const struct section *node = spec_node(planner->wanted, i);
        const struct section *live = spec_node(planner->live, planner->node_of[i]);
        own = planner->node_of[i] == planner->self ? node : own;
        if (live->unfinished[SPEC_WAS] || spec_node_position(planner->live, node->name) < 0)
            planner_add(planner, ACTION_RENAME_NODE, node, INTERRUPTS, "Rename the node %s to %s", live->name,
                        node->name)
                ->on_peer = own != node;
        for (enum spec_key key = SPEC_HEARTBEAT; key <= SPEC_REPLICATION; key++)
            changed[key] = changed[key] || planner_differs(node, live, key);
    }
    if (changed[SPEC_HEARTBEAT] || changed[SPEC_REPLICATION])
        planner_add(planner, ACTION_LINKS, own, 0, "%s%s%s",
                    changed[SPEC_HEARTBEAT] ? "Change the heartbeat links" : "",
                    !changed[SPEC_REPLICATION] ? ""
                    : changed[SPEC_HEARTBEAT]  ? ", and move"
                                               : "Move",
                    changed[SPEC_REPLICATION] ? " replication, which pauses writes for a moment" : "");
}

static void plan_timing(struct planner *planner)
{
    const struct section *wanted = spec_find(planner->wanted, SPEC_PAIR, "");
    const struct section *live = spec_find(planner->live, SPEC_PAIR, "");
    const char *profile = wanted != NULL ? wanted->value[SPEC_TIMING] : NULL;
    if (profile != NULL && planner_need_pair(planner, wanted, "") &&
        (live != NULL ? planner_differs(wanted, live, SPEC_TIMING)
                      : !text_is(profile, timing_name(TIMING_DEFAULT))))
        planner_add(planner, ACTION_TIMING, wanted, 0, "Set the timing profile %s", profile);
}

/* How many addresses of the first list the second has. */
static int hosts_in_common(const char *one, const char *other)
{
    int count = 0;
    struct text copy = text_of("%s", one);
    for (char *rest = copy.s, *host; (host = strsep(&rest, ",")) != NULL;)
        count += strstr(text_of(",%s,", other).s, text_of(",%s,", host).s) != NULL;
    return count;
}

static void plan_witness(struct planner *planner)
{
    const struct section *wanted = spec_find(planner->wanted, SPEC_WITNESS, "");
    const struct section *live = spec_find(planner->live, SPEC_WITNESS, "");
    if (wanted == NULL) {
        if (live != NULL && planner_may_delete(planner, text_of("the witness")))
            planner_add(planner, ACTION_REMOVE_WITNESS, live, DELETES, "Remove the witness");
    } else if (live == NULL || live->unfinished[SPEC_SECRET]) {
        planner_need_pair(planner, wanted, "");
        planner_need_secret(planner, wanted, SPEC_SECRET_FILE, SPEC_SECRET);
        planner_add(planner, ACTION_ADD_WITNESS, wanted, 0, "Add the witness that waits at %s",
                    wanted->value[SPEC_HOSTS]);
    } else if (planner_differs(wanted, live, SPEC_HOSTS)) {
        planner_add(planner, ACTION_MOVE_WITNESS, wanted, 0, "Reach the witness at %s",
                    wanted->value[SPEC_HOSTS]);
    }
}

static void plan_site(struct planner *planner)
{
    const struct section *wanted = spec_find(planner->wanted, SPEC_SITE, "");
    const struct section *live = spec_find(planner->live, SPEC_SITE, "");
    bool needed = false;
    FOR_EACH_SECTION (qm, planner->live, SPEC_QM)
        needed = needed || text_is(qm->value[SPEC_DR], "secondary");
    FOR_EACH_SECTION (qm, planner->wanted, SPEC_QM) {
        needed = needed || text_is(qm->value[SPEC_DR], "yes") || text_is(qm->value[SPEC_DR], "secondary");
        if (wanted == NULL && live == NULL && text_is(qm->value[SPEC_DR], "yes"))
            spec_fault(planner->faults, qm->lines[SPEC_DR],
                       "this site is linked to no other; add a [dr] section");
    }
    if (wanted == NULL) {
        if (live != NULL && !needed && planner_may_delete(planner, text_of("the link to the other site")))
            planner_add(planner, ACTION_UNLINK_SITE, live, DELETES, "Forget the other site");
    } else if (live == NULL) {
        planner_need_secret(planner, wanted, SPEC_SECRET_FILE, SPEC_SECRET);
        planner_add(planner, ACTION_LINK_SITE, wanted, 0, "Link to the site that waits at %s",
                    wanted->value[SPEC_HOSTS]);
    } else if (hosts_in_common(wanted->value[SPEC_HOSTS], live->value[SPEC_HOSTS]) == 0) {
        spec_fault(planner->faults, wanted->lines[SPEC_HOSTS],
                   "this site is linked to the one at %s; run 'mqha dr unlink' first",
                   live->value[SPEC_HOSTS]);
    }
}

static void plan_routers(struct planner *planner)
{
    FOR_EACH_SECTION (live, planner->live, SPEC_ROUTER)
        if (spec_find(planner->wanted, SPEC_ROUTER, live->name) == NULL &&
            planner_may_delete(planner, text_of("the router %s", live->name)))
            planner_add(planner, ACTION_DELETE_ROUTER, live, INTERRUPTS | DELETES, "Delete the router %s",
                        live->name);
    FOR_EACH_SECTION (router, planner->wanted, SPEC_ROUTER) {
        const struct section *live = spec_find(planner->live, SPEC_ROUTER, router->name);
        if (live == NULL && planner_need_pair(planner, router, ""))
            planner_add(planner, ACTION_CREATE_ROUTER, router, 0, "Create the router %s", router->name);
        else if (live != NULL && planner_differs(router, live, SPEC_INTERFACE))
            spec_fault(planner->faults, router->lines[SPEC_INTERFACE],
                       "%s is on %s, which cannot change; delete the router first", live->name,
                       live->value[SPEC_INTERFACE]);
        else if (live != NULL && planner_differs(router, live, SPEC_RULE))
            planner_add(planner, ACTION_APPLY_RULES, router, 0, "Give the router %s its new rules",
                        router->name);
    }
}

struct agenda agenda_make(const struct spec *wanted, const struct spec *live, bool prune, json_t *faults)
{
    bool paired = spec_node(live, 1) != NULL, has_nodes = spec_node(wanted, 1) != NULL;
    struct planner planner = {wanted,
                              live,
                              prune,
                              faults,
                              paired || has_nodes,
                              live->self,
                              .node_of = {0, 1},
                              .agenda.notes = must(json_array())};
    if (has_nodes && paired && match_nodes(&planner))
        plan_nodes(&planner);
    else if (has_nodes && !paired)
        plan_pairing(&planner);
    plan_timing(&planner);
    plan_witness(&planner);
    plan_site(&planner);
    agenda_plan_qms(&planner);
    plan_routers(&planner);
    if (planner.agenda.count > 0 && planner.agenda.tasks[0].action == ACTION_PREPARE) {
        planner.agenda.count = 1;
        planner_note(&planner, text_of("The run on %s does the rest.", spec_node(wanted, 0)->name));
    }
    return planner.agenda;
}
