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

static const enum level NODE_LEVELS[] = {[NODE_UNKNOWN] = LEVEL_UNKNOWN,
                                         [NODE_ONLINE] = LEVEL_OK,
                                         [NODE_STANDBY] = LEVEL_WARNING,
                                         [NODE_OFFLINE] = LEVEL_ERROR};

static enum level level_of_status(enum notice_kind status)
{
    const char *id = catalogue_entry(status)->id;
    return status == NOTICE_NONE ? LEVEL_UNKNOWN
           : text_ends(id, "I")  ? LEVEL_OK
           : text_ends(id, "W")  ? LEVEL_WARNING
                                 : LEVEL_ERROR;
}

static void rate(struct rating *rating, enum level level, const char *summary)
{
    if (rating->summary.s[0] == '\0' || level > rating->level)
        *rating = (struct rating){level, text_of("%s", summary)};
}

static void note(struct qm_health *qm, enum level level, const char *label, const char *text)
{
    if (qm->note_count < HEALTH_NOTES_MAX)
        qm->notes[qm->note_count++] = (struct note){level, label, text_of("%s", text)};
    rate(&qm->rating, level, label);
}

static const char *why_not_serving(const struct qm_health *qm, struct broker_health broker)
{
    if (broker.problem != NULL || !qm->def.replicated)
        return broker.problem;
    if (qm->report == NULL || !qm->report->drbd_known)
        return "its state is unknown";
    if (qm->report->frozen || broker.muted)
        return "its writes are frozen";
    if (!health_primary(qm->report, SELF))
        return "this node is not its primary";
    return qm->report->client_link_down[0] != '\0' ? "its clients' interface has no link" : NULL;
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
        return "Primary, running";
    if (report->replicating && report->drbd_known)
        return role_name(there->role);
    return there->promoted         ? role_name(ROLE_PRIMARY)
           : there->replica_active ? role_name(ROLE_SECONDARY)
                                   : "Unknown";
}

static void note_copy(struct qm_health *qm, const struct copy_report *copy)
{
    if (copy->failure.s[0] != '\0')
        note(qm, LEVEL_WARNING, "Failed action",
             text_of("on %s, %s; clear with 'mqha clean %s'", copy->node, copy->failure.s, qm->def.name).s);
    if (copy->blocked)
        note(qm, LEVEL_WARNING, "Blocked",
             text_of("it cannot run on %s %s", copy->node,
                     copy->blocked_by_failures ? "after repeated failures" : "because of a constraint")
                 .s);
}

static void judge_replicated(struct qm_health *qm, const struct qm_report *report)
{
    enum level level = level_of_status(report->status);
    qm->copies[SELF] = describe_own_copy(report, qm->why_not_serving == NULL);
    qm->copies[PEER] = describe_peer_copy(report);
    rate(&qm->rating, level, report_status_name(report));
    if (report->frozen)
        note(qm, LEVEL_ERROR, "Writes frozen", "until the other node or the witness answers");
    if (report->waiting.s[0] != '\0')
        note(qm, LEVEL_ERROR, "Cannot start here", report->waiting.s);
    else if (report->advice.s[0] != '\0')
        note(qm, level, "Next step", report->advice.s);
    if (report->fail_back_held)
        note(qm, LEVEL_OK, "Fail-back held", "until 'mqha resume' on its preferred node");
    if (report->older_broker.s[0] != '\0')
        note(qm, LEVEL_WARNING, "Older broker", report->older_broker.s);
    if (report->stalled)
        note(qm, LEVEL_ERROR, "Synchronization stalled", "check both disks and the replication link");
    if (report->client_link_down[0] != '\0')
        note(qm, LEVEL_ERROR, "Client link down",
             text_of("%s has no link on this node", report->client_link_down).s);
    if (report->ended)
        note(qm, LEVEL_WARNING, "Ended", text_of("start it with 'mqha start %s'", qm->def.name).s);
    else if (level == LEVEL_OK && qm->why_not_serving != NULL && !report->on[PEER].running &&
             report->control != CONTROL_UNKNOWN)
        note(qm, LEVEL_WARNING, "Not serving",
             text_of("%s, and it does not run on the other node", qm->why_not_serving).s);
    if (report->maintenance)
        note(qm, LEVEL_WARNING, "Maintenance", "Pacemaker is not managing it, so it will not fail over");
    note_copy(qm, &report->on[SELF]);
    note_copy(qm, &report->on[PEER]);
    if (health_volume_full(report->volume_percent))
        note(qm, LEVEL_WARNING, "Volume nearly full",
             text_of("enlarge it with 'mqha grow %s SIZE'", qm->def.name).s);
    if (report->verifying)
        note(qm, LEVEL_OK, "Verification", "the copies are being compared");
    if (report->can_fail_over == ANSWER_NO)
        rate(&qm->rating, LEVEL_WARNING, "Cannot fail over");
}

static void judge_qm(struct qm_health *qm, struct broker_health broker)
{
    qm->why_not_serving = why_not_serving(qm, broker);
    if (qm->report != NULL)
        judge_replicated(qm, qm->report);
    else if (qm->def.replicated)
        rate(&qm->rating, LEVEL_UNKNOWN, "Unknown");
    else if (qm->why_not_serving != NULL)
        note(qm, LEVEL_WARNING, "Not serving", qm->why_not_serving);
    else
        rate(&qm->rating, LEVEL_OK, "Running");
}

static void judge_group(struct rating *rating, const struct pair_report *report)
{
    for (const struct node_report *node = report->nodes; node < report->nodes + report->node_count; node++)
        rate(rating, NODE_LEVELS[node->state],
             text_of("%s: %s", node->name, report_node_state_name(node->state)).s);
    if (report->witness.state == LINK_DOWN)
        rate(rating, LEVEL_ERROR, "The witness is unavailable");
    for (int i = 0; i < report->heartbeat_count; i++)
        if (report->heartbeats[i].state == LINK_DOWN)
            rate(rating, LEVEL_WARNING,
                 text_of("The heartbeat link %s is unavailable", report->heartbeats[i].own.interface).s);
    if (report->can_fail_over == ANSWER_NO)
        rate(rating, LEVEL_WARNING, "The pair cannot fail over");
    for (int i = 0; i < report->finding_count; i++)
        if (report->findings[i].severity == LEVEL_ERROR)
            rate(rating, LEVEL_WARNING, "Doctor has found a fault");
}

struct health health_judge(struct pair_report *report, bool paired, const struct qm *qms,
                           const struct broker_health *brokers, int count)
{
    struct health health = {paired, report, .qm_count = count,
                            .qms = must(calloc((size_t)count + 1, sizeof *health.qms))};
    if (paired && report == NULL)
        rate(&health.rating, LEVEL_ERROR, "mqhad does not answer, so the state of the pair is unknown");
    rate(&health.rating, LEVEL_OK, paired ? "All is normal" : "This machine is in no HA group");
    for (int i = 0; i < count; i++) {
        struct qm_health *qm = &health.qms[i];
        qm->def = qms[i];
        qm->report = qms[i].replicated ? report_find(report, qms[i].name) : NULL;
        judge_qm(qm, brokers[i]);
        rate(&health.rating, qm->rating.level, text_of("%s: %s", qm->def.name, qm->rating.summary.s).s);
    }
    if (report != NULL)
        judge_group(&health.rating, report);
    return health;
}

void health_free(struct health *health)
{
    report_free(&health->report);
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
