#include "ops/doctor/live_rules.h"

#include "core/health.h"
#include "ops/doctor/finding.h"

/* The troubles that doctor reports, and how far each stands in the way of a takeover. */
static const struct {
    enum trouble_kind kind;
    enum check check;
    enum weight weight;
} REPORTED[] = {
    {TROUBLE_UNSERVED, CHECK_SERVED, WEIGHT_BARS_BOTH},
    {TROUBLE_STARTING, CHECK_SERVED, WEIGHT_BARS_BOTH},
    {TROUBLE_TURNED_AWAY, CHECK_SERVED, WEIGHT_WARNING},
    {TROUBLE_SHUT_DOWN, CHECK_ONLINE, WEIGHT_BARS_BOTH},
    {TROUBLE_SUSPENDED, CHECK_SUSPENDED, WEIGHT_BARS_BOTH},
    {TROUBLE_OFFLINE, CHECK_ONLINE, WEIGHT_BARS_BOTH},
    {TROUBLE_DISK, CHECK_DISK, WEIGHT_BARS_BOTH},
    {TROUBLE_REPLICATION, CHECK_REPLICATION, WEIGHT_BARS_BOTH},
    {TROUBLE_UNKEYED, CHECK_ENCRYPTION, WEIGHT_BARS_BOTH},
    {TROUBLE_ENCRYPTION, CHECK_ENCRYPTION, WEIGHT_WARNING},
    {TROUBLE_HEARTBEAT, CHECK_HEARTBEAT, WEIGHT_WARNING},
    {TROUBLE_WITNESS, CHECK_WITNESS, WEIGHT_BARS_BOTH},
    {TROUBLE_UNRECORDED, CHECK_WITNESS, WEIGHT_BARS_BOTH},
    {TROUBLE_ENDED, CHECK_ENDED, WEIGHT_BARS_BOTH},
    {TROUBLE_MAINTENANCE, CHECK_MAINTENANCE, WEIGHT_BARS_BOTH},
    {TROUBLE_STATUS, CHECK_COPY, WEIGHT_BARS_BOTH},
    {TROUBLE_UNREADY, CHECK_COPY, WEIGHT_BARS_BOTH},
    {TROUBLE_CLIENT_LINK, CHECK_CABLE, WEIGHT_BARS_NODE},
    {TROUBLE_CLIENT_CABLE, CHECK_CABLE, WEIGHT_BARS_NODE},
    {TROUBLE_BLOCKED, CHECK_FAILURES, WEIGHT_BARS_NODE},
    {TROUBLE_BANNED, CHECK_CONSTRAINT, WEIGHT_BARS_NODE},
    {TROUBLE_CONSTRAINT, CHECK_CONSTRAINT, WEIGHT_WARNING},
    {TROUBLE_VOLUME, CHECK_VOLUME_USAGE, WEIGHT_WARNING},
};

static void add_trouble(json_t *list, const struct trouble *trouble)
{
    for (size_t i = 0; i < COUNT(REPORTED); i++) {
        if (REPORTED[i].kind != trouble->kind)
            continue;
        struct text problem = text_of(
            "%s%s", trouble->rank == RANK_OUTAGE ? "its clients are not served: " : "", trouble->text.s);
        finding_add(&(struct findings){list, trouble->node, trouble->qm[0] != '\0' ? trouble->qm : NULL},
                    REPORTED[i].check, REPORTED[i].weight, problem.s, trouble->fix.s);
        json_t *added = json_array_get(list, json_array_size(list) - 1);
        json_put_flag(added, "live", true);
        json_put_flag(added, "planned", trouble->rank == RANK_PLANNED);
    }
}

static const json_t *checkup_of(const json_t *checkup, const char *name)
{
    return json_object_get(json_object_get(checkup, "qms"), name);
}

/* Only the primary has the volume mounted, so the other node goes by the checkup. */
static void judge_peers_usage(const struct qm_report *qm, const json_t *checkup, json_t *list)
{
    int64_t percent = json_int(checkup_of(checkup, qm->name), "volume_percent");
    if (!health_primary(qm, SELF) && health_volume_full(percent))
        finding_add(&(struct findings){list, qm->on[PEER].node, qm->name}, CHECK_VOLUME_USAGE, WEIGHT_WARNING,
                    text_of("its volume is %d%% full", (int)percent).s,
                    text_of("enlarge it with 'mqha grow %s SIZE'", qm->name).s);
}

/* A checkup's finding counts unless its queue manager is gone, or it only says that a node is silent which an
 * operator has taken out of the cluster. */
static bool still_counts(const json_t *finding, const struct pair_report *report)
{
    const char *qm = json_text(finding, "qm");
    for (int side = SELF; side < report->node_count; side++)
        if (finding_has(finding, TRAIT_PASSING) &&
            text_is(json_text(finding, "node"), report->nodes[side].name) &&
            report->nodes[side].state != NODE_STANDBY && troubles_node_excused(report, side))
            return false;
    return json_is_object(finding) &&
           (report->node_count == 0 || qm[0] == '\0' || report_find(report, qm) != NULL);
}

/* The worst come first. What a checkup finds ranks with the lost spares. */
static json_t *all_findings(const struct pair_report *report, const json_t *checkup)
{
    AUTO_TROUBLES struct troubles troubles = {0};
    troubles_of_pair(&troubles, report);
    for (const struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++)
        troubles_of_qm(&troubles, report, qm, &qm->clients);
    json_t *list = must(json_array());
    int next = 0;
    for (; next < troubles.count && troubles.all[next].rank >= RANK_SPARE; next++)
        add_trouble(list, &troubles.all[next]);
    FOR_EACH_ITEM (json_object_get(checkup, "findings"), index, each)
        if (still_counts(each, report))
            json_array_append(list, each);
    for (int i = 0; i < report->qm_count; i++)
        judge_peers_usage(&report->qms[i], checkup, list);
    for (; next < troubles.count; next++)
        add_trouble(list, &troubles.all[next]);
    return list;
}

static bool blocks(const json_t *finding, const struct qm_report *qm)
{
    enum weight weight = finding_weight(finding);
    if (weight == WEIGHT_WARNING || !finding_concerns(finding, qm->name))
        return false;
    for (int side = SELF; weight == WEIGHT_BARS_NODE && side <= PEER; side++)
        if (health_primary(qm, side) && text_is(qm->on[side].node, json_text(finding, "node")))
            return false;
    return true;
}

static bool state_known(const struct pair_report *report)
{
    return report->peer == LINK_UP && report->nodes[SELF].state != NODE_OFFLINE &&
           report->nodes[SELF].state != NODE_UNKNOWN &&
           !(report->witness.configured && report->witness.state == LINK_UNKNOWN);
}

static enum answer answer_of(bool blocked, bool known)
{
    return blocked ? ANSWER_NO : known ? ANSWER_YES : ANSWER_UNKNOWN;
}

static bool counts(const struct qm_report *qm, const char *only)
{
    return only != NULL ? text_is(qm->name, only) : !qm->ended;
}

static bool is_error(const json_t *finding, const struct pair_report *report, const char *only)
{
    bool any = false;
    for (const struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++) {
        if (counts(qm, only) && blocks(finding, qm))
            return true;
        any = any || counts(qm, only);
    }
    return !any && finding_weight(finding) != WEIGHT_WARNING &&
           (report->node_count == 0 || json_text(finding, "qm")[0] == '\0');
}

void live_rules_judge(struct pair_report *report, const json_t *checkup, const char *only)
{
    json_auto_t *all = all_findings(report, checkup);
    report->finding_count = 0;
    FOR_EACH_ITEM (all, index, finding)
        if (finding_concerns(finding, only) && is_error(finding, report, only))
            report_add_finding(report, finding, LEVEL_ERROR);
    bool faulty = report->finding_count > 0;
    FOR_EACH_ITEM (all, index, finding)
        if (finding_concerns(finding, only) && !is_error(finding, report, only))
            report_add_finding(report, finding, LEVEL_WARNING);

    bool known = state_known(report) && json_flag(checkup, "complete") &&
                 (only == NULL || report_find(report, only) != NULL);
    for (struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++) {
        bool blocked = false;
        FOR_EACH_ITEM (all, index, finding)
            blocked = blocked || blocks(finding, qm);
        bool judged = json_flag(checkup_of(checkup, qm->name), "examined") && !qm->unjudged_rule;
        qm->can_fail_over = answer_of(blocked, state_known(report) && judged);
        known = known && (!counts(qm, only) || judged);
    }
    report->can_fail_over = answer_of(faulty, known);
    TEXT_COPY(report->checked, json_text(checkup, "checked"));
}

struct standing_fault live_rules_standing_fault(const struct pair_report *report, const json_t *checkup,
                                                const char *name)
{
    const struct qm_report *qm = report_find(report, name);
    struct standing_fault fault = {.known = json_flag(checkup_of(checkup, name), "examined") &&
                                            state_known(report),
                                   .excused = !state_known(report)};
    json_auto_t *all = all_findings(report, checkup);
    FOR_EACH_ITEM (all, index, finding) {
        if (qm == NULL || !blocks(finding, qm))
            continue;
        bool noticed = finding_has(finding, TRAIT_NOTICED);
        fault.excused = fault.excused || noticed;
        if (noticed || fault.text.s[0] != '\0')
            continue;
        const char *node = json_text(finding, "node");
        fault.key = text_hash(text_of("%s %s", json_text(finding, "check"), node).s);
        fault.text =
            text_of("on '%s', %s; %s", node, json_text(finding, "problem"), json_text(finding, "fix"));
    }
    fault.known = fault.known || fault.text.s[0] != '\0';
    return fault;
}

void live_rules_distrust(json_t *checkup)
{
    json_object_del(checkup, "complete");
    json_object_del(checkup, "qms");
}

void live_rules_forget_passing(json_t *checkup)
{
    json_object_del(checkup, "replication_reached");
    json_t *findings = json_object_get(checkup, "findings");
    for (size_t left = json_array_size(findings); left > 0; left--) {
        const json_t *finding = json_array_get(findings, left - 1);
        if (!finding_has(finding, TRAIT_PASSING))
            continue;
        if (finding_weight(finding) != WEIGHT_WARNING)
            live_rules_distrust(checkup);
        json_array_remove(findings, left - 1);
    }
}
