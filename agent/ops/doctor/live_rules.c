#include "ops/doctor/live_rules.h"

#include "core/health.h"
#include "ops/doctor/finding.h"

static void judge_node(const struct node_report *node, json_t *list)
{
    const struct findings to = {list, node->name, NULL};
    if (node->state == NODE_OFFLINE)
        finding_add(&to, CHECK_ONLINE, WEIGHT_BARS_BOTH, "it is not in the cluster",
                    "check its power and the heartbeat links, and run 'systemctl start pacemaker' there");
    if (node->state == NODE_STANDBY)
        finding_add(&to, CHECK_SUSPENDED, WEIGHT_BARS_BOTH, "it is suspended", "run 'mqha resume' there");
}

static void judge_link(const struct findings *to, enum check check, const struct link_report *link)
{
    bool heartbeat = check == CHECK_HEARTBEAT;
    struct text problem = text_of("%s does not reach it at %s", heartbeat ? "a heartbeat" : "replication",
                                  link->remote_address);
    struct text fix = text_of("check the cable, the addresses and the firewall of the link from %s (%s)",
                              link->own.address, link->own.interface);
    if (link->state == LINK_DOWN)
        finding_add(to, check, heartbeat ? WEIGHT_WARNING : WEIGHT_BARS_BOTH, problem.s, fix.s);
}

/* Copies that have diverged refuse to connect, so they tell nothing of the link. */
static bool tries_to_replicate(const struct pair_report *report)
{
    for (int i = 0; i < report->qm_count; i++)
        if (report->qms[i].status != STATUS_PARTITIONED)
            return true;
    return false;
}

static void judge_group(const struct pair_report *report, json_t *list)
{
    const struct findings here = {list, report->nodes[SELF].name, NULL};
    const struct findings there = {list, report->nodes[PEER].name, NULL};
    for (int i = 0; i < report->node_count; i++)
        judge_node(&report->nodes[i], list);
    for (int i = 0; i < report->heartbeat_count; i++)
        judge_link(&there, CHECK_HEARTBEAT, &report->heartbeats[i]);
    if (tries_to_replicate(report))
        judge_link(&there, CHECK_REPLICATION, &report->replication);
    if (report->witness.state == LINK_DOWN)
        finding_add(&here, CHECK_WITNESS, WEIGHT_BARS_BOTH,
                    text_of("the witness is unavailable: %s", report->witness.problem).s,
                    "bring it back, or go on without it with 'mqha witness remove'");
}

static void judge_placement(const struct qm_report *qm, const struct copy_report *on, json_t *list)
{
    const struct findings to = {list, on->node, qm->name};
    if (on->blocked_by_failures)
        finding_add(&to, CHECK_FAILURES, WEIGHT_BARS_NODE,
                    text_of("it cannot run here after repeated failures (%s)", on->failure.s).s,
                    text_of("fix the cause, then run 'mqha clean %s'", qm->name).s);
    if (on->clients_cut_off)
        finding_add(&to, CHECK_CABLE, WEIGHT_BARS_NODE, "an interface of its floating addresses has no link",
                    "check the clients' cable and switch port; 'ip -brief link' there shows which");
}

static void judge_constraints(const struct qm_report *qm, enum side secondary, const struct findings *to)
{
    bool banned = false;
    struct text ids = {""};
    for (int i = 0; i < qm->constraint_count; i++) {
        TEXT_APPEND(ids.s, "%s%s", i > 0 ? ", " : "", qm->constraints[i]);
        /* What 'crm resource move' leaves holds it on a node only while that node is there. */
        if (!text_starts(qm->constraints[i], "cli-prefer-"))
            banned = qm->on[secondary].banned;
    }
    if (ids.s[0] != '\0')
        finding_add(to, CHECK_CONSTRAINT, banned ? WEIGHT_BARS_NODE : WEIGHT_WARNING,
                    text_of("an operator's location constraint %s: %s",
                            banned ? "keeps it off this appliance" : "may affect where it runs", ids.s)
                        .s,
                    "remove it with 'pcs constraint delete ID' or 'crm configure delete ID'");
}

static void judge_copy(const struct qm_report *qm, enum side secondary, const struct findings *to)
{
    struct text advice = qm->advice;
    if (advice.s[0] == '\0')
        advice = text_of("wait for it to become Normal; 'mqha status %s' shows how far it is", qm->name);
    if (qm->status != STATUS_NORMAL)
        finding_add(to, CHECK_COPY, WEIGHT_BARS_BOTH, text_of("its status is '%s'", report_status_name(qm)).s,
                    advice.s);
    else if (!qm->in_sync || !qm->on[secondary].eligible)
        finding_add(to, CHECK_COPY, WEIGHT_BARS_BOTH, "this copy may not be promoted yet",
                    "wait a moment; if it lasts, see 'mqha status' and 'systemctl status mqhad' there");
    else if (health_unrecorded(qm))
        finding_add(to, CHECK_WITNESS, WEIGHT_BARS_BOTH, "the witness has no record of it yet",
                    "wait a moment; if it lasts, see 'journalctl -t mqha-worker' on the primary");
}

static void judge_qm(const struct qm_report *qm, json_t *list)
{
    enum side secondary = health_primary(qm, SELF) ? PEER : SELF;
    const struct findings to = {list, qm->on[secondary].node, qm->name};
    if (qm->ended)
        finding_add(&to, CHECK_ENDED, WEIGHT_BARS_BOTH, "it has been ended, so it would not be started",
                    text_of("run 'mqha start %s'", qm->name).s);
    if (qm->maintenance)
        finding_add(&to, CHECK_MAINTENANCE, WEIGHT_BARS_BOTH,
                    "Pacemaker does not manage it, so nothing would move",
                    "end maintenance mode, or manage its resources again, with pcs or crm");
    judge_copy(qm, secondary, &to);
    judge_placement(qm, &qm->on[SELF], list);
    judge_placement(qm, &qm->on[PEER], list);
    judge_constraints(qm, secondary, &to);
}

static const json_t *checkup_of(const json_t *checkup, const char *name)
{
    return json_object_get(json_object_get(checkup, "qms"), name);
}

/* Only the primary has the volume mounted, so the other node goes by the checkup. */
static void judge_usage(const struct qm_report *qm, const json_t *checkup, json_t *list)
{
    bool here = health_primary(qm, SELF);
    int64_t percent = here ? qm->volume_percent : json_int(checkup_of(checkup, qm->name), "volume_percent");
    if (health_volume_full(percent))
        finding_add(&(struct findings){list, qm->on[here ? SELF : PEER].node, qm->name}, CHECK_VOLUME_USAGE,
                    WEIGHT_WARNING, text_of("its volume is %d%% full", (int)percent).s,
                    text_of("enlarge it with 'mqha grow %s SIZE'", qm->name).s);
}

/* A checkup's finding counts unless mqhad says that its queue manager is gone. */
static json_t *all_findings(const struct pair_report *report, const json_t *checkup)
{
    json_t *list = must(json_array());
    FOR_EACH_ITEM (json_object_get(checkup, "findings"), index, each)
        if (json_is_object(each) && (report->node_count == 0 || json_text(each, "qm")[0] == '\0' ||
                                     report_find(report, json_text(each, "qm")) != NULL))
            json_array_append(list, each);
    judge_group(report, list);
    for (const struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++) {
        judge_qm(qm, list);
        judge_usage(qm, checkup, list);
    }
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
