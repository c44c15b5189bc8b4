#include "ops/declare/agenda_qm.h"

#include <strings.h>

#include "ops/declare/keys.h"

static bool share_a_node(const struct planner *planner, const struct section *a, const struct section *b)
{
    int one = planner_home_of(planner, a), other = planner_home_of(planner, b);
    return one == BOTH_NODES || other == BOTH_NODES || one == other;
}

static const struct section *wanted_for(const struct planner *planner, const struct section *live)
{
    FOR_EACH_SECTION (each, planner->wanted, SPEC_QM)
        if (planner_match_of(planner, each) == live)
            return each;
    return NULL;
}

/* Only the other site makes, starts or deletes such a copy. */
static bool is_far_copy(const struct section *qm)
{
    return text_is(qm->value[SPEC_DR], "secondary");
}

static void match_renamed(struct planner *planner)
{
    FOR_EACH_SECTION (wanted, planner->wanted, SPEC_QM) {
        const struct section *old = spec_find(planner->live, SPEC_QM, wanted->value[SPEC_WAS]);
        bool exists = spec_find(planner->live, SPEC_QM, wanted->name) != NULL;
        if (old != NULL && !exists && wanted_for(planner, old) == NULL)
            planner->match[wanted - planner->wanted->sections] = old;
        else if (old != NULL && (!exists || spec_find(planner->wanted, SPEC_QM, old->name) == NULL))
            spec_fault(planner->faults, wanted->lines[SPEC_WAS], "%s cannot become %s, %s", old->name,
                       wanted->name,
                       exists ? "which exists too; remove this line, or delete one"
                              : "since it gets another name too");
    }
}

/* Each node can have a stand-alone queue manager of one name, so one in the right place is matched first. */
static void match_qms(struct planner *planner, bool anywhere)
{
    FOR_EACH_SECTION (wanted, planner->wanted, SPEC_QM)
        FOR_EACH_SECTION (live, planner->live, SPEC_QM)
            if (planner_match_of(planner, wanted) == NULL && text_is(live->name, wanted->name) &&
                wanted_for(planner, live) == NULL && (anywhere || share_a_node(planner, wanted, live)))
                planner->match[wanted - planner->wanted->sections] = live;
}

static int find_address(const struct section *qm, const struct endpoint *endpoint, bool same_interface)
{
    struct endpoint all[QM_ADDRESS_MAX];
    int at = spec_endpoints(qm, SPEC_ADDRESS, all);
    while (at-- > 0 && !(text_is(all[at].address, endpoint->address) &&
                         (!same_interface || text_is(all[at].interface, endpoint->interface))))
        continue;
    return at;
}

static const char *port_of(const struct planner *planner, const struct section *wanted)
{
    const struct section *live = planner_match_of(planner, wanted);
    return wanted->value[SPEC_PORT] != NULL || live == NULL ? wanted->value[SPEC_PORT]
                                                            : live->value[SPEC_PORT];
}

static void check_against_file(struct planner *planner, const struct section *qm, const struct section *other)
{
    struct endpoint all[QM_ADDRESS_MAX];
    if (share_a_node(planner, qm, other) && text_is(qm->name, other->name))
        spec_fault(planner->faults, qm->line, "this section is also on line %d; join the two", other->line);
    if (share_a_node(planner, qm, other) && text_is(port_of(planner, qm), port_of(planner, other)))
        spec_fault(planner->faults, spec_line(qm, SPEC_PORT), "%s also has port %s; choose another",
                   other->name, port_of(planner, qm));
    if (text_is(qm->value[SPEC_DNS_NAME], other->value[SPEC_DNS_NAME]))
        spec_fault(planner->faults, qm->lines[SPEC_DNS_NAME], "%s also has this DNS name", other->name);
    for (int i = spec_endpoints(qm, SPEC_ADDRESS, all); i-- > 0;)
        if (find_address(other, &all[i], false) >= 0)
            spec_fault(planner->faults, qm->address_lines[i], "%s also has the address %s", other->name,
                       all[i].address);
}

static void check_against_pair(struct planner *planner, const struct section *qm, const struct section *live)
{
    struct endpoint all[QM_ADDRESS_MAX];
    bool in_file = wanted_for(planner, live) != NULL;
    bool stays = in_file || !planner->prune || is_far_copy(live);
    if (!in_file && planner_match_of(planner, qm) == NULL && strcasecmp(qm->name, live->name) == 0)
        spec_fault(planner->faults, qm->line,
                   "the pair has %s, and letter case counts in these names; write that, or list both",
                   live->name);
    if (stays && share_a_node(planner, qm, live) && text_is(qm->value[SPEC_PORT], live->value[SPEC_PORT]))
        spec_fault(planner->faults, qm->lines[SPEC_PORT],
                   "%s has this port now; free it in a run before this one", live->name);
    for (int i = spec_endpoints(qm, SPEC_ADDRESS, all); i-- > 0;)
        if ((!planner->prune || (!in_file && stays)) && find_address(live, &all[i], false) >= 0)
            spec_fault(planner->faults, qm->address_lines[i],
                       "%s has %s now; add --prune to take it from there", live->name, all[i].address);
}

static void check_qm(struct planner *planner, const struct section *qm)
{
    const struct section *live = planner_match_of(planner, qm);
    for (enum spec_key key = SPEC_STANDALONE; key <= SPEC_PREFERRED; key++) {
        const char *node = qm->value[key];
        bool is_word = key == SPEC_PREFERRED
                           ? text_is(node, "none")
                           : text_is(node, "no") || (text_is(node, "yes") && !planner->will_be_paired);
        if (node != NULL && !is_word && planner_wanted_node(planner, node) < 0)
            spec_fault(planner->faults, qm->lines[key], "'%s' names no node of the pair%s", node,
                       planner->will_be_paired ? "" : "; on a single machine write 'standalone = yes'");
    }
    int home = planner_home_of(planner, qm);
    if (home == BOTH_NODES)
        planner_need_pair(planner, qm, ", or 'standalone = yes'");
    for (enum spec_key key = SPEC_PREFERRED; key <= SPEC_ADDRESS; key++)
        if (home != BOTH_NODES && key != SPEC_STATE && qm->value[key] != NULL)
            spec_fault(planner->faults, qm->lines[key],
                       "%s is stand-alone; 'standalone = no' puts it under HA", qm->name);
    FOR_EACH_SECTION (other, planner->wanted, SPEC_QM)
        if (other < qm)
            check_against_file(planner, qm, other);
    FOR_EACH_SECTION (other, planner->live, SPEC_QM)
        if (other != live)
            check_against_pair(planner, qm, other);
}

static bool runs(const struct section *qm)
{
    return qm != NULL && !text_is(qm->value[SPEC_STATE], "ended");
}

static int if_running(const struct section *live)
{
    return runs(live) ? INTERRUPTS : 0;
}

static void plan_addresses(struct planner *planner, const struct section *qm, const struct section *live)
{
    struct endpoint all[QM_ADDRESS_MAX];
    int kept = 0;
    for (int i = 0, count = spec_endpoints(live, SPEC_ADDRESS, all); i < count; i++) {
        if (find_address(qm, &all[i], true) >= 0)
            continue;
        bool moves = find_address(qm, &all[i], false) >= 0;
        if (moves || planner_may_delete(planner, text_of("the address %s of %s", all[i].address, live->name)))
            TEXT_COPY(planner_add(
                          planner, ACTION_REMOVE_ADDRESS, live, if_running(live) | (moves ? 0 : DELETES),
                          "Remove the address %s on %s from %s", all[i].address, all[i].interface, live->name)
                          ->detail,
                      all[i].address);
        else
            kept++;
    }
    for (int i = 0, count = spec_endpoints(qm, SPEC_ADDRESS, all); i < count; i++) {
        if (find_address(live, &all[i], true) >= 0)
            continue;
        if (kept + count > QM_ADDRESS_MAX)
            spec_fault(planner->faults, qm->address_lines[i],
                       "with those that it has, %s would have over %d addresses; add --prune", qm->name,
                       QM_ADDRESS_MAX);
        struct task *task = planner_add(planner, ACTION_ADD_ADDRESS, qm, 0, "Give %s the address %s on %s",
                                        qm->name, all[i].address, all[i].interface);
        TEXT_COPY(task->detail, endpoints_text(&all[i], 1).s);
        task->line = qm->address_lines[i];
    }
}

/* One that is new, or newly under HA, prefers the node that made it so. */
static void plan_preference(struct planner *planner, const struct section *qm, const struct section *live)
{
    const char *policy = qm->value[SPEC_FAIL_BACK];
    if (policy != NULL &&
        !text_is(policy, live != NULL && live->value[SPEC_FAIL_BACK] != NULL ? live->value[SPEC_FAIL_BACK]
                                                                             : "at-once"))
        planner_add(planner, ACTION_FAIL_BACK, qm,
                    text_is(policy, "never") || live == NULL || !live->away ? 0 : if_running(live),
                    "Set the fail-back of %s to %s", qm->name, policy);
    const char *node = qm->value[SPEC_PREFERRED];
    if (node == NULL)
        return;
    int wanted = text_is(node, "none") ? -1 : planner_wanted_node(planner, node);
    int now = live == NULL ? planner->self
              : live->value[SPEC_PREFERRED] == NULL
                  ? planner_home_of(planner, live)
                  : spec_node_position(planner->live, live->value[SPEC_PREFERRED]);
    if (wanted == now)
        return;
    if (wanted < 0)
        planner_add(planner, ACTION_PREFER, qm, 0, "Have %s prefer no node", qm->name);
    else
        planner_add(planner, ACTION_PREFER, qm, if_running(live), "Have %s prefer %s, and move it there",
                    qm->name, node);
}

static void plan_run_settings(struct planner *planner, const struct section *qm, const struct section *live)
{
    bool changed = planner_differs(qm, live, SPEC_ENVIRONMENT);
    for (enum spec_key key = SPEC_HOME; key <= SPEC_WARM_STANDBY; key++) {
        const char *usual = key == SPEC_WARM_STANDBY ? "yes" : "default";
        changed = changed || (planner_differs(qm, live, key) &&
                              !(live->value[key] == NULL && text_is(qm->value[key], usual)));
    }
    if (qm->value[SPEC_ENV_FILE] != NULL && live->value[SPEC_ENV_FILE] == NULL)
        planner_need_secret(planner, qm, SPEC_ENV_FILE, SPEC_ENVIRONMENT);
    if (changed)
        planner_add(planner, ACTION_RUN_SETTINGS, qm, if_running(live),
                    "Restart the broker of %s with its new settings", qm->name);
}

static void plan_dns(struct planner *planner, const struct section *qm, const struct section *live)
{
    const char *old = live != NULL ? live->value[SPEC_DNS_NAME] : NULL;
    bool changed = old == NULL || planner_differs(qm, live, SPEC_DNS_KEY);
    for (enum spec_key key = SPEC_DNS_NAME; old != NULL && key <= SPEC_DNS_TTL; key++)
        changed = changed || planner_differs(qm, live, key);
    if (qm->value[SPEC_DNS_NAME] == NULL) {
        changed =
            old != NULL && planner_may_delete(planner, text_of("the DNS name %s of %s", old, live->name));
        if (changed)
            planner_add(planner, ACTION_REMOVE_DNS, qm, DELETES | if_running(live),
                        "Remove the DNS name %s of %s", old, qm->name);
    } else if (changed) {
        if (old == NULL)
            planner_need_secret(planner, qm, SPEC_DNS_KEY_FILE, SPEC_DNS_KEY);
        planner_add(planner, ACTION_SET_DNS, qm,
                    old != NULL && planner_differs(qm, live, SPEC_DNS_NAME) ? if_running(live) : 0,
                    "Point %s at %s", qm->value[SPEC_DNS_NAME], qm->name);
    }
    if (changed && live != NULL && !runs(live) && !runs(qm))
        spec_fault(planner->faults, spec_line(qm, SPEC_STATE),
                   "the DNS name of %s can change only while it runs", qm->name);
}

static void remove_dr(struct planner *planner, const struct section *live)
{
    planner_add(planner, ACTION_REMOVE_DR, live, DELETES,
                "End the disaster recovery of %s, and delete its far copy", live->name);
}

static void plan_dr(struct planner *planner, const struct section *qm, const struct section *live)
{
    bool has = live != NULL && live->value[SPEC_DR] != NULL;
    if (qm->value[SPEC_DR] == NULL || text_is(qm->value[SPEC_DR], "no")) {
        if (has && planner_may_delete(planner, text_of("the disaster recovery of %s", live->name)))
            remove_dr(planner, live);
    } else if (!has || live->unfinished[SPEC_DR]) {
        if (live != NULL && !runs(live) && !runs(qm) && planner_home_of(planner, qm) == BOTH_NODES)
            spec_fault(planner->faults, qm->lines[SPEC_DR], "%s must run to get disaster recovery", qm->name);
        if (!is_far_copy(qm))
            planner_add(planner, ACTION_ADD_DR, qm, if_running(live), "Keep a copy of %s at the other site",
                        qm->name);
    } else if (planner_differs(qm, live, SPEC_DR_TARGET) || planner_differs(qm, live, SPEC_DR_RATE)) {
        planner_add(planner, ACTION_ADD_DR, qm, 0, "Change the DR target or rate of %s", qm->name);
    }
}

/* True if it is put under HA, which also starts it. */
static bool plan_home(struct planner *planner, const struct section *qm, const struct section *live)
{
    int from = planner_home_of(planner, live), to = planner_home_of(planner, qm);
    if (from == to)
        return false;
    if (to != BOTH_NODES)
        spec_fault(planner->faults, spec_line(qm, SPEC_STANDALONE),
                   from == BOTH_NODES
                       ? "%s is under HA, and this would delete a copy; run 'mqha unreplicate' for that"
                       : "%s is on the other node; 'mqha backup' and 'mqha restore' bring it over",
                   live->name);
    else if (live->value[SPEC_DR] != NULL)
        spec_fault(planner->faults, spec_line(qm, SPEC_STANDALONE), "run 'mqha dr remove %s' first",
                   live->name);
    if (runs(live))
        planner_add(planner, ACTION_STOP_FIRST, live, INTERRUPTS, "End %s", live->name);
    planner_add(planner, ACTION_REPLICATE, qm, 0, "Put %s under HA, and start it", qm->name);
    return true;
}

static void plan_definition(struct planner *planner, const struct section *qm, const struct section *live)
{
    if (qm->value[SPEC_BROKER] != NULL && strcasecmp(qm->value[SPEC_BROKER], live->value[SPEC_BROKER]) != 0)
        spec_fault(planner->faults, qm->lines[SPEC_BROKER],
                   "%s holds the data of %s, and its broker cannot change", live->name,
                   live->value[SPEC_BROKER]);
    if (!text_is(qm->name, live->name) && live->value[SPEC_DR] != NULL)
        spec_fault(planner->faults, qm->lines[SPEC_WAS],
                   "%s has disaster recovery; end that before you rename it", live->name);
    else if (!text_is(qm->name, live->name))
        TEXT_COPY(planner_add(planner, ACTION_RENAME, qm, 0, "Rename %s to %s", live->name, qm->name)->detail,
                  live->name);
    if (planner_differs(qm, live, SPEC_PORT))
        planner_add(planner, ACTION_PORT, qm, if_running(live), "Change the port of %s to %s", qm->name,
                    qm->value[SPEC_PORT]);
    int64_t wanted_mb = 0, live_mb = 0;
    if (!planner_differs(qm, live, SPEC_SIZE) || !qm_parse_size(qm->value[SPEC_SIZE], &wanted_mb, NULL) ||
        !qm_parse_size(live->value[SPEC_SIZE], &live_mb, NULL))
        return;
    if (wanted_mb < live_mb)
        spec_fault(planner->faults, qm->lines[SPEC_SIZE],
                   "%s has %s, and a volume can only grow; write that size", live->name,
                   live->value[SPEC_SIZE]);
    else
        planner_add(planner, ACTION_GROW, qm, 0, "Grow %s from %s to %s", qm->name, live->value[SPEC_SIZE],
                    qm->value[SPEC_SIZE]);
}

static void plan_qm(struct planner *planner, const struct section *qm)
{
    const struct section *live = planner_match_of(planner, qm);
    int home = planner_home_of(planner, qm);
    if (planner->live->peer_unread && home != BOTH_NODES && home != planner->self) {
        planner_note(planner, text_of("Not checked: %s, whose node does not answer.", qm->name));
        return;
    }
    if (live == NULL && is_far_copy(qm)) {
        planner_note(planner,
                     text_of("Not made: %s, which 'mqha dr add' at the other site makes.", qm->name));
        return;
    }
    bool running = true;
    if (live == NULL) {
        if (qm->value[SPEC_ENV_FILE] != NULL)
            planner_need_secret(planner, qm, SPEC_ENV_FILE, SPEC_ENVIRONMENT);
        planner_add(planner, qm->value[SPEC_PORT] != NULL ? ACTION_CREATE : ACTION_CREATE_ON_ANY_PORT, qm, 0,
                    "Create %s", qm->name);
    } else {
        plan_definition(planner, qm, live);
        running = plan_home(planner, qm, live) || runs(live);
    }
    plan_addresses(planner, qm, live);
    plan_preference(planner, qm, live);
    if (live != NULL && is_far_copy(live))
        return;
    if (!running && runs(qm))
        planner_add(planner, ACTION_START, qm, 0, "Start %s", qm->name);
    if (running && !runs(qm))
        planner_add(planner, ACTION_STOP, qm, if_running(live), "End %s", qm->name);
    plan_dr(planner, qm, live);
    if (live != NULL && live->unread) {
        planner_note(
            planner,
            text_of(
                "Not checked while its volume is not mounted: the DNS name and the broker's settings of %s.",
                qm->name));
        return;
    }
    if (live != NULL)
        plan_run_settings(planner, qm, live);
    plan_dns(planner, qm, live);
}

static void prune_qm(struct planner *planner, const struct section *live)
{
    if (is_far_copy(live)) {
        planner_note(planner, text_of("Not in the file, and kept: %s, which is the other site's far copy.",
                                      live->name));
    } else if (planner_may_delete(planner, text_of("the queue manager %s", live->name))) {
        if (live->value[SPEC_DR] != NULL)
            remove_dr(planner, live);
        if (runs(live))
            planner_add(planner, ACTION_STOP_FIRST, live, INTERRUPTS, "End %s", live->name);
        planner_add(planner, ACTION_DELETE, live, DELETES, "Delete %s and all its messages", live->name);
    }
}

void agenda_plan_qms(struct planner *planner)
{
    int replicated = 0;
    match_renamed(planner);
    match_qms(planner, false);
    match_qms(planner, true);
    FOR_EACH_SECTION (live, planner->live, SPEC_QM) {
        if (wanted_for(planner, live) != NULL)
            continue;
        prune_qm(planner, live);
        replicated += planner_home_of(planner, live) == BOTH_NODES && (!planner->prune || is_far_copy(live));
    }
    FOR_EACH_SECTION (qm, planner->wanted, SPEC_QM) {
        if (planner_home_of(planner, qm) == BOTH_NODES && ++replicated > QM_MAX)
            spec_fault(planner->faults, qm->line, "a pair holds at most %d queue managers", QM_MAX);
        check_qm(planner, qm);
        plan_qm(planner, qm);
    }
}
