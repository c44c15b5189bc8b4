#include "system/pacemaker/cib_read.h"

#include <string.h>
#include <strings.h>

#include "system/pacemaker/cib_fencing.h"
#include "system/pacemaker/names.h"

#define INFINITE 1000000

enum {
    OCF_SUCCESS = 0,
    OCF_NOT_RUNNING = 7,
    OCF_PROMOTED = 8
};

static int score_of(const char *text)
{
    if (text_ends(text, "INFINITY"))
        return text[0] == '-' ? -INFINITE : INFINITE;
    int64_t score = text_int_or(text, 0);
    return score < -INFINITE ? -INFINITE : score > INFINITE ? INFINITE : (int)score;
}

/* The elements of one node. */
struct node_xml {
    const xmlNode *configured;
    const xmlNode *state;
    const xmlNode *transient;
};

static struct node_xml find_node(const xmlNode *cib, int id)
{
    struct text key = text_of("%d", id);
    const xmlNode *state = xml_child_with(xml_child(cib, "status"), "node_state", "id", key.s);
    return (struct node_xml){.configured = xml_child_with(xml_section(cib, "nodes"), "node", "id", key.s),
                             .state = state,
                             .transient = xml_child(state, "transient_attributes")};
}

static bool node_flag(const struct node_xml *node, const char *name)
{
    return xml_means(xml_nvpair(node->configured, "instance_attributes", name), "true") ||
           xml_means(xml_nvpair(node->transient, "instance_attributes", name), "true");
}

static struct cib_node read_node(const struct node_xml *xml)
{
    /* Newer versions write the time of joining instead of "online". */
    const char *controller = xml_get(xml->state, "crmd");
    struct cib_node node = {
        .online = (text_is(controller, "online") || text_int_or(controller, 0) > 0) &&
                  text_is(xml_get(xml->state, "join"), "member"),
        .standby = node_flag(xml, "standby"),
        .suspending = node_flag(xml, SUSPENDING_ATTRIBUTE),
        .held = node_flag(xml, HOLD_ATTRIBUTE),
        .halting = node_flag(xml, HALTING_ATTRIBUTE),
        .shutting_down = text_int_or(xml_nvpair(xml->transient, "instance_attributes", "shutdown"), 0) > 0};
    const char *name = xml_get(xml->configured, "uname");
    TEXT_COPY(node.name, name != NULL ? name : "");
    return node;
}

static const xmlNode *history_of(const struct node_xml *node, const char *resource)
{
    const xmlNode *all = xml_child(xml_child(node->state, "lrm"), "lrm_resources");
    FOR_EACH_ELEMENT (history, all, "lrm_resource") {
        const char *id = xml_get(history, "id");
        if (text_is(id, resource) || text_starts(id, text_of("%s:", resource).s))
            return history;
    }
    return NULL;
}

enum run_state {
    STOPPED,
    STARTING,
    STARTED,
    PROMOTED,
    FAILED
};

static enum run_state run_state_of(const xmlNode *history)
{
    const xmlNode *last = NULL;
    int64_t last_call = -1;
    FOR_EACH_ELEMENT (op, history, "lrm_rsc_op") {
        int64_t call = text_int_or(xml_get(op, "call-id"), -1);
        /* A pending action takes the place of the last finished one, whose call id is gone with it. */
        if (text_is(xml_get(op, "op-status"), "-1") && text_int_or(xml_get(op, "interval"), 0) == 0) {
            const char *action = xml_get(op, "operation");
            if (text_is(action, "start"))
                return STARTING;
            if (text_is(action, "promote") || text_is(action, "stop"))
                return STARTED;
            if (text_is(action, "demote"))
                return PROMOTED;
        }
        if (call > last_call) {
            last = op;
            last_call = call;
        }
    }
    const char *action = xml_get(last, "operation");
    int64_t result = text_int_or(xml_get(last, "rc-code"), OCF_NOT_RUNNING);
    if (result == OCF_NOT_RUNNING || (result == OCF_SUCCESS && text_is(action, "stop")))
        return STOPPED;
    if (result == OCF_PROMOTED || (result == OCF_SUCCESS && text_is(action, "promote")))
        return PROMOTED;
    return result == OCF_SUCCESS ? STARTED : FAILED;
}

static int read_failures(const struct node_xml *node, const char *resource, struct placement *placement)
{
    int count = 0;
    FOR_EACH_ELEMENT (set, node->transient, "instance_attributes") {
        FOR_EACH_ELEMENT (pair, set, "nvpair") {
            const char *name = xml_get(pair, "name");
            const char *value = xml_get(pair, "value");
            if (text_starts(name, text_of("fail-count-%s#", resource).s) && count < INFINITE)
                count += score_of(value);
            int64_t seconds = 0;
            if (text_starts(name, text_of("last-failure-%s#", resource).s) &&
                text_to_int(value, 0, INT64_MAX / 1000, &seconds) && seconds * 1000 > placement->last_failure)
                placement->last_failure = seconds * 1000;
        }
    }
    const xmlNode *failure = xml_child_with(history_of(node, resource), "lrm_rsc_op", "id",
                                            text_of("%s_last_failure_0", resource).s);
    const char *action = xml_get(failure, "operation");
    /* A restart in place leaves a count and no failed action. */
    struct text counted = text_of("fail-count-%s#" REPORTED_FAILURE, resource);
    if (action == NULL && score_of(xml_nvpair(node->transient, "instance_attributes", counted.s)) > 0)
        action = "asyncmon";
    if (count > 0 && action != NULL) {
        const char *reason = xml_get(failure, "exit-reason");
        bool reported = text_is(action, "asyncmon");
        bool explained = !reported && reason != NULL && reason[0] != '\0';
        TEXT_FORMAT(placement->failure, "%s %s%s%s%s", strrchr(resource, '-') + 1,
                    reported ? "ended" : action, reported ? "" : " failed", explained ? ": " : "",
                    explained ? reason : "");
    }
    return count;
}

static struct placement read_placement(const struct node_xml *node, bool online, const struct qm *qm)
{
    struct placement placement = {0};
    if (!online)
        return placement;
    enum run_state replica = run_state_of(history_of(node, REPLICA_ID(qm)));
    placement.replica_active = replica != STOPPED;
    placement.replica_unprobed = history_of(node, REPLICA_ID(qm)) == NULL;
    placement.promoted = replica == PROMOTED;
    enum run_state broker = run_state_of(history_of(node, BROKER_ID(qm)));
    placement.start_pending = broker == STARTING;
    placement.loading =
        xml_means(xml_nvpair(node->transient, "instance_attributes", LOADING_ATTRIBUTE(qm)), "true");
    placement.broker_running = broker == STARTED && !placement.loading;
    placement.score = score_of(xml_nvpair(node->transient, "instance_attributes", SCORE_ATTRIBUTE(qm)));
    placement.replica_failures = read_failures(node, REPLICA_ID(qm), &placement);
    placement.broker_failures = read_failures(node, BROKER_ID(qm), &placement);
    placement.barred_by_failures =
        placement.broker_failures >= BROKER_FAILURE_LIMIT || placement.replica_failures >= INFINITE;
    return placement;
}

static void read_constraint(const xmlNode *location, const struct cib_node nodes[2], struct cib_qm *qm)
{
    const char *id = xml_get(location, "id");
    const xmlNode *rule = xml_child(location, "rule");
    const xmlNode *only = xml_child(rule, NULL);
    if (id == NULL || !is_resource_of(xml_get(location, "rsc"), &qm->def))
        return;
    if (text_is(id, MOVE_ID(&qm->def))) {
        qm->moving = true;
        for (int side = SELF; side <= PEER; side++)
            qm->on[side].called = text_is(xml_get(only, "value"), nodes[side].name);
        return;
    }
    if (qm->constraint_count < CONSTRAINTS_SHOWN) {
        TEXT_COPY(qm->constraints[qm->constraint_count], id);
        qm->constraint_count++;
    }

    /* A rule with more conditions than the node's name, such as a lifetime, is listed but not judged. */
    bool by_name = only != NULL && xml_next(only->next, NULL) == NULL &&
                   text_is(xml_get(only, "attribute"), "#uname") && text_is(xml_get(only, "operation"), "eq");
    qm->unjudged_rule = qm->unjudged_rule || (rule != NULL && !by_name);
    const char *node = by_name ? xml_get(only, "value") : xml_get(location, "node");
    int score = score_of(xml_get(by_name ? rule : location, "score"));
    for (int side = SELF; node != NULL && side <= PEER; side++)
        if (score == (strcasecmp(node, nodes[side].name) == 0 ? -INFINITE : INFINITE))
            qm->on[side].barred_by_constraint = true;
}

static bool unmanaged(const xmlNode *resource)
{
    return xml_means(xml_nvpair(resource, "meta_attributes", "is-managed"), "false") ||
           xml_means(xml_nvpair(resource, "meta_attributes", "maintenance"), "true");
}

static bool kept_stopped(const xmlNode *resource)
{
    const char *role = xml_nvpair(resource, "meta_attributes", "target-role");
    return xml_means(role, "Stopped") || xml_means(role, "Unpromoted") || xml_means(role, "Slave");
}

static bool names(const xmlNode *element, const struct qm *qm)
{
    static const char *const references[] = {"rsc", "with-rsc", "first", "then", "id"};
    for (size_t i = 0; i < COUNT(references); i++)
        if (xml_get(element, references[i]) != NULL && is_resource_of(xml_get(element, references[i]), qm))
            return true;
    return xml_get(element, "rsc-pattern") != NULL;
}

static bool made_by_mqha(const xmlNode *constraint)
{
    const char *id = xml_get(constraint, "id");
    return text_starts(id, "mqha-") &&
           (text_ends(id, "-on-primary") || text_ends(id, "-after-primary") || text_ends(id, "-move"));
}

static bool named_by_operator(const xmlNode *section, const struct qm *qm)
{
    FOR_EACH_ELEMENT (each, section, NULL) {
        if (made_by_mqha(each))
            continue;
        if (names(each, qm))
            return true;
        FOR_EACH_WITHIN (part, each)
            if (names(part, qm))
                return true;
    }
    return false;
}

static bool has_setting(const xmlNode *cib, const char *name, const char *usual)
{
    return xml_property(cib, name) != NULL && !xml_means(xml_property(cib, name), usual);
}

static bool all_steered(const xmlNode *cib)
{
    const xmlNode *defaults = xml_section(cib, "rsc_defaults");
    return unmanaged(defaults) || kept_stopped(defaults) || has_setting(cib, "stop-all-resources", "false") ||
           has_setting(cib, "symmetric-cluster", "true") ||
           has_setting(cib, "node-health-strategy", "none") ||
           has_setting(cib, "placement-strategy", "default");
}

static void read_resources(xmlNode *resources, struct cib_qm *qm)
{
    const xmlNode *broker = xml_descendant(resources, "primitive", BROKER_ID(&qm->def));
    const xmlNode *clone = xml_child_with(resources, "clone", "id", CLONE_ID(&qm->def));
    const xmlNode *replica = xml_child(clone, "primitive");
    qm->has_resources = broker != NULL && clone != NULL;
    qm->steered = qm->steered || (broker != NULL && broker->parent != resources);
    qm->ended = kept_stopped(broker) || kept_stopped(clone) || kept_stopped(replica);
    qm->unmanaged = qm->unmanaged || unmanaged(broker) || unmanaged(clone) || unmanaged(replica);
    endpoints_parse(xml_nvpair(broker, "instance_attributes", "addresses"), qm->addresses, QM_ADDRESS_MAX,
                    &qm->address_count, NULL);
}

static const char *definition_value(void *context, const char *key)
{
    const xmlNode *set = context;
    return xml_get(xml_child_with(set, "nvpair", "name", text_of("%s.%s", xml_get(set, "id"), key).s),
                   "value");
}

void cib_read(const xmlNode *cib, int self, struct cib_facts *facts)
{
    memset(facts, 0, sizeof *facts);
    const xmlNode *properties = xml_section(cib, "crm_config");
    const struct node_xml nodes[2] = {[SELF] = find_node(cib, self), [PEER] = find_node(cib, 3 - self)};
    bool maintenance = xml_means(xml_property(cib, "maintenance-mode"), "true");
    for (int side = SELF; side <= PEER; side++) {
        facts->nodes[side] = read_node(&nodes[side]);
        maintenance = maintenance || node_flag(&nodes[side], "maintenance");
    }
    bool steered = all_steered(cib);
    facts->stonith = cib_fencing_enabled(cib);
    /* Until this node has joined, its CIB is whatever it had on disk. */
    facts->known = facts->nodes[SELF].online;

    FOR_EACH_ELEMENT (set, properties, "cluster_property_set") {
        if (!text_starts(xml_get(set, "id"), DEFINITION_PREFIX) || facts->qm_count == QM_MAX)
            continue;
        struct cib_qm qm = {.unmanaged = maintenance};
        if (!qm_import(&qm.def, definition_value, set, NULL))
            continue;
        qm.steered = steered || named_by_operator(xml_section(cib, "constraints"), &qm.def) ||
                     named_by_operator(xml_section(cib, "tags"), &qm.def);
        read_resources(xml_section(cib, "resources"), &qm);
        for (int side = SELF; side <= PEER; side++)
            qm.on[side] = read_placement(&nodes[side], facts->nodes[side].online, &qm.def);
        FOR_EACH_ELEMENT (location, xml_section(cib, "constraints"), "rsc_location")
            read_constraint(location, facts->nodes, &qm);
        facts->qms[facts->qm_count++] = qm;
    }
    facts->fence_delay_due = cib_fence_delay_due(cib, facts, self);
}

int cib_count_foreign_resources(const xmlNode *cib)
{
    int count = 0;
    FOR_EACH_ELEMENT (resource, xml_section(cib, "resources"), NULL)
        count += !text_starts(xml_get(resource, "id"), "mqha-");
    return count;
}
