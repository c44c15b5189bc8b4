#include "ops/declare/agenda.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ops/declare/keys.h"

enum {
    BOTH_NODES = -1,
    INTERRUPTS = 1,
    DELETES = 2,
};

struct planner {
    const struct spec *wanted, *live;
    bool prune;
    json_t *faults;
    bool will_be_paired;
    int self;
    int node_of[2]; /* where the pair has each of the file's nodes */
    const struct section
        *match[SPEC_SECTION_MAX]; /* what the pair has of each of the file's queue managers */
    struct agenda agenda;
};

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

/* The pair's position of a node that the file names, or -1. */
static int wanted_node(const struct planner *planner, const char *name)
{
    if (spec_node(planner->wanted, 1) == NULL)
        return spec_node_position(planner->live, name);
    int position = spec_node_position(planner->wanted, name);
    return position >= 0 ? planner->node_of[position] : -1;
}

static bool is_wanted(const struct planner *planner, const struct section *section)
{
    return (uintptr_t)section - (uintptr_t)planner->wanted < sizeof *planner->wanted;
}

static const struct section *match_of(const struct planner *planner, const struct section *wanted)
{
    return planner->match[wanted - planner->wanted->sections];
}

/* The node that has a stand-alone queue manager, or BOTH_NODES. */
static int home_of(const struct planner *planner, const struct section *qm)
{
    if (is_wanted(planner, qm) && qm->value[SPEC_STANDALONE] == NULL && match_of(planner, qm) != NULL)
        qm = match_of(planner, qm);
    const char *node = qm->value[SPEC_STANDALONE];
    if (node == NULL || text_is(node, "no"))
        return BOTH_NODES;
    int position =
        is_wanted(planner, qm) ? wanted_node(planner, node) : spec_node_position(planner->live, node);
    return position >= 0 ? position : planner->self;
}

static bool share_a_node(const struct planner *planner, const struct section *a, const struct section *b)
{
    int one = home_of(planner, a), other = home_of(planner, b);
    return one == BOTH_NODES || other == BOTH_NODES || one == other;
}

__attribute__((format(printf, 5, 6))) static struct task *add(struct planner *planner, enum action action,
                                                              const struct section *section, int flags,
                                                              const char *format, ...)
{
    struct agenda *agenda = &planner->agenda;
    agenda->tasks = must(reallocarray(agenda->tasks, (size_t)agenda->count + 1, sizeof *agenda->tasks));
    int at = agenda->count++;
    for (; at > 0 && agenda->tasks[at - 1].action > action; at--)
        agenda->tasks[at] = agenda->tasks[at - 1];
    struct task *task = &agenda->tasks[at];
    /* Until it is put under HA, it is where the pair has it. */
    const struct section *now =
        section->kind == SPEC_QM && action <= ACTION_REPLICATE && is_wanted(planner, section)
            ? match_of(planner, section)
            : section;
    int home = section->kind == SPEC_QM ? home_of(planner, now) : BOTH_NODES;
    *task = (struct task){.action = action,
                          .section = section,
                          .line = section->line,
                          .on_peer = home != BOTH_NODES && home != planner->self,
                          .interrupts = (flags & INTERRUPTS) != 0,
                          .deletes = (flags & DELETES) != 0};
    va_list args;
    va_start(args, format);
    vsnprintf(task->text.s, sizeof task->text.s, format, args);
    va_end(args);
    return task;
}

static void note(struct planner *planner, struct text sentence)
{
    json_array_append_new(planner->agenda.notes, json_string(sentence.s));
}

/* For something that the pair has and the file does not. */
static bool may_delete(struct planner *planner, struct text what)
{
    if (!planner->prune)
        note(planner, text_of("Not in the file, and kept: %s. --prune deletes it.", what.s));
    return planner->prune;
}

static bool differs(const struct section *wanted, const struct section *live, enum spec_key key)
{
    return wanted != NULL && wanted->value[key] != NULL &&
           (live->unfinished[key] || !text_is(wanted->value[key], live->value[key]));
}

static void need_secret(struct planner *planner, const struct section *section, enum spec_key file,
                        enum spec_key content)
{
    if (section->value[file] == NULL)
        spec_fault(planner->faults, section->line, "this needs a secret; add '%s = FILE'", keys_name(file));
    else if (section->value[content] == NULL)
        spec_fault(planner->faults, section->lines[file], "%s does not exist, and its secret is needed now",
                   text_printable(section->value[file]).s);
}

static bool need_pair(struct planner *planner, const struct section *section, const char *or_else)
{
    if (!planner->will_be_paired)
        spec_fault(planner->faults, section->line,
                   "this machine is in no pair; add two [node NAME] sections%s", or_else);
    return planner->will_be_paired;
}

/* The pair and its nodes */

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
        need_secret(planner, pair, SPEC_SECRET_FILE, SPEC_SECRET);
    struct task *task =
        planner->self == 0
            ? add(planner, ACTION_PAIR, own, 0, "Form the pair with %s", other->name)
            : add(planner, ACTION_PREPARE, own, 0, "Wait for %s to form the pair", other->name);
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
            add(planner, ACTION_RENAME_NODE, node, INTERRUPTS, "Rename the node %s to %s", live->name,
                node->name)
                ->on_peer = own != node;
        for (enum spec_key key = SPEC_HEARTBEAT; key <= SPEC_REPLICATION; key++)
            changed[key] = changed[key] || differs(node, live, key);
    }
    if (changed[SPEC_HEARTBEAT] || changed[SPEC_REPLICATION])
        add(planner, ACTION_LINKS, own, 0, "%s%s%s",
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
    if (profile != NULL && need_pair(planner, wanted, "") &&
        (live != NULL ? differs(wanted, live, SPEC_TIMING) : !text_is(profile, timing_name(TIMING_DEFAULT))))
        add(planner, ACTION_TIMING, wanted, 0, "Set the timing profile %s", profile);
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
        if (live != NULL && may_delete(planner, text_of("the witness")))
            add(planner, ACTION_REMOVE_WITNESS, live, DELETES, "Remove the witness");
    } else if (live == NULL || live->unfinished[SPEC_SECRET]) {
        need_pair(planner, wanted, "");
        need_secret(planner, wanted, SPEC_SECRET_FILE, SPEC_SECRET);
        add(planner, ACTION_ADD_WITNESS, wanted, 0, "Add the witness that waits at %s",
            wanted->value[SPEC_HOSTS]);
    } else if (differs(wanted, live, SPEC_HOSTS)) {
        add(planner, ACTION_MOVE_WITNESS, wanted, 0, "Reach the witness at %s", wanted->value[SPEC_HOSTS]);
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
        if (live != NULL && !needed && may_delete(planner, text_of("the link to the other site")))
            add(planner, ACTION_UNLINK_SITE, live, DELETES, "Forget the other site");
    } else if (live == NULL) {
        need_secret(planner, wanted, SPEC_SECRET_FILE, SPEC_SECRET);
        add(planner, ACTION_LINK_SITE, wanted, 0, "Link to the site that waits at %s",
            wanted->value[SPEC_HOSTS]);
    } else if (hosts_in_common(wanted->value[SPEC_HOSTS], live->value[SPEC_HOSTS]) == 0) {
        spec_fault(planner->faults, wanted->lines[SPEC_HOSTS],
                   "this site is linked to the one at %s; run 'mqha dr unlink' first",
                   live->value[SPEC_HOSTS]);
    }
}

/* Queue managers */

static const struct section *wanted_for(const struct planner *planner, const struct section *live)
{
    FOR_EACH_SECTION (each, planner->wanted, SPEC_QM)
        if (match_of(planner, each) == live)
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
            if (match_of(planner, wanted) == NULL && text_is(live->name, wanted->name) &&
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
    const struct section *live = match_of(planner, wanted);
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
    if (!in_file && match_of(planner, qm) == NULL && strcasecmp(qm->name, live->name) == 0)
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
    const struct section *live = match_of(planner, qm);
    for (enum spec_key key = SPEC_STANDALONE; key <= SPEC_PREFERRED; key++) {
        const char *node = qm->value[key];
        bool is_word = key == SPEC_PREFERRED
                           ? text_is(node, "none")
                           : text_is(node, "no") || (text_is(node, "yes") && !planner->will_be_paired);
        if (node != NULL && !is_word && wanted_node(planner, node) < 0)
            spec_fault(planner->faults, qm->lines[key], "'%s' names no node of the pair%s", node,
                       planner->will_be_paired ? "" : "; on a single machine write 'standalone = yes'");
    }
    int home = home_of(planner, qm);
    if (home == BOTH_NODES)
        need_pair(planner, qm, ", or 'standalone = yes'");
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
        if (moves || may_delete(planner, text_of("the address %s of %s", all[i].address, live->name)))
            TEXT_COPY(add(planner, ACTION_REMOVE_ADDRESS, live, if_running(live) | (moves ? 0 : DELETES),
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
        struct task *task = add(planner, ACTION_ADD_ADDRESS, qm, 0, "Give %s the address %s on %s", qm->name,
                                all[i].address, all[i].interface);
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
        add(planner, ACTION_FAIL_BACK, qm,
            text_is(policy, "never") || live == NULL || !live->away ? 0 : if_running(live),
            "Set the fail-back of %s to %s", qm->name, policy);
    const char *node = qm->value[SPEC_PREFERRED];
    if (node == NULL)
        return;
    int wanted = text_is(node, "none") ? -1 : wanted_node(planner, node);
    int now = live == NULL ? planner->self
              : live->value[SPEC_PREFERRED] == NULL
                  ? home_of(planner, live)
                  : spec_node_position(planner->live, live->value[SPEC_PREFERRED]);
    if (wanted == now)
        return;
    if (wanted < 0)
        add(planner, ACTION_PREFER, qm, 0, "Have %s prefer no node", qm->name);
    else
        add(planner, ACTION_PREFER, qm, if_running(live), "Have %s prefer %s, and move it there", qm->name,
            node);
}

static void plan_run_settings(struct planner *planner, const struct section *qm, const struct section *live)
{
    bool changed = differs(qm, live, SPEC_ENVIRONMENT);
    for (enum spec_key key = SPEC_HOME; key <= SPEC_WARM_STANDBY; key++) {
        const char *usual = key == SPEC_WARM_STANDBY ? "yes" : "default";
        changed = changed ||
                  (differs(qm, live, key) && !(live->value[key] == NULL && text_is(qm->value[key], usual)));
    }
    if (qm->value[SPEC_ENV_FILE] != NULL && live->value[SPEC_ENV_FILE] == NULL)
        need_secret(planner, qm, SPEC_ENV_FILE, SPEC_ENVIRONMENT);
    if (changed)
        add(planner, ACTION_RUN_SETTINGS, qm, if_running(live),
            "Restart the broker of %s with its new settings", qm->name);
}

static void plan_dns(struct planner *planner, const struct section *qm, const struct section *live)
{
    const char *old = live != NULL ? live->value[SPEC_DNS_NAME] : NULL;
    bool changed = old == NULL || differs(qm, live, SPEC_DNS_KEY);
    for (enum spec_key key = SPEC_DNS_NAME; old != NULL && key <= SPEC_DNS_TTL; key++)
        changed = changed || differs(qm, live, key);
    if (qm->value[SPEC_DNS_NAME] == NULL) {
        changed = old != NULL && may_delete(planner, text_of("the DNS name %s of %s", old, live->name));
        if (changed)
            add(planner, ACTION_REMOVE_DNS, qm, DELETES | if_running(live), "Remove the DNS name %s of %s",
                old, qm->name);
    } else if (changed) {
        if (old == NULL)
            need_secret(planner, qm, SPEC_DNS_KEY_FILE, SPEC_DNS_KEY);
        add(planner, ACTION_SET_DNS, qm,
            old != NULL && differs(qm, live, SPEC_DNS_NAME) ? if_running(live) : 0, "Point %s at %s",
            qm->value[SPEC_DNS_NAME], qm->name);
    }
    if (changed && live != NULL && !runs(live) && !runs(qm))
        spec_fault(planner->faults, spec_line(qm, SPEC_STATE),
                   "the DNS name of %s can change only while it runs", qm->name);
}

static void remove_dr(struct planner *planner, const struct section *live)
{
    add(planner, ACTION_REMOVE_DR, live, DELETES, "End the disaster recovery of %s, and delete its far copy",
        live->name);
}

static void plan_dr(struct planner *planner, const struct section *qm, const struct section *live)
{
    bool has = live != NULL && live->value[SPEC_DR] != NULL;
    if (qm->value[SPEC_DR] == NULL || text_is(qm->value[SPEC_DR], "no")) {
        if (has && may_delete(planner, text_of("the disaster recovery of %s", live->name)))
            remove_dr(planner, live);
    } else if (!has || live->unfinished[SPEC_DR]) {
        if (live != NULL && !runs(live) && !runs(qm) && home_of(planner, qm) == BOTH_NODES)
            spec_fault(planner->faults, qm->lines[SPEC_DR], "%s must run to get disaster recovery", qm->name);
        if (!is_far_copy(qm))
            add(planner, ACTION_ADD_DR, qm, if_running(live), "Keep a copy of %s at the other site",
                qm->name);
    } else if (differs(qm, live, SPEC_DR_TARGET) || differs(qm, live, SPEC_DR_RATE)) {
        add(planner, ACTION_ADD_DR, qm, 0, "Change the DR target or rate of %s", qm->name);
    }
}

/* True if it is put under HA, which also starts it. */
static bool plan_home(struct planner *planner, const struct section *qm, const struct section *live)
{
    int from = home_of(planner, live), to = home_of(planner, qm);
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
        add(planner, ACTION_STOP_FIRST, live, INTERRUPTS, "End %s", live->name);
    add(planner, ACTION_REPLICATE, qm, 0, "Put %s under HA, and start it", qm->name);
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
        TEXT_COPY(add(planner, ACTION_RENAME, qm, 0, "Rename %s to %s", live->name, qm->name)->detail,
                  live->name);
    if (differs(qm, live, SPEC_PORT))
        add(planner, ACTION_PORT, qm, if_running(live), "Change the port of %s to %s", qm->name,
            qm->value[SPEC_PORT]);
    int64_t wanted_mb = 0, live_mb = 0;
    if (!differs(qm, live, SPEC_SIZE) || !qm_parse_size(qm->value[SPEC_SIZE], &wanted_mb, NULL) ||
        !qm_parse_size(live->value[SPEC_SIZE], &live_mb, NULL))
        return;
    if (wanted_mb < live_mb)
        spec_fault(planner->faults, qm->lines[SPEC_SIZE],
                   "%s has %s, and a volume can only grow; write that size", live->name,
                   live->value[SPEC_SIZE]);
    else
        add(planner, ACTION_GROW, qm, 0, "Grow %s from %s to %s", qm->name, live->value[SPEC_SIZE],
            qm->value[SPEC_SIZE]);
}

static void plan_qm(struct planner *planner, const struct section *qm)
{
    const struct section *live = match_of(planner, qm);
    int home = home_of(planner, qm);
    if (planner->live->peer_unread && home != BOTH_NODES && home != planner->self) {
        note(planner, text_of("Not checked: %s, whose node does not answer.", qm->name));
        return;
    }
    if (live == NULL && is_far_copy(qm)) {
        note(planner, text_of("Not made: %s, which 'mqha dr add' at the other site makes.", qm->name));
        return;
    }
    bool running = true;
    if (live == NULL) {
        if (qm->value[SPEC_ENV_FILE] != NULL)
            need_secret(planner, qm, SPEC_ENV_FILE, SPEC_ENVIRONMENT);
        add(planner, qm->value[SPEC_PORT] != NULL ? ACTION_CREATE : ACTION_CREATE_ON_ANY_PORT, qm, 0,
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
        add(planner, ACTION_START, qm, 0, "Start %s", qm->name);
    if (running && !runs(qm))
        add(planner, ACTION_STOP, qm, if_running(live), "End %s", qm->name);
    plan_dr(planner, qm, live);
    if (live != NULL && live->unread) {
        note(planner,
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
        note(planner,
             text_of("Not in the file, and kept: %s, which is the other site's far copy.", live->name));
    } else if (may_delete(planner, text_of("the queue manager %s", live->name))) {
        if (live->value[SPEC_DR] != NULL)
            remove_dr(planner, live);
        if (runs(live))
            add(planner, ACTION_STOP_FIRST, live, INTERRUPTS, "End %s", live->name);
        add(planner, ACTION_DELETE, live, DELETES, "Delete %s and all its messages", live->name);
    }
}

static void plan_qms(struct planner *planner)
{
    int replicated = 0;
    match_renamed(planner);
    match_qms(planner, false);
    match_qms(planner, true);
    FOR_EACH_SECTION (live, planner->live, SPEC_QM) {
        if (wanted_for(planner, live) != NULL)
            continue;
        prune_qm(planner, live);
        replicated += home_of(planner, live) == BOTH_NODES && (!planner->prune || is_far_copy(live));
    }
    FOR_EACH_SECTION (qm, planner->wanted, SPEC_QM) {
        if (home_of(planner, qm) == BOTH_NODES && ++replicated > QM_MAX)
            spec_fault(planner->faults, qm->line, "a pair holds at most %d queue managers", QM_MAX);
        check_qm(planner, qm);
        plan_qm(planner, qm);
    }
}

static void plan_routers(struct planner *planner)
{
    FOR_EACH_SECTION (live, planner->live, SPEC_ROUTER)
        if (spec_find(planner->wanted, SPEC_ROUTER, live->name) == NULL &&
            may_delete(planner, text_of("the router %s", live->name)))
            add(planner, ACTION_DELETE_ROUTER, live, INTERRUPTS | DELETES, "Delete the router %s",
                live->name);
    FOR_EACH_SECTION (router, planner->wanted, SPEC_ROUTER) {
        const struct section *live = spec_find(planner->live, SPEC_ROUTER, router->name);
        if (live == NULL && need_pair(planner, router, ""))
            add(planner, ACTION_CREATE_ROUTER, router, 0, "Create the router %s", router->name);
        else if (live != NULL && differs(router, live, SPEC_INTERFACE))
            spec_fault(planner->faults, router->lines[SPEC_INTERFACE],
                       "%s is on %s, which cannot change; delete the router first", live->name,
                       live->value[SPEC_INTERFACE]);
        else if (live != NULL && differs(router, live, SPEC_RULE))
            add(planner, ACTION_APPLY_RULES, router, 0, "Give the router %s its new rules", router->name);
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
    plan_qms(&planner);
    plan_routers(&planner);
    if (planner.agenda.count > 0 && planner.agenda.tasks[0].action == ACTION_PREPARE) {
        planner.agenda.count = 1;
        note(&planner, text_of("The run on %s does the rest.", spec_node(wanted, 0)->name));
    }
    return planner.agenda;
}
