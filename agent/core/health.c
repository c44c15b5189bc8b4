#include "core/health.h"

#include <stdlib.h>

#include "core/core.h"

bool health_primary(const struct qm_report *qm, enum side side)
{
    return qm->on[side].role == ROLE_PRIMARY;
}

bool health_could_run(const struct qm_report *qm, enum side side)
{
    return qm->on[side].eligible && !qm->on[side].blocked;
}

bool health_unrecorded(const struct qm_report *qm)
{
    return qm->witness.state == LINK_UP && !qm->witness.recorded;
}

bool health_volume_full(int64_t percent)
{
    return percent >= VOLUME_FULL_PERCENT;
}

enum node_state health_of_witness(const struct witness_report *witness)
{
    return witness->state == LINK_UP     ? NODE_ONLINE
           : witness->state == LINK_DOWN ? NODE_OFFLINE
                                         : NODE_UNKNOWN;
}

static struct clients_report clients_with(enum outage cause, const char *qm, const char *node)
{
    struct clients_report clients = {.served = report_served(cause),
                                     .cause = cause,
                                     .reason = outage_reason(cause, qm, node),
                                     .fix = outage_fix(cause, qm, node)};
    TEXT_COPY(clients.node, node);
    return clients;
}

/* The usual words would send the operator to Pacemaker and to doctor, which know nothing of it. */
static struct clients_report stand_alone_clients(const struct qm *qm, struct broker_health broker)
{
    enum outage cause = broker.problem != NULL && broker.ended ? OUTAGE_ENDED
                        : broker.damaged                       ? OUTAGE_DAMAGE
                        : broker.full                          ? OUTAGE_SPACE
                        : broker.failed                        ? OUTAGE_FAILURES
                        : broker.problem != NULL               ? OUTAGE_STARTING
                        : broker.loopback_only                 ? OUTAGE_UNREACHABLE
                                                               : OUTAGE_NONE;
    struct clients_report clients = clients_with(cause, qm->name, "");
    if (cause == OUTAGE_DAMAGE) {
        clients.reason = text_of("its file system has errors");
        clients.fix =
            text_of("run 'mqha stop %s' and then 'mqha start %s', which checks it", qm->name, qm->name);
    } else if (cause == OUTAGE_FAILURES) {
        clients.reason = text_of("its broker does not run");
        clients.fix = text_of("see 'journalctl -t mqha-%s', then run 'mqha start %s'", qm->id, qm->name);
    } else if (cause == OUTAGE_STARTING) {
        clients.reason = text_of("%s", broker.problem);
        clients.fix = text_of("if that lasts, see 'journalctl -t mqha-%s'", qm->id);
    }
    return clients;
}

/* mqhad lets a stall last a moment before it reports one. What this node sees for itself counts at once. */
static struct clients_report replicated_clients(const struct qm_health *qm, struct broker_health broker)
{
    const struct qm_report *report = qm->report;
    if (report == NULL)
        return (struct clients_report){.reason = text_of("mqhad says nothing of it"),
                                       .fix = text_of("see 'systemctl status mqhad'")};
    const char *here = report->on[SELF].node;
    if (report->clients.served != ANSWER_YES || !text_is(report->clients.node, here))
        return report->clients;
    if (report->frozen || broker.muted)
        return clients_with(OUTAGE_FROZEN, qm->def.name, here);
    if (broker.problem != NULL)
        return clients_with(broker.full ? OUTAGE_SPACE : OUTAGE_STARTING, qm->def.name, here);
    return report->clients;
}

static const char *why_not_serving(const struct qm_health *qm, struct broker_health broker)
{
    const struct clients_report *clients = &qm->clients;
    if (broker.problem != NULL)
        return broker.problem;
    if (!qm->def.replicated)
        return clients->reason.s;
    if (qm->report == NULL || !qm->report->drbd_known)
        return "its state is unknown";
    if (qm->report->frozen || broker.muted)
        return "its writes are frozen";
    if (!health_primary(qm->report, SELF))
        return "this node is not its primary";
    if (qm->report->client_link_down[0] != '\0')
        return "its clients' interface has no link";
    if (clients->served == ANSWER_YES && !text_is(clients->node, qm->report->on[SELF].node))
        return "only the other node serves it";
    /* Pacemaker hears a moment later than this node that a start is over. */
    return clients->served == ANSWER_NO && clients->cause != OUTAGE_STARTING ? clients->reason.s : "";
}

bool health_serves_here(const struct qm_health *qm)
{
    return qm->why_not_serving.s[0] == '\0';
}

struct trouble_line health_served(const struct clients_report *clients)
{
    struct trouble_line line;
    TEXT_COPY(line.s, clients->served == ANSWER_YES  ? "Yes"
                      : clients->served == ANSWER_NO ? "No"
                                                     : "Unknown");
    if (clients->reason.s[0] != '\0')
        TEXT_APPEND(line.s, ": %s", clients->reason.s);
    if (clients->fix.s[0] != '\0')
        TEXT_APPEND(line.s, "; %s", clients->fix.s);
    return line;
}

static const char *describe_own_copy(const struct qm_report *report, bool serving)
{
    if (serving)
        return "Primary, serving";
    if (!report->drbd_known || report->on[SELF].role == ROLE_SECONDARY)
        return report_role_name(report);
    return health_primary(report, SELF) ? "Primary, not serving" : "Stopped";
}

/* Without replication DRBD does not know the peer's role, and Pacemaker may. */
static const char *describe_peer_copy(const struct qm_report *report)
{
    const struct copy_report *there = &report->on[PEER];
    if (there->running)
        return report->clients.served == ANSWER_NO ? "Primary, not serving" : "Primary, running";
    if (report->replicating && report->drbd_known)
        return role_name(there->role);
    if (report->status == STATUS_PEER_STANDBY)
        return "Stopped";
    return there->promoted         ? role_name(ROLE_PRIMARY)
           : there->replica_active ? role_name(ROLE_SECONDARY)
                                   : "Unknown";
}

static void judge_qm(struct health *health, struct qm_health *qm, struct broker_health broker)
{
    const struct qm_report *report = qm->def.replicated ? report_find(health->report, qm->def.name) : NULL;
    qm->report = report;
    qm->clients = qm->def.replicated ? replicated_clients(qm, broker) : stand_alone_clients(&qm->def, broker);
    if (qm->clients.cause == OUTAGE_ENDED &&
        (broker.dr.role == DR_SECONDARY || broker.dr.role == DR_SUPERSEDED)) {
        qm->clients.reason = text_of("this site is not its DR primary");
        qm->clients.fix = text_of("%s", "");
    }
    qm->why_not_serving = text_of("%s", why_not_serving(qm, broker));
    if (report == NULL) {
        troubles_of_unreported(&health->troubles, &qm->def, &qm->clients);
        return;
    }
    troubles_of_qm(&health->troubles, health->report, report, &qm->clients);
    qm->copies[SELF] = describe_own_copy(report, health_serves_here(qm));
    qm->copies[PEER] = describe_peer_copy(report);
}

static void rate_qm(const struct troubles *troubles, struct qm_health *qm)
{
    qm->summary = qm->report != NULL ? report_status_name(qm->report) : "Running";
    for (int i = 0; i < troubles->count; i++) {
        const struct trouble *worst = &troubles->all[i];
        if (worst->rank == RANK_NONE || !text_is(worst->qm, qm->def.name))
            continue;
        qm->rank = worst->rank;
        if (qm->clients.cause == OUTAGE_SHUT_DOWN && worst->rank == RANK_PLANNED)
            qm->summary = "Shut down";
        else if (worst->kind != TROUBLE_STATUS && worst->kind != TROUBLE_ADVICE)
            qm->summary = trouble_title(worst);
        return;
    }
}

struct health health_judge(struct pair_report *report, bool paired, const struct qm *qms,
                           const struct broker_health *brokers, int count)
{
    struct health health = {paired, report, .qm_count = count,
                            .summary = paired ? "All is normal" : "This machine is in no HA group",
                            .qms = must(calloc((size_t)count + 1, sizeof *health.qms))};
    if (paired)
        troubles_of_pair(&health.troubles, report);
    if (report != NULL)
        troubles_of_checkup(&health.troubles, report);
    for (int i = 0; i < count; i++) {
        health.qms[i].def = qms[i];
        judge_qm(&health, &health.qms[i], brokers[i]);
        health.qms[i].dr = brokers[i].dr;
        troubles_of_dr(&health.troubles, &qms[i], &brokers[i].dr);
        rate_qm(&health.troubles, &health.qms[i]);
    }
    const struct trouble *worst = health.troubles.all;
    if (health.troubles.count > 0 && worst->rank != RANK_NONE) {
        health.rank = worst->rank;
        health.summary = worst->summary.s;
        health.detail = trouble_detail(worst);
    }
    return health;
}

void health_free(struct health *health)
{
    report_free(&health->report);
    troubles_free(&health->troubles);
    free(health->qms);
    *health = (struct health){0};
}

const struct qm_health *health_find(const struct health *health, const char *name)
{
    for (int i = 0; i < health->qm_count; i++)
        if (text_is(health->qms[i].def.name, name))
            return &health->qms[i];
    return NULL;
}
