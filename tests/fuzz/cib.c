#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_read.h"
#include "tests/fuzz/property.h"

static bool same_placement(const struct placement *a, const struct placement *b)
{
    return a->replica_active == b->replica_active && a->replica_unprobed == b->replica_unprobed &&
           a->promoted == b->promoted && a->broker_running == b->broker_running && a->score == b->score &&
           a->broker_failures == b->broker_failures && a->replica_failures == b->replica_failures &&
           a->last_failure == b->last_failure && a->barred_by_failures == b->barred_by_failures &&
           a->barred_by_constraint == b->barred_by_constraint && text_is(a->failure, b->failure);
}

static void check_qm(const struct cib_qm *qm, const struct cib_qm *mirror, const struct cib_node nodes[2])
{
    struct qm def;
    json_auto_t *object = definition_to_json(&qm->def);
    EXPECT(definition_from_json(object, &def, NULL) && text_is(def.id, qm->def.id));
    EXPECT(text_is(qm->def.uid, mirror->def.uid) && qm->ended == mirror->ended &&
           qm->unmanaged == mirror->unmanaged && qm->has_resources == mirror->has_resources);
    EXPECT(qm->constraint_count <= CONSTRAINTS_SHOWN && qm->address_count <= QM_ADDRESS_MAX);
    for (int i = 0; i < qm->address_count; i++) {
        char address[INET6_ADDRSTRLEN];
        EXPECT(address_parse_floating(qm->addresses[i].address, address, NULL) &&
               text_is(address, qm->addresses[i].address) && name_is_plain(qm->addresses[i].interface));
    }
    for (int side = SELF; side <= PEER; side++) {
        const struct placement *on = &qm->on[side];
        EXPECT(same_placement(on, &mirror->on[1 - side]));
        EXPECT(on->score >= SCORE_NEVER && on->score <= -SCORE_NEVER && on->last_failure >= 0);
        EXPECT(!on->promoted || on->replica_active);
        EXPECT(nodes[side].online || (!on->replica_active && !on->broker_running && on->score == 0));
    }
}

void property_cib(const struct input *input)
{
    static struct cib_facts first, second;
    AUTO_XML xmlDoc *document = xml_parse(input->text, NULL);
    if (document == NULL)
        return;
    xmlNode *cib = xmlDocGetRootElement(document);

    /* Both nodes read the same facts, from opposite sides. */
    cib_read(cib, 1, &first);
    cib_read(cib, 2, &second);
    EXPECT(first.qm_count <= QM_MAX && first.qm_count == second.qm_count);
    EXPECT(first.known == first.nodes[SELF].online && second.known == first.nodes[PEER].online);
    for (int side = SELF; side <= PEER; side++) {
        const struct cib_node *a = &first.nodes[side], *b = &second.nodes[1 - side];
        EXPECT(text_is(a->name, b->name) && a->standby == b->standby && a->suspending == b->suspending);
    }
    for (int i = 0; i < first.qm_count; i++)
        check_qm(&first.qms[i], &second.qms[i], first.nodes);

    /* Adding a queue manager changes nothing about the others. */
    static const struct qm added = {
        .name = "ADDED", .id = "ADDED", .uid = "1", .profile = "p", .size_mb = 64, .port = 1883};
    if (first.qm_count == 0 || first.qm_count == QM_MAX || strstr(input->text, added.id) != NULL)
        return;
    cib_put_definition(cib, &added);
    cib_read(cib, 2, &second);
    EXPECT(second.qm_count == first.qm_count + 1 && text_is(second.qms[first.qm_count].def.id, added.id));
    for (int i = 0; i < first.qm_count; i++)
        check_qm(&first.qms[i], &second.qms[i], first.nodes);
}
