#include "system/pacemaker/cib_audit.h"

#include "base/spawn.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_fencing.h"
#include "system/pacemaker/names.h"

struct audit {
    xmlNode *actual;
    xmlNode *wanted; /* the CIB that mqha would write, with the resources of only this queue manager */
    const char *qm;
    enum timing_profile profile;
    drift_fn *found;
    void *context;
};

static void tell(const struct audit *audit, enum drift_kind kind, bool grave, const char *problem,
                 const char *fix)
{
    audit->found(audit->context, &(struct drift){kind, audit->qm, grave, problem, fix});
}

static bool has_attributes(const xmlNode *actual, const xmlNode *wanted)
{
    for (const xmlAttr *each = wanted->properties; each != NULL; each = each->next) {
        const char *name = (const char *)each->name;
        if (!text_is(name, "id") && !xml_means(xml_get(actual, name), xml_get(wanted, name)))
            return false;
    }
    return true;
}

static bool has_like(const xmlNode *parent, const xmlNode *wanted)
{
    FOR_EACH_ELEMENT (each, parent, (const char *)wanted->name)
        if (has_attributes(each, wanted))
            return true;
    return false;
}

static struct text difference(const char *name, const char *actual, const char *wanted)
{
    return text_of("%s is %s, where mqha sets %s", name,
                   actual != NULL ? text_printable(actual).s : "not set", wanted);
}

static const char *property(const struct audit *audit, const char *name)
{
    return xml_property(audit->actual, name);
}

static void audit_properties(const struct audit *audit)
{
    FOR_EACH_ELEMENT (pair, xml_child(xml_section(audit->wanted, "crm_config"), "cluster_property_set"),
                      "nvpair") {
        const char *name = xml_get(pair, "name");
        const char *value = xml_get(pair, "value");
        if (!text_is(name, "stonith-enabled") && !xml_means(property(audit, name), value))
            tell(audit, DRIFT_CHANGED, false,
                 text_of("the cluster property %s", difference(name, property(audit, name), value).s).s,
                 text_of("run 'crm_attribute --name %s --update %s'", name, value).s);
    }
    static const char *const halting[][2] = {{"stop-all-resources", "true"}, {"symmetric-cluster", "false"}};
    for (size_t i = 0; i < COUNT(halting); i++)
        if (xml_means(property(audit, halting[i][0]), halting[i][1]))
            tell(audit, DRIFT_CHANGED, true,
                 text_of("the cluster property %s is %s, so nothing would be started", halting[i][0],
                         halting[i][1])
                     .s,
                 text_of("run 'crm_attribute --name %s --delete'", halting[i][0]).s);
}

static void audit_fencing(const struct audit *audit)
{
    xmlNode *resources = xml_section(audit->actual, "resources");
    FOR_EACH_WITHIN (node, resources)
        if (text_is(xml_get(node, "class"), "stonith") &&
            !xml_means(xml_nvpair(node, "meta_attributes", "target-role"), "Stopped"))
            return;
    if (!xml_means(property(audit, "have-watchdog"), "true"))
        tell(audit, DRIFT_FENCING, true,
             "fencing is enabled and no fence device is, so a lost appliance would never be replaced",
             text_of("configure a device, or run 'crm_attribute --name %s --update false'",
                     cib_fencing_property(audit->actual))
                 .s);
}

static void audit_resource(const struct audit *audit, const xmlNode *wanted)
{
    const char *id = xml_get(wanted, "id");
    const xmlNode *actual =
        xml_descendant(xml_section(audit->actual, "resources"), (const char *)wanted->name, id);
    FOR_EACH_ELEMENT (set, wanted, NULL) {
        bool meta = text_is((const char *)set->name, "meta_attributes");
        FOR_EACH_ELEMENT (pair, set, "nvpair") {
            const char *name = xml_get(pair, "name");
            const char *value = xml_get(pair, "value");
            const char *present = xml_nvpair(actual, (const char *)set->name, name);
            if (!xml_means(present, value))
                tell(audit, DRIFT_CHANGED, !meta || text_is(name, "promotable"),
                     text_of("in %s, %s", id, difference(name, present, value).s).s,
                     text_of("run 'crm_resource --resource %s%s --set-parameter %s --parameter-value %s'", id,
                             meta ? " --meta" : "", name, value)
                         .s);
        }
    }
    FOR_EACH_ELEMENT (op, xml_child(wanted, "operations"), "op") {
        if (has_like(xml_child(actual, "operations"), op))
            continue;
        tell(audit, DRIFT_CHANGED, false,
             text_of("in %s, the operation %s is not as mqha sets it", id, xml_get(op, "name")).s,
             text_of("run 'mqha timing %s'", timing_name(audit->profile)).s);
        return;
    }
}

static bool refers_to(const xmlNode *node, const struct qm *qm)
{
    for (const char *const *key = ARGV("rsc", "with-rsc", "first", "then", "id"); *key != NULL; key++)
        if (is_resource_of(xml_get(node, *key), qm))
            return true;
    return false;
}

static void audit_constraints(const struct audit *audit, const xmlNode *wanted, const struct qm *qm)
{
    const xmlNode *actual = xml_section(audit->actual, "constraints");
    FOR_EACH_ELEMENT (own, wanted, NULL) {
        if (has_like(actual, own))
            continue;
        AUTO_FREE char *xml = xml_text(own);
        char fix[1024];
        TEXT_FORMAT(fix, "run: cibadmin --modify --allow-create --scope constraints --xml-text '%s'", xml);
        tell(audit, DRIFT_CHANGED, true,
             text_of("the constraint %s is missing or changed", xml_get(own, "id")).s, fix);
    }
    FOR_EACH_ELEMENT (other, actual, NULL) {
        const char *id = xml_get(other, "id");
        bool refers = refers_to(other, qm) && !text_is((const char *)other->name, "rsc_location");
        FOR_EACH_WITHIN (member, other)
            refers = refers || refers_to(member, qm);
        if (refers && id != NULL && xml_child_with(wanted, NULL, "id", id) == NULL)
            tell(audit, DRIFT_CONSTRAINT, false,
                 text_of("an operator's constraint ties it to something else: %s", text_printable(id).s).s,
                 "see that it allows both appliances, or remove it with pcs or crm");
    }
}

static void audit_qm(const struct audit *audit, const struct cib_qm *qm)
{
    if (!qm->has_resources) {
        tell(audit, DRIFT_CHANGED, true, "its resources are missing from the CIB",
             "put them back from an earlier CIB in /var/lib/pacemaker/cib");
        return;
    }
    cib_add_resources(audit->wanted, &qm->def, audit->profile);
    FOR_EACH_ELEMENT (resource, xml_section(audit->wanted, "resources"), NULL) {
        audit_resource(audit, resource);
        FOR_EACH_ELEMENT (primitive, resource, "primitive")
            audit_resource(audit, primitive);
    }
    audit_constraints(audit, xml_section(audit->wanted, "constraints"), &qm->def);
    cib_remove_resources(audit->wanted, &qm->def);
}

void cib_audit(xmlNode *cib, const struct cib_facts *facts, enum timing_profile profile, drift_fn *found,
               void *context)
{
    static const struct cib_facts none;
    AUTO_FREE char *text = cib_initial_text("any");
    AUTO_XML xmlDoc *document = must(xml_parse(text, NULL));
    struct audit audit = {cib, xmlDocGetRootElement(document), NULL, profile, found, context};
    cib_set_timing(audit.wanted, &none, profile);
    audit_properties(&audit);
    if (facts->stonith)
        audit_fencing(&audit);
    for (int i = 0; i < facts->qm_count; i++) {
        audit.qm = facts->qms[i].def.name;
        if (facts->qms[i].def.phase == PHASE_READY)
            audit_qm(&audit, &facts->qms[i]);
    }
}

static bool is_parameter(const xmlNode *pair)
{
    const xmlNode *owner = pair->parent->parent;
    return text_is((const char *)pair->parent->name, "instance_attributes") &&
           !text_is((const char *)owner->name, "node") && !text_is(xml_get(owner, "provider"), "mqha") &&
           !text_starts(xml_get(pair, "name"), "pcmk_");
}

void cib_hide_parameters(xmlNode *cib, const char *blot, parameter_fn *found, void *context)
{
    xmlNode *configuration = xml_child(cib, "configuration");
    FOR_EACH_WITHIN (node, configuration) {
        const char *name = xml_get(node, "name");
        if (xml_get(node, "value") != NULL &&
            (text_is((const char *)node->name, "recipient") || is_parameter(node))) {
            found(context, name != NULL ? name : "", xml_get(node, "value"));
            xml_set(node, "value", blot);
        }
    }
}
