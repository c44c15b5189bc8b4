#include "base/clock.h"
#include "core/ahead.h"
#include "core/served.h"
#include "core/stall.h"
#include "core/status.h"
#include "ops/doctor/live_rules.h"
#include "programs/mqhad/daemon.h"

/* It bounds the size of a reply. */
#define FINDINGS_MAX 100

#define HALTED_ADVICE "the group is shut down; run 'mqha startup', or reboot both appliances"

/* A Pacemaker that runs has given mqhad the CIB by then. */
#define CIB_PATIENCE_MS 5000

static enum node_state node_state(const struct daemon *daemon, enum side side)
{
    const struct core *core = &daemon->core;
    if (side == PEER && core->membership.peer == PRESENCE_DOWN)
        return NODE_OFFLINE;
    if (!core->cib.known)
        return side == SELF && clock_now() - daemon->cib_known_at >= CIB_PATIENCE_MS ? NODE_OFFLINE
                                                                                     : NODE_UNKNOWN;
    const struct cib_node *node = &core->cib.nodes[side];
    return !node->online ? NODE_OFFLINE : cib_node_suspended(node) ? NODE_STANDBY : NODE_ONLINE;
}

static enum link_state link_state(enum presence presence)
{
    return presence == PRESENCE_UP ? LINK_UP : presence == PRESENCE_DOWN ? LINK_DOWN : LINK_UNKNOWN;
}

static const struct member *member_on(const struct core *core, enum side side)
{
    return side == SELF ? &core->group.self : &core->group.peer;
}

static struct copy_report report_copy(const struct core *core, const struct core_qm *qm,
                                      const struct qm_facts *facts, enum side side)
{
    /* Pacemaker takes a moment longer than Corosync to write off a node. */
    bool present = facts->cib != NULL && (side == SELF || core->membership.peer != PRESENCE_DOWN);
    struct placement on = !present       ? (struct placement){0}
                          : side == SELF ? ahead_placement(qm, facts)
                                         : facts->cib->on[PEER];
    bool banned = facts->cib != NULL && facts->cib->on[side].barred_by_constraint;
    struct copy_report copy = {
        .role = side == SELF ? facts->replica->role : facts->replica->peer_role,
        .disk = side == SELF ? facts->replica->disk : facts->replica->peer_disk,
        .replica_active = on.replica_active,
        .promoted = on.promoted,
        .running = on.broker_running,
        .eligible = on.score > 0,
        .blocked = on.barred_by_failures || banned,
        .blocked_by_failures = on.barred_by_failures,
        .banned = banned,
        .clients_cut_off = on.score == SCORE_LAST_RESORT || (side == SELF && facts->clients_cut_off),
        .disk_stalled = side == SELF ? qm->marks.disk_stalled : qm->stall.peer.disk_stalled,
        .parked = side == SELF ? qm->marks.parked : qm->stall.peer.parked,
        .failure = text_of("%s", on.failure),
    };
    TEXT_COPY(copy.node, member_on(core, side)->name);
    return copy;
}

static void report_configuration(const struct core *core, const struct cib_qm *cib, struct qm_report *report)
{
    report->address_count = cib->address_count;
    for (int i = 0; i < cib->address_count; i++)
        report->addresses[i] = cib->addresses[i];
    report->constraint_count = cib->constraint_count;
    for (int i = 0; i < cib->constraint_count; i++)
        TEXT_COPY(report->constraints[i], cib->constraints[i]);
    report->phase = cib->def.phase;
    report->unjudged_rule = cib->unjudged_rule;
    report->control = cib_qm_controlled(cib) ? CONTROL_ENABLED : CONTROL_DISABLED;
    report->ended = cib->ended;
    report->maintenance = cib->unmanaged;
    report->fail_back = qm_fail_back_text(cib->def.fail_back_s);
    TEXT_COPY(report->preferred, group_node_name(&core->group, cib->def.preferred));
}

/* record may be NULL. */
static struct witness_report report_witness(const struct core *core, const struct witness_record *record)
{
    if (!core->witness.configured)
        return (struct witness_report){0};
    struct witness_report report = {true, .state = link_state(core->witness.presence),
                                    .recorded = record != NULL && record->epoch != 0};
    TEXT_COPY(report.name, core->witness.name);
    TEXT_COPY(report.sole_owner, record != NULL ? group_node_name(&core->group, record->owner) : "");
    return report;
}

/* DRBD is asked what is left only during a resync. */
static void report_measures(const struct core_qm *qm, struct qm_report *report)
{
    bool measured = qm->left_known && replica_synchronizing(&qm->replica) && qm->def.size_mb > 0;
    bool equal = replica_in_sync(&qm->replica) && !qm->marks.differs;
    double left = measured ? (double)qm->progress.out_of_sync_kb / (double)(qm->def.size_mb * 1024) : 0;
    report->sync_percent = !measured ? -1 : left < 1 ? 100 - 100 * left : 0;
    report->out_of_sync_bytes = measured ? qm->progress.out_of_sync_kb * 1024 : equal ? 0 : -1;
    report->sync_seconds_left = measured ? qm->seconds_left : -1;
    report->volume_percent = qm->usage_percent;
}

static struct clients_report report_clients(const struct core *core, const struct core_qm *qm,
                                            const struct qm_facts *facts)
{
    struct served served = served_judge(core, qm, facts);
    struct served_words words = served_words(qm, facts, served);
    struct clients_report report = {.served = report_served(served.outage),
                                    .cause = served.outage,
                                    .reason = words.reason,
                                    .fix = words.fix,
                                    .turned_away = qm->stall.own.broker == BROKER_TURNS_AWAY};
    TEXT_COPY(report.node, member_on(core, served.side)->name);
    return report;
}

static struct text advice_on(const struct core *core, const struct core_qm *qm, enum notice_kind status)
{
    if (core_halted(core))
        return text_of(HALTED_ADVICE);
    if (stall_stuck(core, qm))
        return text_of("DRBD holds a write for ever; run 'mqha move' for each other queue manager that runs "
                       "here, and this appliance resets itself");
    if (status == STATUS_DISK_FAILED && !disk_lost(qm->drbd.disk))
        return text_of("fix this appliance's disk; its copy rejoins by itself once the disk answers");
    if (status == STATUS_REPLICATION_UNAVAILABLE && (qm->marks.dropped || qm->stall.peer.disk_stalled))
        return text_of(
            "fix the other appliance's disk or the link to it; it rejoins by itself once they work");
    return status_advice(status, qm->def.name);
}

static struct qm_report report_qm(const struct core *core, const struct core_qm *qm)
{
    struct qm_facts facts = core_facts(core, qm);
    enum notice_kind status = core->drbd_known ? qm->status : NOTICE_NONE;
    struct qm_report report = {
        .status = status,
        .clients = report_clients(core, qm, &facts),
        .advice = advice_on(core, qm, status),
        .dropped = qm->marks.dropped ? served_why_dropped(qm, &facts) : (struct text){""},
        .waiting = status_waiting(&facts, qm->def.name),
        .drbd_known = core->drbd_known,
        .replicating = replica_replicating(&qm->replica),
        .in_sync = facts_in_sync(&facts),
        .frozen = qm->replica.frozen,
        .verifying = qm->replica.verifying,
        .stalled = qm->stalled,
        .phase = qm->def.phase,
        .on = {report_copy(core, qm, &facts, SELF), report_copy(core, qm, &facts, PEER)},
        .ahead = qm->ahead || qm->marks.handed_over,
        .fail_back_held = status_fail_back_held(&facts),
        .witness = report_witness(core, facts.record),
        .older_broker = qm->older_broker,
    };
    TEXT_COPY(report.name, qm->def.name);
    TEXT_COPY(report.last_in_sync, qm->marks.last_in_sync != 0 ? clock_iso(qm->marks.last_in_sync).s : "");
    TEXT_COPY(report.fallback, qm->marks.fallback > 0 ? clock_iso(qm->marks.fallback).s : "");
    TEXT_COPY(report.client_link_down, qm->clients_cut_off ? qm->dead_interface : "");
    if (facts.cib != NULL)
        report_configuration(core, facts.cib, &report);
    report_measures(qm, &report);
    return report;
}

static struct link_report report_link(const struct endpoint *here, const struct endpoint *there,
                                      enum link_state state)
{
    struct link_report link = {*here, .state = state};
    TEXT_COPY(link.remote_address, there->address);
    return link;
}

/* Whether a replica that is not connected would be, but for the link. */
static bool needs_only_link(const struct core *core, const struct core_qm *qm)
{
    struct qm_facts facts = core_facts(core, qm);
    const struct stall *stall = &qm->stall;
    if (qm->marks.dropped)
        return stall->dropped_for == OUTAGE_LINK;
    bool stalled =
        qm->marks.disk_stalled || qm->marks.resigned || stall->peer.disk_stalled || stall->peer.resigned;
    bool stopped =
        qm->replica.role == ROLE_NONE || (facts.cib != NULL && !facts.cib->on[PEER].replica_active);
    return !stalled && !stopped && !facts_partitioned(&facts);
}

/* Replication has a connection for each queue manager, and none of its own. While none of them tries the
 * link, only the last checkup has. */
static enum link_state replication_state(const struct daemon *daemon)
{
    const struct core *core = &daemon->core;
    bool failed = core->membership.peer == PRESENCE_DOWN;
    for (const struct core_qm *qm = core->qms; qm < core->qms + core->qm_count; qm++) {
        if (replica_replicating(&qm->replica))
            return LINK_UP;
        failed = failed || (core->drbd_known && needs_only_link(core, qm));
    }
    bool suspended = core->cib.known && (cib_node_suspended(&core->cib.nodes[SELF]) ||
                                         cib_node_suspended(&core->cib.nodes[PEER]));
    if (core->qm_count == 0 || suspended || core_halted(core))
        return LINK_UNUSED;
    const json_t *reached = json_object_get(daemon->checkups.last, "replication_reached");
    return failed || json_is_false(reached) ? LINK_DOWN : json_is_true(reached) ? LINK_UP : LINK_UNKNOWN;
}

struct pair_report *report_pair(const struct daemon *daemon)
{
    const struct core *core = &daemon->core;
    const struct group *group = &core->group;
    struct pair_report *report = report_new();
    report->shut_down = core_halted(core);
    report->fencing = core->cib.stonith;
    report->node_count = 2;
    for (int side = SELF; side <= PEER; side++) {
        report->nodes[side] = (struct node_report){
            .id = member_on(core, side)->id, .local = side == SELF, .state = node_state(daemon, side)};
        TEXT_COPY(report->nodes[side].name, member_on(core, side)->name);
    }
    report->heartbeat_count = group->heartbeats;
    for (int i = 0; i < group->heartbeats; i++)
        report->heartbeats[i] = report_link(&group->self.heartbeat[i], &group->peer.heartbeat[i],
                                            link_state(core->membership.links[i]));
    report->replication =
        report_link(&group->self.replication, &group->peer.replication, replication_state(daemon));
    report->peer = link_state(core->membership.peer);
    report->witness = report_witness(core, NULL);
    TEXT_COPY(report->witness.addresses.s, json_text(daemon->witness_news, "addresses"));
    TEXT_COPY(report->witness.problem,
              core->witness.configured ? json_text(daemon->witness_news, "problem") : "");
    report->qm_count = core->qm_count;
    const struct encryption_report *encryption = &daemon->encryption;
    report->encryption = *encryption;
    for (int i = 0; i < core->qm_count; i++) {
        struct qm_report *qm = &report->qms[i];
        *qm = report_qm(core, &core->qms[i]);
        qm->encryption = encryption->state;
        if (encryption->blocks && qm->status == STATUS_REPLICATION_UNAVAILABLE && !report->shut_down)
            qm->advice = text_of("%s; %s", encryption->problem.s, encryption->fix.s);
    }
    return report;
}

json_t *report_vitals(const struct daemon *daemon)
{
    json_t *all = must(json_object());
    for (const struct core_qm *qm = daemon->core.qms; qm < daemon->core.qms + daemon->core.qm_count; qm++) {
        struct peer_vitals vitals = served_vitals(&daemon->core, qm);
        if (vitals.known)
            json_object_set_new(all, qm->def.uid, vitals_of_peer_to_json(&vitals));
    }
    return must(json_pack("{so}", "vitals", all));
}

json_t *report_build(const struct daemon *daemon)
{
    AUTO_REPORT struct pair_report *report = report_pair(daemon);
    live_rules_judge(report, daemon->checkups.last, NULL);
    if (report->finding_count > FINDINGS_MAX)
        report->finding_count = FINDINGS_MAX;
    return report_to_json(report);
}
