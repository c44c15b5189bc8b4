#include "ops/doctor/live_rules.h"

#include "core/core.h"
#include "ops/doctor/finding.h"

static const char *const SIDES[] = {[SELF] = "local", [PEER] = "remote"};

static bool is_primary(const json_t *qm, enum side side)
{
    return text_is(json_text(json_object_get(qm, SIDES[side]), "role"), "Primary");
}

static const char *name_on(const json_t *qm, enum side side)
{
    return json_text(json_object_get(qm, SIDES[side]), "node");
}

static void judge_node(const json_t *node, json_t *list)
{
    const struct findings to = {list, json_text(node, "name"), NULL};
    if (text_is(json_text(node, "state"), "Offline"))
        finding_add(&to, CHECK_ONLINE, WEIGHT_BARS_BOTH, "it is not in the cluster",
                    "check its power and the heartbeat links, and run 'systemctl start pacemaker' there");
    if (text_is(json_text(node, "state"), "Standby"))
        finding_add(&to, CHECK_SUSPENDED, WEIGHT_BARS_BOTH, "it is suspended", "run 'mqha resume' there");
}

static void judge_link(const struct findings *to, enum check check, const json_t *link)
{
    if (text_is(json_text(link, "state"), "unavailable"))
        finding_add(to, check, check == CHECK_HEARTBEAT ? WEIGHT_WARNING : WEIGHT_BARS_BOTH,
                    text_of("%s does not reach it at %s",
                            check == CHECK_HEARTBEAT ? "a heartbeat" : "replication",
                            json_text(link, "remote_address"))
                        .s,
                    text_of("check the cable, the addresses and the firewall of the link from %s (%s)",
                            json_text(link, "address"), json_text(link, "interface"))
                        .s);
}

/* Copies that have diverged refuse to connect, so they tell nothing of the link. */
static bool tries_to_replicate(const json_t *status)
{
    const char *name;
    json_t *qm;
    json_object_foreach (json_object_get(status, "qms"), name, qm)
        if (!text_is(json_text(qm, "status"), "Partitioned"))
            return true;
    return false;
}

static void judge_group(const json_t *status, json_t *list)
{
    const json_t *nodes = json_object_get(status, "nodes");
    const struct findings here = {list, json_text(json_array_get(nodes, SELF), "name"), NULL};
    const struct findings there = {list, json_text(json_array_get(nodes, PEER), "name"), NULL};
    size_t index;
    json_t *each;
    json_array_foreach (nodes, index, each)
        judge_node(each, list);
    json_array_foreach (json_object_get(status, "heartbeats"), index, each)
        judge_link(&there, CHECK_HEARTBEAT, each);
    if (tries_to_replicate(status))
        judge_link(&there, CHECK_REPLICATION, json_object_get(status, "replication"));
    const json_t *witness = json_object_get(status, "witness");
    if (text_is(json_text(witness, "state"), "unavailable"))
        finding_add(&here, CHECK_WITNESS, WEIGHT_BARS_BOTH,
                    text_of("the witness is unavailable: %s", json_text(witness, "problem")).s,
                    "bring it back, or go on without it with 'mqha witness remove'");
}

static void judge_placement(const json_t *qm, enum side side, json_t *list)
{
    const json_t *on = json_object_get(qm, SIDES[side]);
    const struct findings to = {list, name_on(qm, side), json_text(qm, "name")};
    if (json_flag(on, "blocked_by_failures"))
        finding_add(&to, CHECK_FAILURES, WEIGHT_BARS_NODE,
                    text_of("failed actions bar it from this appliance (%s)", json_text(on, "failure")).s,
                    text_of("mend the cause, then run 'mqha clean %s'", to.qm).s);
    if (json_flag(on, "clients_cut_off"))
        finding_add(&to, CHECK_CABLE, WEIGHT_BARS_NODE, "an interface of its floating addresses has no link",
                    "check the clients' cable and switch port; 'ip -brief link' there shows which");
}

static void judge_constraints(const json_t *qm, enum side standby, json_t *list)
{
    const struct findings to = {list, name_on(qm, standby), json_text(qm, "name")};
    bool banned = false;
    struct text ids = {""};
    size_t index;
    json_t *id;
    json_array_foreach (json_object_get(qm, "constraints"), index, id) {
        TEXT_APPEND(ids.s, "%s%s", index > 0 ? ", " : "", json_string_value(id));
        /* What 'crm resource move' leaves holds it on a node only while that node is there. */
        if (!text_starts(json_string_value(id), "cli-prefer-"))
            banned = json_flag(json_object_get(qm, SIDES[standby]), "banned");
    }
    if (ids.s[0] != '\0')
        finding_add(&to, CHECK_CONSTRAINT, banned ? WEIGHT_BARS_NODE : WEIGHT_WARNING,
                    text_of("an operator's location constraint %s: %s",
                            banned ? "bars it from this appliance" : "may affect where it runs", ids.s)
                        .s,
                    "remove it with 'pcs constraint delete ID' or 'crm configure delete ID'");
}

static void judge_copy(const json_t *qm, enum side standby, const struct findings *to)
{
    const json_t *witness = json_object_get(qm, "witness");
    struct text advice = text_of("%s", json_text(qm, "advice"));
    if (advice.s[0] == '\0')
        advice = text_of("wait for it to become Normal; 'mqha status %s' shows how far it is", to->qm);
    if (!text_is(json_text(qm, "status"), "Normal"))
        finding_add(to, CHECK_COPY, WEIGHT_BARS_BOTH,
                    text_of("its status is '%s'", json_text(qm, "status")).s, advice.s);
    else if (!json_flag(qm, "in_sync") || !json_flag(json_object_get(qm, SIDES[standby]), "eligible"))
        finding_add(to, CHECK_COPY, WEIGHT_BARS_BOTH, "this copy may not be promoted yet",
                    "wait a moment; if it lasts, see 'mqha status' and 'systemctl status mqhad' there");
    else if (text_is(json_text(witness, "state"), "available") && !json_flag(witness, "recorded"))
        finding_add(to, CHECK_WITNESS, WEIGHT_BARS_BOTH, "the witness has no record of it yet",
                    "wait a moment; if it lasts, see 'journalctl -t mqha-worker' on the primary");
}

static void judge_qm(const json_t *qm, json_t *list)
{
    enum side standby = is_primary(qm, SELF) ? PEER : SELF;
    const char *name = json_text(qm, "name");
    const struct findings to = {list, name_on(qm, standby), name};
    if (json_flag(qm, "ended"))
        finding_add(&to, CHECK_ENDED, WEIGHT_BARS_BOTH, "it has been ended, so it would not be started",
                    text_of("run 'mqha start %s'", name).s);
    if (json_flag(qm, "maintenance"))
        finding_add(&to, CHECK_MAINTENANCE, WEIGHT_BARS_BOTH,
                    "Pacemaker does not manage it, so nothing would move",
                    "end maintenance mode, or manage its resources again, with pcs or crm");
    judge_copy(qm, standby, &to);
    judge_placement(qm, SELF, list);
    judge_placement(qm, PEER, list);
    judge_constraints(qm, standby, list);
}

/* Only the primary has the volume mounted, so the other node goes by the checkup. */
static void judge_usage(const json_t *qm, const json_t *checkup, json_t *list)
{
    const char *name = json_text(qm, "name");
    bool here = is_primary(qm, SELF);
    int percent =
        (int)json_int(here ? qm : json_object_get(json_object_get(checkup, "qms"), name), "volume_percent");
    if (percent >= VOLUME_FULL_PERCENT)
        finding_add(&(struct findings){list, name_on(qm, here ? SELF : PEER), name}, CHECK_VOLUME_USAGE,
                    WEIGHT_WARNING, text_of("its volume is %d%% full", percent).s,
                    text_of("enlarge it with 'mqha grow %s SIZE'", name).s);
}

static json_t *all_findings(json_t *status, const json_t *checkup)
{
    json_t *list = must(json_array());
    json_t *qms = json_object_get(status, "qms");
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(checkup, "findings"), index, each)
        if (status == NULL || json_text(each, "qm")[0] == '\0' ||
            json_object_get(qms, json_text(each, "qm")) != NULL)
            json_array_append(list, each);
    judge_group(status, list);
    const char *name;
    json_object_foreach (qms, name, each) {
        judge_qm(each, list);
        judge_usage(each, checkup, list);
    }
    return list;
}

static bool concerns(const json_t *finding, const char *name)
{
    return name == NULL || json_text(finding, "qm")[0] == '\0' || text_is(json_text(finding, "qm"), name);
}

/* qm is NULL if mqhad has nothing to say of it. */
static bool bars(const json_t *finding, const char *name, const json_t *qm)
{
    enum weight weight = finding_weight(finding);
    if (weight == WEIGHT_WARNING || !concerns(finding, name))
        return false;
    for (int side = SELF; weight == WEIGHT_BARS_NODE && side <= PEER; side++)
        if (is_primary(qm, side) && text_is(name_on(qm, side), json_text(finding, "node")))
            return false;
    return true;
}

static bool examined(const json_t *checkup, const char *name)
{
    return json_flag(json_object_get(json_object_get(checkup, "qms"), name), "examined");
}

static bool state_known(const json_t *status)
{
    return text_is(json_text(status, "peer"), "available") &&
           !text_is(json_text(json_array_get(json_object_get(status, "nodes"), SELF), "state"), "Offline") &&
           !text_is(json_text(json_object_get(status, "witness"), "state"), "unknown");
}

static json_t *verdict(bool barred, bool known)
{
    return barred ? json_false() : known ? json_true() : json_null();
}

static bool counts(const char *name, const json_t *qm, const char *only)
{
    return only != NULL ? text_is(name, only) : !json_flag(qm, "ended");
}

static bool is_error(const json_t *finding, json_t *qms, const char *only)
{
    bool any = false;
    const char *name;
    json_t *qm;
    json_object_foreach (qms, name, qm) {
        if (counts(name, qm, only) && bars(finding, name, qm))
            return true;
        any = any || counts(name, qm, only);
    }
    return !any && finding_weight(finding) != WEIGHT_WARNING &&
           (qms == NULL || json_text(finding, "qm")[0] == '\0');
}

json_t *live_rules_judge(json_t *status, const json_t *checkup, const char *only)
{
    json_auto_t *all = all_findings(status, checkup);
    json_t *qms = json_object_get(status, "qms");
    json_t *shown = must(json_array());
    size_t errors = 0;
    size_t index;
    json_t *finding;
    json_array_foreach (all, index, finding) {
        if (!json_is_object(finding) || !concerns(finding, only))
            continue;
        bool error = is_error(finding, qms, only);
        json_t *copy = must(json_copy(finding));
        json_object_del(copy, "bars_both");
        json_put_text(copy, "severity", error ? "error" : "warning");
        json_array_insert_new(shown, error ? errors++ : json_array_size(shown), copy);
    }

    json_t *verdicts = must(json_object());
    bool known = state_known(status) && json_flag(checkup, "complete") &&
                 (only == NULL || json_object_get(qms, only) != NULL);
    const char *name;
    json_t *qm;
    json_object_foreach (qms, name, qm) {
        bool barred = false;
        json_array_foreach (all, index, finding)
            barred = barred || bars(finding, name, qm);
        bool judged = examined(checkup, name) && !json_flag(qm, "unjudged_rule");
        if (only == NULL || text_is(name, only))
            json_object_set_new(verdicts, name, verdict(barred, state_known(status) && judged));
        known = known && (!counts(name, qm, only) || judged);
    }
    return must(json_pack("{so sO? so so}", "can_fail_over", verdict(errors > 0, known), "checked",
                          json_object_get(checkup, "checked"), "findings", shown, "qms", verdicts));
}

struct standing_fault live_rules_standing_fault(json_t *status, const json_t *checkup, const char *qm)
{
    struct standing_fault fault = {.known = examined(checkup, qm) && state_known(status),
                                   .excused = !state_known(status)};
    json_auto_t *all = all_findings(status, checkup);
    size_t index;
    json_t *finding;
    json_array_foreach (all, index, finding) {
        if (!bars(finding, qm, json_object_get(json_object_get(status, "qms"), qm)))
            continue;
        fault.excused = fault.excused || finding_noticed(finding);
        if (finding_noticed(finding) || fault.text.s[0] != '\0')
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
        if (!finding_passing(finding))
            continue;
        if (finding_weight(finding) != WEIGHT_WARNING)
            live_rules_distrust(checkup);
        json_array_remove(findings, left - 1);
    }
}
