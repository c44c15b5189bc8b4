/* The judging of doctor's facts, the answer that comes of it, and its alarm. */
#include <string.h>

#include "base/clock.h"
#include "ops/doctor/live_rules.h"
#include "ops/doctor/rules.h"
#include "ops/doctor/schedule.h"
#include "programs/mqhad/daemon.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* With ' for ". */
static json_t *parse(const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    for (char *c = copy; (c = strchr(c, '\'')) != NULL;)
        *c = '"';
    return must(json_loads(copy, 0, NULL));
}

static json_t *patched(const char *text, const char *patch)
{
    json_t *object = parse(text);
    json_auto_t *changes = parse(patch);
    json_object_update_recursive(object, changes);
    return object;
}

/* "check node error", with commas. Every finding must name a fix. */
static struct text in_short(const json_t *findings)
{
    struct text text = {""};
    size_t index;
    json_t *each;
    json_array_foreach (findings, index, each) {
        CHECK(json_text(each, "problem")[0] != '\0' && json_text(each, "fix")[0] != '\0');
        TEXT_APPEND(text.s, "%s%s %s %s", index > 0 ? ", " : "", json_text(each, "check"),
                    json_text(each, "node"), json_text(each, "severity"));
    }
    return text;
}

static const char FACTS[] =
    "{'node': 'beta', 'version': '1.9.0', 'timing': 'default', 'missing_programs': [], 'witness': null,"
    " 'kernel': {'loaded': 9, 'running': '6.1', 'running_has_module': true, 'next': '6.1', "
    "'next_has_module': true},"
    " 'services': {'pacemaker': {'active': true, 'enabled': true}, 'mqhad': {'active': true, 'enabled': "
    "true}},"
    " 'links': {'10.0.1.1': true, '10.0.2.1': true}, 'corosync': {'same_config': true, 'same_key': true},"
    " 'settings': {'allow_anonymous': false}, 'state_room_kb': 9000000,"
    " 'qms': {'QM1': {'port': 6379, 'unfit_addresses': {}, 'drbd_config': 'same', 'pool': 'vg', "
    "'pool_free_mb': 900,"
    "  'snapshot_mb': 140, 'broker': {'program': 'redis', 'version': '5:7.10.2-1', 'bytes': 9, 'uid': "
    "100}}}}";

#define OF_QM(patch) "{'qms': {'QM1': {" patch "}}}"
#define OF_BROKER(patch) OF_QM("'broker': {" patch "}")

TEST(each_fact_of_the_peer_gives_its_finding_and_no_other)
{
    static const char *const rows[][2] = {
        {"{}", ""},
        {"{'kernel': {'loaded': 0}}", "module beta error"},
        {"{'kernel': {'loaded': 0, 'running_has_module': false, 'next_has_module': false}}",
         "module beta error"},
        {"{'kernel': {'loaded': 8}}", "module beta warning"},
        {"{'kernel': {'next_has_module': false}}", "next-kernel beta error"},
        {"{'kernel': {'next': '6.2', 'next_major': 8}}", "next-kernel beta error"},
        {"{'kernel': {'next': '6.2', 'next_major': 9}}", ""},
        {"{'missing_programs': ['drbdadm']}", "programs beta error"},
        {"{'services': {'pacemaker': {'active': false}}}", "service beta error"},
        {"{'services': {'mqhad': {'active': false, 'enabled': false}}}",
         "service beta warning, boot beta warning"},
        {"{'version': '1.8.0'}", "mqha-version beta warning"},
        {"{'version': '1.10.0'}", "mqha-version alpha warning"},
        {"{'links': {'10.0.1.1': false}}", "peer-link beta warning"},
        {"{'links': {'10.0.1.1': false, '10.0.2.1': false}}", "peer alpha error"},
        {"{'witness': {'reached': false}}", "witness alpha warning, witness beta error"},
        {"{'corosync': {'same_config': false}}", "corosync-config beta warning"},
        {"{'corosync': {'same_key': false}}", "corosync-config beta warning"},
        {"{'settings': {'problem': 'line 3 is wrong', 'allow_anonymous': true}}", "settings beta warning"},
        {"{'settings': {'allow_anonymous': true}}", "settings beta warning"},
        {"{'timing': 'vm'}", "settings beta warning"},
        {"{'state_room_kb': 100000}", "state-space beta warning"},
        {"{'rooms_kb': {'/run': 9000, '/dev/shm': 0}}", "state-space beta error"},
        {"{'state_room_kb': 0}", "state-space beta error"},
        {OF_BROKER("'program': '', 'problem': 'not installed; install it'"), "broker beta error"},
        {OF_BROKER("'problem': 'no user; add it'"), "broker-user beta error"},
        {OF_BROKER("'uid': 101"), "broker-user beta warning"},
        {OF_BROKER("'version': '5:7.9.9-1'"), "broker-version beta error"},
        {OF_BROKER("'version': '5:7.10.1-1'"), "broker-version beta warning"},
        {OF_BROKER("'version': '8.0.0-1'"), "broker-version alpha error"},
        {OF_BROKER("'version': '', 'bytes': 8"), "broker-version beta warning"},
        {OF_BROKER("'version': ''"), ""},
        {OF_BROKER("'too_old': 'it is 6.2; upgrade it'"), "broker-version beta warning"},
        {OF_BROKER("'writer': 'redis'"), ""},
        {OF_BROKER("'writer': 'valkey'"), "broker-version beta warning"},
        {OF_QM("'store_warning': 'a stream is not synced'"), "settings beta warning"},
        {OF_QM("'port_taken': true"), "port beta error"},
        {OF_QM("'pool_free_mb': -1"), "volume-group beta error"},
        {OF_QM("'volume_missing': true"), "volume beta error"},
        {OF_QM("'pool_free_mb': 139"), "snapshot-room beta warning"},
        {OF_QM("'unfit_addresses': {'192.0.2.9': 'eth0'}"), "address beta error"},
        {OF_QM("'drbd_config': 'changed'"), "drbd-config beta warning"},
        {OF_QM("'drbd_config': 'missing'"), "drbd-config beta error"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i][0]);
        json_auto_t *own = patched(FACTS, "{'node': 'alpha'}");
        json_auto_t *peer = patched(FACTS, rows[i][0]);
        json_auto_t *findings = json_array();
        doctor_rules_node(own, peer, findings);
        doctor_rules_node(peer, own, findings);
        doctor_rules_pair(own, peer, -CLOCK_SKEW_MAX_MS, findings);
        CHECK_TEXT(in_short(findings).s, rows[i][1]);
    }
}

TEST(clocks_and_a_peer_that_gives_no_facts)
{
    json_auto_t *facts = parse(FACTS);
    json_auto_t *findings = json_array();
    doctor_rules_pair(facts, facts, -7200, findings);
    doctor_rules_silence("beta", &(struct error){FAULT_UNAVAILABLE, "it refuses; start it"}, findings);
    doctor_rules_silence("beta", &(struct error){FAULT_FAILED, "its mqha does not know the request 'x'"},
                         findings);
    CHECK_TEXT(in_short(findings).s, "clock beta warning, peer beta error, peer beta error");
    CHECK_HAS(json_text(json_array_get(findings, 0), "problem"), "7 s behind");
    CHECK_TEXT(json_text(json_array_get(findings, 1), "fix"), "start it");
}

/* alpha serves, and beta is ready. */
static struct probe *healthy_pair(void)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[SELF].broker_running = probe->cib.qms[0].on[SELF].promoted = true;
    probe->cib.qms[0].on[PEER] = (struct placement){.replica_active = true, .score = SCORE_READY};
    see_cib(probe);
    probe->notices[0] = '\0';
    return probe;
}

static const char CHECKUP[] =
    "{'checked': 'noon', 'complete': true, 'findings': [], 'qms': {'QM1': {'examined': true}}}";

static json_t *checkup_with(const char *node, enum check check)
{
    json_t *checkup = parse(CHECKUP);
    finding_add(&(struct findings){json_object_get(checkup, "findings"), node, NULL}, check, WEIGHT_BARS_NODE,
                "bad", "mend");
    return checkup;
}

static json_t *status_of(const struct probe *probe, json_t *checkup)
{
    static struct daemon daemon;
    daemon.core = probe->core;
    daemon.checkups.last = checkup;
    daemon.cib_known_at = clock_now();
    return report_build(&daemon);
}

static const char *word_for(const json_t *object)
{
    const json_t *answer = json_object_get(object, "can_fail_over");
    return json_is_true(answer)    ? "yes"
           : json_is_false(answer) ? "no"
           : json_is_null(answer)  ? "unknown"
                                   : "absent";
}

/* For the pair and for QM1, then the findings. */
static struct text answer_of(const struct probe *probe, json_t *checkup)
{
    json_auto_t *status = status_of(probe, checkup);
    return text_of("%s %s: %s", word_for(status),
                   word_for(json_object_get(json_object_get(status, "qms"), "QM1")),
                   in_short(json_object_get(status, "findings")).s);
}

TEST(the_answer_needs_a_checkup_and_minds_only_the_standby)
{
    struct probe *probe = healthy_pair();
    json_auto_t *clean = parse(CHECKUP);
    json_auto_t *partial = patched(CHECKUP, OF_QM("'examined': false"));
    json_auto_t *of_standby = checkup_with("beta", CHECK_MODULE);
    json_auto_t *of_primary = checkup_with("alpha", CHECK_MODULE);
    CHECK_TEXT(answer_of(probe, NULL).s, "unknown unknown: ");
    CHECK_TEXT(answer_of(probe, partial).s, "unknown unknown: ");
    CHECK_TEXT(answer_of(probe, clean).s, "yes yes: ");
    CHECK_TEXT(answer_of(probe, of_standby).s, "no no: module beta error");
    CHECK_TEXT(answer_of(probe, of_primary).s, "yes yes: module alpha warning");
    probe_replica(probe, SECONDARY_IN_SYNC);
    probe->cib.qms[0].on[PEER].broker_running = true;
    see_cib(probe);
    CHECK_TEXT(answer_of(probe, of_primary).s, "no no: module alpha error");

    AUTO_REPORT struct pair_report *without_daemon = report_new();
    live_rules_judge(without_daemon, clean, "QM1");
    CHECK_INT(without_daemon->can_fail_over, ANSWER_UNKNOWN);
}

TEST(the_live_state_overrules_a_clean_checkup)
{
    static const char *const answers[] = {
        "no no: online beta error, copy beta error, heartbeat beta warning, heartbeat beta warning",
        "yes yes: heartbeat beta warning",
        "no no: replication beta error, copy beta error",
        "no no: suspended beta error",
        "no no: failures beta error",
        "no no: constraint beta error",
        "no no: cable beta error",
        "no no: copy beta error",
        "no no: maintenance beta error",
        "yes no: ended beta warning",
        "yes yes: volume-usage alpha warning",
        "no no: witness alpha error",
        "unknown unknown: ",
    };
    json_auto_t *clean = parse(CHECKUP);
    for (size_t row = 0; row < COUNT(answers); row++) {
        check_row("%zu", row);
        struct probe *probe = healthy_pair();
        struct cib_qm *qm = &probe->cib.qms[0];
        if (row <= 1)
            see_members(probe, row == 0 ? PRESENCE_DOWN : PRESENCE_UP, PRESENCE_DOWN,
                        row == 0 ? PRESENCE_DOWN : PRESENCE_UP);
        if (row == 2)
            probe_replica(probe, PRIMARY_ALONE);
        probe->cib.nodes[PEER].standby = row == 3;
        qm->on[PEER].barred_by_failures = row == 4;
        qm->on[PEER].barred_by_constraint = row == 5;
        qm->constraint_count = row == 5;
        TEXT_COPY(qm->constraints[0], "cli-ban");
        qm->on[PEER].score = row == 6 ? SCORE_LAST_RESORT : row == 7 ? SCORE_NEVER : SCORE_READY;
        qm->unmanaged = row == 8;
        qm->ended = row == 9;
        probe_step(probe, (struct event){.kind = EVENT_USAGE, .percent = row == 10 ? 85 : 84});
        probe_step(probe,
                   (struct event){.kind = EVENT_WITNESS,
                                  .witness = &(struct witness_facts){
                                      row >= 11, "w", row == 11 ? PRESENCE_DOWN : PRESENCE_UNKNOWN, false}});
        see_cib(probe);
        CHECK_TEXT(answer_of(probe, clean).s, answers[row]);
    }
}

static struct text replication_of(const struct probe *probe, const char *checkup_patch)
{
    json_auto_t *checkup = patched(CHECKUP, checkup_patch);
    json_auto_t *status = status_of(probe, checkup);
    return text_of("%s: %s", json_text(json_object_get(status, "replication"), "state"),
                   in_short(json_object_get(status, "findings")).s);
}

TEST(a_partition_is_not_blamed_on_the_cable)
{
    struct probe *probe = healthy_pair();
    probe->core.qms[0].marks.partition = (struct partition){.exists = true, .keeper = 1};
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_TEXT(replication_of(probe, "{}").s, "unknown: copy beta error");
    CHECK_TEXT(replication_of(probe, "{'replication_reached': true}").s, "available: copy beta error");
    CHECK_TEXT(replication_of(probe, "{'replication_reached': false}").s,
               "unavailable: replication beta error, copy beta error");
}

TEST(a_stalled_disk_is_a_no_on_either_node_and_no_fault_of_the_cable)
{
    struct probe *probe = healthy_pair();
    probe->core.qms[0].marks.disk_stalled = true;
    CHECK_TEXT(replication_of(probe, "{}").s, "available: disk alpha error");
    probe = healthy_pair();
    probe->core.qms[0].stall.peer.disk_stalled = true;
    CHECK_TEXT(replication_of(probe, "{}").s, "available: disk beta error");
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_TEXT(replication_of(probe, "{}").s, "unknown: disk beta error, copy beta error");
}

TEST(a_planned_stop_is_blamed_on_neither_the_cable_nor_the_power)
{
    static const char no_pacemaker[] = "{'findings': [{'check': 'service', 'severity': 'error', 'node': "
                                       "'beta', 'problem': 'p', 'fix': 'f'}]}";
    struct probe *probe = healthy_pair();
    probe->cib.nodes[PEER].standby = true;
    probe->cib.qms[0].on[PEER] = (struct placement){0};
    see_cib(probe);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_TEXT(replication_of(probe, "{}").s, "unused: suspended beta error");
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    CHECK_TEXT(replication_of(probe, no_pacemaker).s, "unused: suspended beta error");

    probe = healthy_pair();
    probe->cib.nodes[SELF].halting = true;
    see_cib(probe);
    probe->cib = (struct cib_facts){0};
    see_cib(probe);
    probe_replica(probe, REPLICA_DOWN);
    CHECK_TEXT(replication_of(probe, no_pacemaker).s, "unused: online alpha error");
    json_auto_t *status = status_of(probe, NULL);
    const json_t *finding = json_array_get(json_object_get(status, "findings"), 0);
    CHECK(json_flag(finding, "planned"));
    CHECK_HAS(json_text(finding, "fix"), "mqha startup");
}

TEST(a_node_is_not_offline_until_pacemaker_has_had_time_to_answer)
{
    struct probe *probe = healthy_pair();
    probe->cib.known = false;
    see_cib(probe);
    static struct daemon daemon;
    daemon.core = probe->core;
    for (int waited_ms = 0; waited_ms <= 60000; waited_ms += 60000) {
        daemon.cib_known_at = clock_now() - waited_ms;
        AUTO_REPORT struct pair_report *report = report_pair(&daemon);
        CHECK_INT(report->nodes[SELF].state, waited_ms == 0 ? NODE_UNKNOWN : NODE_OFFLINE);
        CHECK_INT(report->qms[0].clients.served, ANSWER_UNKNOWN);
    }
}

TEST(a_move_by_crm_prevents_no_takeover)
{
    json_auto_t *clean = parse(CHECKUP);
    struct probe *probe = healthy_pair();
    struct cib_qm *qm = &probe->cib.qms[0];
    qm->on[PEER].barred_by_constraint = true;
    qm->constraint_count = 1;
    TEXT_COPY(qm->constraints[0], "cli-prefer-mqha-QM1-broker");
    see_cib(probe);
    CHECK_TEXT(answer_of(probe, clean).s, "yes yes: constraint beta warning");

    qm->unjudged_rule = true;
    see_cib(probe);
    CHECK_TEXT(answer_of(probe, clean).s, "unknown unknown: constraint beta warning");
}

TEST(no_state_of_the_replica_but_one_is_a_yes)
{
    json_auto_t *clean = parse(CHECKUP);
    for (int n = 0; n < REPLICA_STATES; n += 7) {
        struct replica replica = nth_replica(n);
        struct probe *probe = healthy_pair();
        probe_step(probe, (struct event){.kind = EVENT_REPLICA, .replica = &replica});
        REQUIRE(CHECK(replica_in_sync(&replica) || text_starts(answer_of(probe, clean).s, "no no")));
    }
}

static struct text measures_of(const struct probe *probe)
{
    json_auto_t *status = status_of(probe, NULL);
    const json_t *qm = json_object_get(json_object_get(status, "qms"), "QM1");
    json_auto_t *all =
        json_pack("[OOOO]", json_object_get(qm, "sync_percent"), json_object_get(qm, "out_of_sync_bytes"),
                  json_object_get(qm, "volume_percent"),
                  json_object_get(json_object_get(status, "replication"), "state"));
    AUTO_FREE char *text = must(json_dumps(all, JSON_COMPACT));
    return text_of("%s", text);
}

TEST(measures_are_null_until_they_are_known)
{
    struct probe *probe = healthy_pair();
    probe->core.qms[0].def.size_mb = 4;
    CHECK_TEXT(measures_of(probe).s, "[null,0,null,\"available\"]");
    probe_step(probe, (struct event){.kind = EVENT_USAGE, .percent = 7});
    for (int resync = 0; resync < 2; resync++) {
        probe_replica(probe, PRIMARY_ALONE);
        CHECK_TEXT(measures_of(probe).s, "[null,null,7,\"unavailable\"]");
        probe_replica(probe, "Primary/Secondary UpToDate/Inconsistent Connected Source");
        CHECK_TEXT(measures_of(probe).s, "[null,null,7,\"available\"]");
        probe_step(probe, (struct event){.kind = EVENT_PROGRESS,
                                         .replica = &(struct replica){.out_of_sync_kb = 1024}});
        CHECK_TEXT(measures_of(probe).s, "[75.0,1048576,7,\"available\"]");
    }
}

static struct standing_fault fault_of(const struct probe *probe, const json_t *checkup)
{
    json_auto_t *status = status_of(probe, NULL);
    AUTO_REPORT struct pair_report *report = report_from_json(status);
    return live_rules_standing_fault(report, checkup, "QM1");
}

TEST(a_daemon_that_has_just_started_clears_no_alarm)
{
    struct probe *probe = healthy_pair();
    json_auto_t *clean = parse(CHECKUP);
    CHECK(fault_of(probe, clean).known);
    probe->cib.known = false;
    see_cib(probe);
    CHECK(!fault_of(probe, clean).known);
}

TEST(a_condition_with_its_own_notice_excuses_a_fault)
{
    struct probe *probe = healthy_pair();
    json_auto_t *checkup = checkup_with("beta", CHECK_PEER);
    struct standing_fault fault = fault_of(probe, checkup);
    CHECK(fault.known && !fault.excused);
    CHECK_TEXT(fault.text.s, "on 'beta', bad; mend");
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    CHECK(fault_of(probe, checkup).excused);
    live_rules_forget_passing(checkup);
    CHECK_TEXT(fault_of(probe, checkup).text.s, "");
    CHECK(!fault_of(probe, checkup).known);
    CHECK_TEXT(answer_of(healthy_pair(), checkup).s, "unknown unknown: ");
}

static void see_checkup(struct probe *probe, int after_ms, const char *fault)
{
    probe_wait(probe, after_ms);
    probe_step(probe, (struct event){.kind = EVENT_CHECKUP,
                                     .fault = fault,
                                     .fault_key = fault != NULL ? text_hash(fault) : 0});
}

TEST(the_alarm_needs_the_same_fault_twice_and_is_given_once)
{
    struct probe *probe = healthy_pair();
    see_checkup(probe, 0, "");
    see_checkup(probe, 0, "one");
    see_checkup(probe, 60000, "another");
    see_checkup(probe, 60000, NULL);
    see_checkup(probe, 60000, "another");
    see_checkup(probe, FAULT_STANDS_MS - 1, "another");
    CHECK_NEW(probe->notices, "");
    see_checkup(probe, 1, "another");
    CHECK_INT(last_notice_last(&probe->core.last_notices, "readiness:QM1"), NOTICE_NOT_READY);
    probe->notices[0] = '\0';
    see_checkup(probe, 60000, "a third");
    see_checkup(probe, 60000, "a third");
    see_checkup(probe, 60000, NULL);
    CHECK_NEW(probe->notices, "");
    see_checkup(probe, 0, "");
    CHECK_INT(last_notice_last(&probe->core.last_notices, "readiness:QM1"), NOTICE_READY);
}

/* Until the next one begins. */
static int seconds_to_round(struct probe *probe, struct schedule *rounds, uint64_t files)
{
    int seconds = 0;
    for (; seconds < 2000 && schedule_step(rounds, &probe->core, files) != ROUND_BEGIN; seconds++)
        probe_wait(probe, 1000);
    return seconds;
}

TEST(rounds_follow_changes_and_keep_out_of_a_takeover)
{
    struct probe *probe = healthy_pair();
    struct schedule rounds = {0};
    CHECK_INT(seconds_to_round(probe, &rounds, 1), 15);
    CHECK_INT(seconds_to_round(probe, &rounds, 1), 75); /* that one gave no result */
    schedule_note(&rounds, &probe->core, false, 0);
    CHECK_INT(seconds_to_round(probe, &rounds, 1), 900);
    schedule_note(&rounds, &probe->core, true, 0);
    CHECK_INT(seconds_to_round(probe, &rounds, 1), 15);
    schedule_note(&rounds, &probe->core, true, 0);
    CHECK_INT(seconds_to_round(probe, &rounds, 1), 60);

    CHECK_INT(schedule_step(&rounds, &probe->core, 2), ROUND_CHANGED);
    schedule_note(&rounds, &probe->core, false, 0); /* from before the change had settled */
    CHECK_INT(seconds_to_round(probe, &rounds, 2), 15);

    probe->cib.qms[0].on[SELF].broker_running = false;
    see_cib(probe);
    CHECK_INT(schedule_step(&rounds, &probe->core, 2), ROUND_CHANGED);
    CHECK_INT(seconds_to_round(probe, &rounds, 2), ROUND_TAKEOVER_MS / 1000);
    probe->cib.qms[0].ended = true;
    probe->core.group.self.id = 2;
    see_cib(probe);
    CHECK_INT(seconds_to_round(probe, &rounds, 2), 20);
}

TEST(a_checkup_that_is_not_renewed_gives_no_yes)
{
    struct probe *probe = healthy_pair();
    struct schedule rounds = {0};
    seconds_to_round(probe, &rounds, 1);
    schedule_note(&rounds, &probe->core, false, ROUND_LIFE_MS);
    CHECK(schedule_overdue(&rounds, &probe->core));
    schedule_note(&rounds, &probe->core, false, 0);
    CHECK_INT(schedule_step(&rounds, &probe->core, 2), ROUND_CHANGED);
    seconds_to_round(probe, &rounds, 2);
    probe_wait(probe, ROUND_AGAIN_MS - 1);
    CHECK(!schedule_overdue(&rounds, &probe->core));
    probe_wait(probe, 1);
    CHECK(schedule_overdue(&rounds, &probe->core));

    json_auto_t *clean = parse(CHECKUP);
    json_auto_t *faulty = checkup_with("beta", CHECK_MODULE);
    live_rules_distrust(clean);
    live_rules_distrust(faulty);
    CHECK_TEXT(answer_of(probe, clean).s, "unknown unknown: ");
    CHECK_TEXT(answer_of(probe, faulty).s, "no no: module beta error");
}
