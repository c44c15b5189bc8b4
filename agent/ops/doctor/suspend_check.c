#include "ops/doctor/suspend_check.h"

#include "core/health.h"
#include "ops/doctor/finding.h"

static bool current(const struct qm_report *qm, enum side side)
{
    return qm->on[side].disk == DISK_UP_TO_DATE;
}

static bool depends_on_us(const struct qm_report *qm)
{
    if (qm->control != CONTROL_ENABLED || (!current(qm, SELF) && !current(qm, PEER)))
        return false;
    if (health_primary(qm, SELF))
        return true;
    if (health_primary(qm, PEER) || qm->on[PEER].running)
        return qm->replicating && !current(qm, PEER);
    return health_could_run(qm, SELF);
}

static bool bars(const json_t *finding, const char *node)
{
    enum weight weight = finding_weight(finding);
    return weight == WEIGHT_BARS_BOTH ||
           (weight == WEIGHT_BARS_NODE && text_is(json_text(finding, "node"), node));
}

static struct text obstacle(const struct node_report *peer, const struct qm_report *qm, const json_t *checkup)
{
    const struct copy_report *there = &qm->on[PEER];
    if (peer->state == NODE_STANDBY)
        return text_of("it is suspended; run 'mqha resume' there");
    if (peer->state != NODE_ONLINE)
        return text_of("it is not in the cluster; check its power, its Pacemaker and the heartbeat links");
    if (health_primary(qm, PEER) && !current(qm, PEER))
        return text_of("it serves from this appliance's disk; wait until the status is Normal");
    if (there->disk_stalled)
        return text_of("its disk hangs or is very slow; %s", outage_fix(OUTAGE_DISK, qm->name, peer->name).s);
    if (there->blocked_by_failures)
        return text_of("%s cannot run there after repeated failures; fix the cause, then run 'mqha clean %s'",
                       qm->name, qm->name);
    if (there->blocked)
        return text_of("an operator's constraint blocks it; 'mqha status %s' says how to clear that",
                       qm->name);
    if (!there->eligible || (health_primary(qm, SELF) && !(qm->replicating && current(qm, PEER))))
        return text_of("its copy may not be promoted, and the status is '%s'; see 'mqha status %s'",
                       report_status_name(qm), qm->name);
    if (there->clients_cut_off && !qm->on[SELF].clients_cut_off)
        return text_of("its interface to the clients has no link; check the cable");
    FOR_EACH_ITEM (json_object_get(checkup, "findings"), index, each)
        if (finding_has(each, TRAIT_FATAL) && finding_concerns(each, qm->name) && bars(each, peer->name))
            return text_of("%s; %s", json_text(each, "problem"), json_text(each, "fix"));
    return (struct text){""};
}

bool suspend_check_needed(const struct pair_report *report)
{
    for (int i = 0; i < report->qm_count; i++)
        if (depends_on_us(&report->qms[i]))
            return true;
    return false;
}

struct text suspend_check_obstacle(const struct pair_report *report, const json_t *checkup)
{
    const struct node_report *peer = &report->nodes[PEER];
    for (const struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++) {
        if (!depends_on_us(qm))
            continue;
        struct text why = obstacle(peer, qm, checkup);
        if (why.s[0] != '\0')
            return text_of("%s could not take over %s: %s", peer->name, qm->name, why.s);
    }
    return (struct text){""};
}
