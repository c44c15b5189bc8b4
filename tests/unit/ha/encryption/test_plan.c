/* What the pair does about encryption, and what it tells the operator. */
#include "ha/encryption/steps.h"
#include "ops/doctor/live_rules.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define ON ENCRYPTION_ON
#define OFF ENCRYPTION_OFF
#define SITE ENCRYPTION_EXTERNAL
#define UNREAD ENCRYPTION_UNKNOWN

/* Both nodes' workers must come to the same plan. */
static void check_plan(struct view one, struct view other, enum plan plan)
{
    CHECK_INT(plan_choose((struct view[]){one, other}), plan);
    CHECK_INT(plan_choose((struct view[]){other, one}), plan);
}

TEST(it_ends_only_when_both_ask_and_a_half_commit_is_finished)
{
    static const struct {
        enum encryption wanted[2];
        enum plan plans[3]; /* by how many have committed */
    } rows[] = {
        {{ON, ON}, {PLAN_TURN_ON, PLAN_FINISH, PLAN_NOTHING}},
        {{ON, OFF}, {PLAN_NOTHING, PLAN_FINISH, PLAN_NOTHING}},
        {{ON, UNREAD}, {PLAN_NOTHING, PLAN_FINISH, PLAN_NOTHING}},
        {{OFF, UNREAD}, {PLAN_NOTHING, PLAN_FINISH, PLAN_NOTHING}},
        {{UNREAD, UNREAD}, {PLAN_NOTHING, PLAN_FINISH, PLAN_NOTHING}},
        {{OFF, OFF}, {PLAN_NOTHING, PLAN_TURN_OFF, PLAN_TURN_OFF}},
        {{OFF, SITE}, {PLAN_NOTHING, PLAN_TURN_OFF, PLAN_TURN_OFF}},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        for (int commits = 0; commits < 4; commits++) {
            check_row("row %zu, commits %d", i, commits);
            bool first = (commits & 1) != 0, second = (commits & 2) != 0;
            check_plan((struct view){rows[i].wanted[0], first, .sends = 256, .takes = 257},
                       (struct view){rows[i].wanted[1], second, .sends = 257, .takes = 256},
                       rows[i].plans[first + second]);
        }
    }
}

TEST(keys_are_renewed_when_they_are_missing_differ_or_are_old)
{
    const struct view peer = {ON, true, .sends = 257, .takes = 256};
    check_plan((struct view){ON, true, 256, 257, .key_age_s = KEY_LIFE_S - 1}, peer, PLAN_NOTHING);
    check_plan((struct view){ON, true, 256, 257, .key_age_s = KEY_LIFE_S}, peer, PLAN_RENEW);
    check_plan((struct view){ON, true, 256, 257, .key_age_s = -1}, peer, PLAN_RENEW);
    check_plan((struct view){ON, true, .sends = 258, .takes = 257}, peer, PLAN_RENEW);
    check_plan((struct view){ON, true, .sends = 256, .takes = 0}, peer, PLAN_RENEW);
    check_plan((struct view){ON, .committed = true}, (struct view){ON, .committed = true}, PLAN_RENEW);
}

static bool settings_pass(enum encryption own, enum encryption peer, bool committed)
{
    const struct view views[] = {{own, .committed = committed}, {peer, .committed = committed}};
    return plan_check_settings(views, &GROUP, &problem);
}

TEST(settings_that_stand_in_the_way_are_named)
{
    CHECK_OK(settings_pass(ON, ON, false));
    CHECK_OK(settings_pass(OFF, SITE, false));
    CHECK_OK(settings_pass(ON, UNREAD, true));
    CHECK_FAILS(settings_pass(ON, UNREAD, false), FAULT_REFUSED, GROUP.peer.name);
    CHECK_FAILS(settings_pass(ON, SITE, true), FAULT_REFUSED, "'encryption = external'; set it alike");
}

static struct pair_report *normal_pair(void)
{
    struct pair_report *report = report_new();
    report->node_count = 2;
    report->nodes[SELF] = (struct node_report){"alpha", .state = NODE_ONLINE};
    report->nodes[PEER] = (struct node_report){"beta", .state = NODE_ONLINE};
    report->peer = report->replication.state = LINK_UP;
    return report;
}

TEST(a_trial_waits_until_both_are_resumed_and_all_is_normal)
{
    AUTO_REPORT struct pair_report *report = normal_pair();
    CHECK_FAILS(plan_check_pair(NULL, &problem), FAULT_REFUSED, "mqhad");
    CHECK_OK(plan_check_pair(report, &problem));
    report->qm_count = 1;
    report->qms[0] = (struct qm_report){"QM1", .status = STATUS_SYNCHRONIZING};
    CHECK_FAILS(plan_check_pair(report, &problem), FAULT_REFUSED, "QM1 is not Normal");
    report->qms[0] = (struct qm_report){"QM1", .status = STATUS_INACTIVE, .in_sync = true};
    CHECK_FAILS(plan_check_pair(report, &problem), FAULT_REFUSED, "QM1 is not Normal");
    report->qms[0].ended = true;
    CHECK_OK(plan_check_pair(report, &problem));
    report->qms[0] = (struct qm_report){"QM1", .status = STATUS_NORMAL};
    CHECK_OK(plan_check_pair(report, &problem));
    report->nodes[PEER].state = NODE_STANDBY;
    CHECK_FAILS(plan_check_pair(report, &problem), FAULT_REFUSED, "beta is suspended; run 'mqha resume'");
}

static struct text findings_of(struct pair_report *report)
{
    struct text text = {""};
    live_rules_judge(report, NULL, NULL);
    for (const struct finding_report *each = report->findings;
         each < report->findings + report->finding_count; each++)
        TEXT_APPEND(text.s, "%s %s;", each->check, report_level_name(each->severity));
    return text;
}

TEST(doctor_blames_the_keys_or_the_cable_and_never_both)
{
    AUTO_REPORT struct pair_report *report = normal_pair();
    report->encryption = (struct encryption_report){.state = ENCRYPTION_OFF};
    CHECK_TEXT(findings_of(report).s, "");
    report->encryption = (struct encryption_report){ENCRYPTION_PENDING, {"it is old"}, {"upgrade it"}, false};
    CHECK_TEXT(findings_of(report).s, "encryption warning;");
    CHECK_TEXT(report->findings[0].problem, "replication is not encrypted yet: it is old");
    report->replication.state = LINK_DOWN;
    CHECK_TEXT(findings_of(report).s, "replication error;encryption warning;");
    report->encryption = (struct encryption_report){ON, {"it has no keys"}, {"start mqha-peer"}, true};
    CHECK_TEXT(findings_of(report).s, "encryption error;");
    report->peer = LINK_DOWN;
    CHECK_TEXT(findings_of(report).s, "replication error;");
}

TEST(only_a_whole_key_with_a_usable_name_is_taken)
{
    CHECK_INT(steps_key_name(text_of("ff000100%072d", 0).s), 0xff000100);
    CHECK_INT(steps_key_name(text_of("000000ff%072d", 0).s), 0);
    CHECK_INT(steps_key_name(text_of("ff000100%071d", 0).s), 0);
    CHECK_INT(steps_key_name(text_of("ff000100%072dx", 0).s), 0);
    json_auto_t *request = json_pack("{ss ss}", "step", STEP_TAKE, "key", "5ec2e7");
    CHECK_FAILS(steps_serve(&GROUP, request, &problem), FAULT_USAGE, "no key");
    CHECK_LACKS(problem.text, "5ec2e7");
}
