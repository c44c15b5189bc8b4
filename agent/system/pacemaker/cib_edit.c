#include "system/pacemaker/cib_edit.h"

#include "base/spawn.h"
#include "system/pacemaker/names.h"

static void add_pair(xmlNode *set, const char *name, const char *value)
{
    xml_add(set, "nvpair",
            ARGV("id", text_of("%s-%s", xml_get(set, "id"), name).s, "name", name, "value", value));
}

/* Sets or, with a NULL value, removes a pair in whichever of the owner's sets has it. */
static void set_pair(xmlNode *owner, const char *kind, const char *name, const char *value)
{
    if (owner == NULL)
        return;
    FOR_EACH_ELEMENT (set, owner, kind) {
        xmlNode *pair = xml_child_with(set, "nvpair", "name", name);
        if (pair != NULL && value != NULL) {
            xml_set(pair, "value", value);
            return;
        }
        xml_remove(pair);
    }
    if (value == NULL)
        return;
    xmlNode *set = xml_child(owner, kind);
    if (set == NULL) {
        const char *id = xml_get(owner, "id");
        bool node = text_is((const char *)owner->name, "node");
        set =
            xml_add(owner, kind, ARGV("id", (node ? text_of("nodes-%s", id) : text_of("%s-%s", id, kind)).s));
    }
    add_pair(set, name, value);
}

char *cib_initial_text(const char *schema)
{
    /* admin_epoch outranks whatever a replacement node makes up before it joins. */
    AUTO_XML xmlDoc *document =
        must(xml_parse("<cib admin_epoch='1' epoch='1' "
                       "num_updates='0'><configuration><crm_config/><nodes/><resources/>"
                       "<constraints/></configuration><status/></cib>",
                       NULL));
    xmlNode *cib = xmlDocGetRootElement(document);
    xml_set(cib, "validate-with", schema);
    xmlNode *options =
        xml_add(xml_section(cib, "crm_config"), "cluster_property_set", ARGV("id", "cib-bootstrap-options"));
    /* Without a fence device Pacemaker would start nothing. This is set once; an operator may change it. */
    add_pair(options, "stonith-enabled", "false");
    /* A takeover raises the load, and Pacemaker would then run one action at a time, monitors first. */
    add_pair(options, "load-threshold", "10000%");
    add_pair(options, "node-action-limit", "8");
    add_pair(options, "dc-deadtime", text_of("%ds", timing_of(TIMING_DEFAULT).dc_deadtime_s).s);
    return xml_text(cib);
}

static xmlNode *definition_of(const xmlNode *cib, const struct qm *qm)
{
    return xml_child_with(xml_section(cib, "crm_config"), "cluster_property_set", "id",
                          text_of(DEFINITION_PREFIX "%s", qm->id).s);
}

static void put_value(void *context, const char *key, const char *value)
{
    xmlNode *set = context;
    struct text name = text_of("%s.%s", xml_get(set, "id"), key);
    xmlNode *pair = xml_child_with(set, "nvpair", "name", name.s);
    if (pair == NULL)
        pair = xml_add(set, "nvpair", ARGV("id", name.s, "name", name.s));
    xml_set(pair, "value", value);
}

void cib_put_definition(xmlNode *cib, const struct qm *qm)
{
    xmlNode *set = definition_of(cib, qm);
    if (set == NULL)
        set = xml_add(xml_section(cib, "crm_config"), "cluster_property_set",
                      ARGV("id", text_of(DEFINITION_PREFIX "%s", qm->id).s));
    qm_export(qm, put_value, set);
}

void cib_remove_definition(xmlNode *cib, const struct qm *qm)
{
    xml_remove(definition_of(cib, qm));
}

static xmlNode *broker_of(const xmlNode *cib, const struct qm *qm)
{
    return xml_descendant(xml_section(cib, "resources"), "primitive", BROKER_ID(qm));
}

static xmlNode *clone_of(const xmlNode *cib, const struct qm *qm)
{
    return xml_child_with(xml_section(cib, "resources"), "clone", "id", CLONE_ID(qm));
}

struct operation {
    const char *name;
    int timeout_s;
    int interval_s; /* for a monitor, added to the profile's; two of one resource must differ */
    const char *role;
    const char *on_fail;
};

/* A refused promotion must not restart the replica: stopping it would outdate a current copy. */
static const struct operation REPLICA_OPERATIONS[] = {
    {"start", 120, 0, NULL, NULL},
    {"stop", 120, 0, NULL, NULL},
    {"promote", 120, 0, NULL, "demote"},
    {"demote", 120, 0, NULL, NULL},
    {"monitor", 60, 0, "Promoted", "demote"},
    {"monitor", 60, 1, "Unpromoted", NULL},
    {NULL, 0, 0, NULL, NULL},
};

static const struct operation BROKER_OPERATIONS[] = {
    {"start", 660, 0, NULL, NULL},  {"stop", 360, 0, NULL, NULL}, {"reload-agent", 60, 0, NULL, NULL},
    {"monitor", 60, 0, NULL, NULL}, {NULL, 0, 0, NULL, NULL},
};

static void put_operations(xmlNode *primitive, const struct operation *operation, const struct timing *timing)
{
    if (primitive == NULL)
        return;
    xmlNode *operations = xml_child(primitive, "operations");
    if (operations == NULL)
        operations = xml_add(primitive, "operations", NULL);
    FOR_EACH_ELEMENT (op, operations, "op")
        xml_remove(op);
    for (; operation->name != NULL; operation++) {
        bool monitor = text_is(operation->name, "monitor");
        struct text interval =
            text_of("%ds", monitor ? timing->monitor_interval_s + operation->interval_s : 0);
        /* Recording that an action has begun delays it, which is worth it only for a start, which may be
         * long. A monitor that is cancelled before its first result would even stay pending, and hang every
         * --wait. */
        const char *record_pending = text_is(operation->name, "start") ? NULL : "false";
        xml_add(operations, "op",
                ARGV("id", text_of("%s-%s-%s", xml_get(primitive, "id"), operation->name, interval.s).s,
                     "name", operation->name, "interval", interval.s, "timeout",
                     text_of("%ds", operation->timeout_s + timing->action_margin_s).s, "record-pending",
                     record_pending, "role", operation->role, "on-fail", operation->on_fail));
    }
}

static void time_resources(xmlNode *cib, const struct qm *qm, const struct timing *timing)
{
    put_operations(xml_child(clone_of(cib, qm), "primitive"), REPLICA_OPERATIONS, timing);
    put_operations(broker_of(cib, qm), BROKER_OPERATIONS, timing);
}

void cib_set_timing(xmlNode *cib, const struct cib_facts *facts, enum timing_profile profile)
{
    struct timing timing = timing_of(profile);
    set_pair(xml_section(cib, "crm_config"), "cluster_property_set", "dc-deadtime",
             text_of("%ds", timing.dc_deadtime_s).s);
    for (int i = 0; i < facts->qm_count; i++)
        time_resources(cib, &facts->qms[i].def, &timing);
}

static xmlNode *add_primitive(xmlNode *parent, const char *id, const char *type, const struct qm *qm)
{
    xmlNode *primitive =
        xml_add(parent, "primitive", ARGV("id", id, "class", "ocf", "provider", "mqha", "type", type));
    set_pair(primitive, "instance_attributes", "qm", qm_id_name(qm));
    return primitive;
}

void cib_add_resources(xmlNode *cib, const struct qm *qm, enum timing_profile profile)
{
    if (clone_of(cib, qm) != NULL)
        return;
    xmlNode *clone = xml_add(xml_section(cib, "resources"), "clone", ARGV("id", CLONE_ID(qm)));
    add_primitive(clone, REPLICA_ID(qm), "replica", qm);
    set_pair(clone, "meta_attributes", "promotable", "true");
    set_pair(clone, "meta_attributes", "clone-max", "2");

    xmlNode *broker = add_primitive(xml_section(cib, "resources"), BROKER_ID(qm), "broker", qm);
    struct timing timing = timing_of(profile);
    time_resources(cib, qm, &timing);
    set_pair(broker, "meta_attributes", "migration-threshold", text_of("%d", BROKER_FAILURE_LIMIT).s);
    /* Its own value, so that a site's default cannot outweigh the preferred location. */
    set_pair(broker, "meta_attributes", "resource-stickiness", "1");
    /* When a partition heals, the default would stop both brokers. */
    set_pair(broker, "meta_attributes", "multiple-active", "stop_unexpected");

    xmlNode *constraints = xml_section(cib, "constraints");
    xml_add(constraints, "rsc_colocation",
            ARGV("id", text_of("%s-on-primary", BROKER_ID(qm)).s, "score", "INFINITY", "rsc", BROKER_ID(qm),
                 "with-rsc", CLONE_ID(qm), "with-rsc-role", "Promoted"));
    xml_add(constraints, "rsc_order",
            ARGV("id", text_of("%s-after-primary", BROKER_ID(qm)).s, "first", CLONE_ID(qm), "first-action",
                 "promote", "then", BROKER_ID(qm), "then-action", "start"));
}

/* Drops our resources from a constraint's sets. True if the constraint has nothing left to say. */
static bool unlink_constraint(xmlNode *constraint, const struct qm *qm)
{
    static const char *const references[] = {"rsc", "with-rsc", "first", "then"};
    for (size_t i = 0; i < COUNT(references); i++)
        if (is_resource_of(xml_get(constraint, references[i]), qm))
            return true;

    bool had_sets = xml_child(constraint, "resource_set") != NULL;
    FOR_EACH_ELEMENT (set, constraint, "resource_set") {
        xml_remove(xml_child_with(set, "resource_ref", "id", BROKER_ID(qm)));
        xml_remove(xml_child_with(set, "resource_ref", "id", CLONE_ID(qm)));
        if (xml_child(set, "resource_ref") == NULL)
            xml_remove(set);
    }
    return had_sets && xml_child(constraint, "resource_set") == NULL;
}

void cib_remove_resources(xmlNode *cib, const struct qm *qm)
{
    FOR_EACH_ELEMENT (constraint, xml_section(cib, "constraints"), NULL)
        if (unlink_constraint(constraint, qm))
            xml_remove(constraint);
    xml_remove(broker_of(cib, qm));
    xml_remove(clone_of(cib, qm));
}

void cib_start_qm(xmlNode *cib, const struct qm *qm)
{
    xmlNode *resources[] = {broker_of(cib, qm), clone_of(cib, qm), xml_child(clone_of(cib, qm), "primitive")};
    for (size_t i = 0; i < COUNT(resources); i++) {
        set_pair(resources[i], "meta_attributes", "target-role", NULL);
        set_pair(resources[i], "meta_attributes", "is-managed", NULL);
    }
}

void cib_end_broker(xmlNode *cib, const struct qm *qm)
{
    set_pair(broker_of(cib, qm), "meta_attributes", "target-role", "Stopped");
}

void cib_stop_replicas(xmlNode *cib, const struct qm *qm)
{
    cib_start_qm(cib, qm);
    cib_end_broker(cib, qm);
    set_pair(clone_of(cib, qm), "meta_attributes", "target-role", "Stopped");
}

void cib_set_addresses(xmlNode *cib, const struct qm *qm, const struct endpoint *addresses, int count)
{
    set_pair(broker_of(cib, qm), "instance_attributes", "addresses",
             count > 0 ? endpoints_text(addresses, count).s : NULL);
}

void cib_set_node_attribute(xmlNode *cib, int node, const char *name, const char *value)
{
    set_pair(xml_child_with(xml_section(cib, "nodes"), "node", "id", text_of("%d", node).s),
             "instance_attributes", name, value);
}

void cib_set_move(xmlNode *cib, const struct qm *qm, const char *node)
{
    xmlNode *constraints = xml_section(cib, "constraints");
    xml_remove(xml_child_with(constraints, "rsc_location", "id", MOVE_ID(qm)));
    if (node == NULL)
        return;
    xmlNode *location = xml_add(constraints, "rsc_location", ARGV("id", MOVE_ID(qm), "rsc", CLONE_ID(qm)));
    xmlNode *rule =
        xml_add(location, "rule",
                ARGV("id", text_of("%s-rule", MOVE_ID(qm)).s, "role", "Promoted", "score", "10000"));
    xml_add(rule, "expression",
            ARGV("id", text_of("%s-node", MOVE_ID(qm)).s, "attribute", "#uname", "operation", "eq", "value",
                 node));
}
