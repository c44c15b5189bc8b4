#include "base/clock.h"
#include "core/status.h"
#include "ops/doctor/live_rules.h"
#include "programs/mqhad/daemon.h"

/* More would not fit in a reply. */
#define FINDINGS_MAX 100

#define HALTED_ADVICE "the group is shut down; run 'mqha startup', or reboot both appliances"

static const char *node_state(const struct core *core, enum side side)
{
    if (side == PEER && core->membership.peer == PRESENCE_DOWN)
        return "Offline";
    if (!core->cib.known)
        return side == SELF ? "Offline" : "Unknown";
    const struct cib_node *node = &core->cib.nodes[side];
    return !node->online ? "Offline" : cib_node_suspended(node) ? "Standby" : "Online";
}

static const char *presence_name(enum presence presence)
{
    return presence == PRESENCE_UP ? "available" : presence == PRESENCE_DOWN ? "unavailable" : "unknown";
}

static const struct member *member_on(const struct core *core, enum side side)
{
    return side == SELF ? &core->group.self : &core->group.peer;
}

static json_t *text_or_null(const char *text)
{
    json_t *value = text[0] != '\0' ? json_string(text) : NULL;
    return value != NULL ? value : json_null();
}

static json_t *report_placement(const struct core *core, const struct qm_facts *facts, enum side side)
{
    /* Pacemaker takes a moment longer than Corosync to write off a node. */
    bool present = facts->cib != NULL && (side == SELF || core->membership.peer != PRESENCE_DOWN);
    const struct placement none = {0};
    const struct placement *on = present ? &facts->cib->on[side] : &none;
    bool banned = facts->cib != NULL && facts->cib->on[side].barred_by_constraint;
    return must(json_pack("{ss ss ss sb sb sb sb sb sb sb sb so}", "node", member_on(core, side)->name,
                          "role", role_name(side == SELF ? facts->replica->role : facts->replica->peer_role),
                          "disk", disk_name(side == SELF ? facts->replica->disk : facts->replica->peer_disk),
                          "replica_active", on->replica_active, "promoted", on->promoted, "running",
                          on->broker_running, "eligible", on->score > 0, "blocked",
                          on->barred_by_failures || banned, "blocked_by_failures", on->barred_by_failures,
                          "banned", banned, "clients_cut_off",
                          on->score == SCORE_LAST_RESORT || (side == SELF && facts->clients_cut_off),
                          "failure", text_or_null(on->failure)));
}

static void report_configuration(const struct core *core, const struct cib_qm *cib, json_t *report)
{
    json_t *addresses = must(json_array());
    json_t *constraints = must(json_array());
    for (int i = 0; cib != NULL && i < cib->address_count; i++)
        json_array_append_new(addresses, json_pack("{ss ss}", "address", cib->addresses[i].address,
                                                   "interface", cib->addresses[i].interface));
    for (int i = 0; cib != NULL && i < cib->constraint_count; i++)
        json_array_append_new(constraints, json_string(cib->constraints[i]));
    json_object_set_new(report, "addresses", addresses);
    json_object_set_new(report, "constraints", constraints);
    json_put_flag(report, "unjudged_rule", cib != NULL && cib->unjudged_rule);
    json_put_text(report, "control",
                  cib == NULL              ? "Unknown"
                  : cib_qm_controlled(cib) ? "Enabled"
                                           : "Disabled");
    json_put_flag(report, "ended", cib != NULL && cib->ended);
    json_put_flag(report, "maintenance", cib != NULL && cib->unmanaged);
    json_object_set_new(report, "preferred",
                        text_or_null(cib != NULL ? group_node_name(&core->group, cib->def.preferred) : ""));
}

static json_t *report_record(const struct core *core, const struct qm_facts *facts)
{
    if (!core->witness.configured)
        return json_null();
    const struct witness_record *record = facts->record;
    return must(json_pack("{ss ss sb so}", "name", core->witness.name, "state",
                          presence_name(core->witness.presence), "recorded",
                          record != NULL && record->epoch != 0, "sole_owner",
                          text_or_null(record != NULL ? group_node_name(&core->group, record->owner) : "")));
}

static json_t *report_witness(const struct daemon *daemon)
{
    const struct witness_facts *witness = &daemon->core.witness;
    if (!witness->configured)
        return json_null();
    return must(json_pack("{ss ss ss so}", "name", witness->name, "addresses",
                          json_text(daemon->witness_news, "addresses"), "state",
                          presence_name(witness->presence), "problem",
                          text_or_null(json_text(daemon->witness_news, "problem"))));
}

/* DRBD is asked what is left only during a resync. */
static void report_measures(const struct core_qm *qm, json_t *report)
{
    bool measured = qm->left_known && replica_synchronizing(&qm->replica) && qm->def.size_mb > 0;
    bool equal = replica_in_sync(&qm->replica) && !qm->marks.differs;
    double left = measured ? (double)qm->left_kb / (double)(qm->def.size_mb * 1024) : 0;
    json_object_set_new(report, "sync_percent",
                        measured ? json_real(left < 1 ? 100 - 100 * left : 0) : json_null());
    json_object_set_new(report, "out_of_sync_bytes",
                        measured || equal ? json_integer(measured ? qm->left_kb * 1024 : 0) : json_null());
    json_object_set_new(report, "volume_percent",
                        qm->usage_percent >= 0 ? json_integer(qm->usage_percent) : json_null());
}

static json_t *report_qm(const struct core *core, const struct core_qm *qm)
{
    struct qm_facts facts = core_facts(core, qm);
    enum notice_kind status = core->drbd_known ? qm->status : NOTICE_NONE;
    int64_t last_in_sync = qm->marks.last_in_sync;
    json_t *report = must(json_pack(
        "{ss ss so so so ss sb sb sb so ss so so}", "name", qm->def.name, "status",
        catalogue_entry(status)->status, "status_id", text_or_null(catalogue_entry(status)->id), "advice",
        text_or_null(core_halted(core) ? HALTED_ADVICE : status_advice(status, qm->def.name).s), "waiting",
        text_or_null(status_waiting(&facts, qm->def.name).s), "role",
        core->drbd_known ? role_name(qm->replica.role) : "Unknown", "replicating",
        replica_replicating(&qm->replica), "in_sync", facts_in_sync(&facts), "frozen", qm->replica.frozen,
        "last_in_sync", text_or_null(last_in_sync != 0 ? clock_iso(last_in_sync).s : ""), "phase",
        phase_name(facts.cib != NULL ? facts.cib->def.phase : qm->def.phase), "local",
        report_placement(core, &facts, SELF), "remote", report_placement(core, &facts, PEER)));
    report_configuration(core, facts.cib, report);
    json_object_set_new(report, "witness", report_record(core, &facts));
    report_measures(qm, report);
    json_put_flag(report, "verifying", qm->replica.verifying);
    json_put_flag(report, "stalled", qm->stalled);
    json_put_flag(report, "fail_back_held", status_fail_back_held(&facts));
    json_object_set_new(report, "older_broker", text_or_null(qm->older_broker.s));
    json_object_set_new(report, "client_link_down",
                        text_or_null(qm->clients_cut_off ? qm->dead_interface : ""));
    json_object_set_new(report, "fallback",
                        text_or_null(qm->marks.fallback > 0 ? clock_iso(qm->marks.fallback).s : ""));
    return report;
}

static json_t *report_link(const struct endpoint *here, const struct endpoint *there, const char *state)
{
    return must(json_pack("{ss ss ss ss}", "interface", here->interface, "address", here->address,
                          "remote_address", there->address, "state", state));
}

/* Replication has a connection for each queue manager, and none of its own. */
static const char *replication_state(const struct core *core)
{
    for (int i = 0; i < core->qm_count; i++)
        if (replica_replicating(&core->qms[i].replica))
            return "available";
    return core->qm_count > 0 ? "unavailable" : "unused";
}

json_t *report_state(const struct daemon *daemon)
{
    const struct core *core = &daemon->core;
    json_t *nodes = must(json_array());
    for (int side = SELF; side <= PEER; side++)
        json_array_append_new(nodes, json_pack("{ss si sb ss}", "name", member_on(core, side)->name, "id",
                                               member_on(core, side)->id, "local", side == SELF, "state",
                                               node_state(core, side)));
    json_t *links = must(json_array());
    for (int link = 0; link < core->group.heartbeats; link++)
        json_array_append_new(links, report_link(&core->group.self.heartbeat[link],
                                                 &core->group.peer.heartbeat[link],
                                                 presence_name(core->membership.links[link])));
    json_t *qms = must(json_object());
    for (int i = 0; i < core->qm_count; i++)
        json_object_set_new(qms, core->qms[i].def.name, report_qm(core, &core->qms[i]));
    return must(json_pack(
        "{sb so so ss so so sb so}", "shut_down", core_halted(core), "nodes", nodes, "heartbeats", links,
        "peer", presence_name(core->membership.peer), "qms", qms, "witness", report_witness(daemon),
        "fencing", core->cib.fencing, "replication",
        report_link(&core->group.self.replication, &core->group.peer.replication, replication_state(core))));
}

json_t *report_build(const struct daemon *daemon)
{
    json_t *status = report_state(daemon);
    json_auto_t *readiness = live_rules_judge(status, daemon->checkups.last, NULL);
    const char *name;
    json_t *qm;
    json_object_foreach (json_object_get(status, "qms"), name, qm)
        json_object_set(qm, "can_fail_over", json_object_get(json_object_get(readiness, "qms"), name));
    json_t *findings = json_object_get(readiness, "findings");
    while (json_array_size(findings) > FINDINGS_MAX)
        json_array_remove(findings, json_array_size(findings) - 1);
    json_object_update_missing(status, readiness);
    return status;
}
