#include <string.h>

#include "addons/web/metrics.h"
#include "base/file.h"
#include "ops/doctor/live_rules.h"
#include "ops/status/cmd_status.h"
#include "ops/status/survey.h"
#include "state/journal/journal.h"
#include "state/journal/recent.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static const struct broker_health SERVES = {0};

/* JSON with ' for ". */
static json_t *parsed(const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    for (char *quote; (quote = strchr(copy, '\'')) != NULL;)
        *quote = '"';
    return must(json_loads(copy, 0, NULL));
}

/* QM1, Normal and primary here, but for the changes to its report and to the status. */
static struct health health_of(const char *of_qm, const char *of_status, struct broker_health broker)
{
    json_auto_t *status =
        parsed("{'nodes':[{'name':'alpha','local':true,'state':'Online'},{'name':'beta','state':'Online'}],"
               "'heartbeats':[{'interface':'eth13','state':'available'}],'peer':'available','witness':null,"
               "'qms':{'QM1':{'name':'QM1','status':'Normal','status_id':'AMQ3599I','role':'Primary','"
               "control':'Enabled',"
               "'clients':{'served':true,'cause':'none','node':'alpha'},"
               "'replicating':true,'in_sync':true,'frozen':false,'local':{'node':'alpha','role':'Primary','"
               "running':true},"
               "'remote':{'node':'beta','role':'Secondary','eligible':true}}}}");
    json_auto_t *qm_changes = parsed(of_qm);
    json_auto_t *changes = parsed(of_status);
    json_object_update_recursive(json_object_get(json_object_get(status, "qms"), "QM1"), qm_changes);
    json_object_update(status, changes);
    return health_judge(report_from_json(status), true, &QM1, &broker, 1);
}

#define UNSERVED(cause, reason)                                                                              \
    "{'clients':{'served':false,'cause':'" cause "','reason':'" reason "','fix':'mend it'}}"

TEST(it_serves_only_where_all_agree)
{
    static const struct {
        const char *changes;
        struct {
            enum service_state state;
            bool muted;
        } broker;
        const char *why;
    } rows[] = {
        {"{}", {SERVICE_SERVING, false}, ""},
        {"{'status':'Secondary appliance unavailable','status_id':'AMQ3597E','in_sync':false}",
         {SERVICE_SERVING, false},
         ""},
        {"{}", {SERVICE_STARTING, false}, "its broker is starting"},
        {"{}", {SERVICE_RESTARTING, false}, "its broker is restarting"},
        {"{}", {SERVICE_ISOLATED, false}, "it runs outside HA control"},
        {"{}", {SERVICE_STOPPING, false}, "its broker is ending"},
        {"{}", {SERVICE_STOPPED, false}, "its broker does not run here"},
        {"{}", {SERVICE_SERVING, true}, "its writes are frozen"},
        {"{'frozen':true}", {SERVICE_SERVING, false}, "its writes are frozen"},
        {"{'role':'Unknown'}", {SERVICE_SERVING, false}, "its state is unknown"},
        {"{'role':'Secondary','local':{'role':'Secondary'}}",
         {SERVICE_SERVING, false},
         "this node is not its primary"},
        {"{'client_link_down':'eth0'}", {SERVICE_SERVING, false}, "its clients' interface has no link"},
        {UNSERVED("space", "it is full"), {SERVICE_SERVING, false}, "it is full"},
        {UNSERVED("loopback-only", "it hides"), {SERVICE_SERVING, false}, "it hides"},
        {UNSERVED("starting", "the CIB lags"), {SERVICE_SERVING, false}, ""},
        {"{'clients':{'node':'beta'}}", {SERVICE_SERVING, false}, "only the other node serves it"},
        {"{'clients':{'turned_away':true}}", {SERVICE_SERVING, false}, ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct broker_health broker = {.problem = survey_broker_problem(rows[i].broker.state),
                                       .muted = rows[i].broker.muted};
        AUTO_HEALTH struct health health = health_of(rows[i].changes, "{}", broker);
        json_auto_t *json = survey_to_json(&health, 0);
        const json_t *qm = json_object_get(json_object_get(json, "qms"), "QM1");
        CHECK_TEXT(json_text(qm, "why_not_serving"), rows[i].why);
        CHECK_INT(json_flag(qm, "serving"), rows[i].why[0] == '\0');
    }
}

#define PEER_IS(state) "{'nodes':[{'name':'alpha','state':'Online'},{'name':'beta','state':'" state "'}]}"

/* Each trouble alone: its changes to QM1 and to the pair, and its rank and headline. */
static const char *const TROUBLES[][3] = {
    {"{}", "{}", "none All is normal"},
    {"{'verifying':true}", "{}", "none All is normal"},
    {"{'constraints':['mine']}", "{}", "none All is normal"},
    {"{}", "{'findings':[{'check':'clock','severity':'warning'}]}", "none All is normal"},
    {"{'status':'Secondary appliance in standby mode','status_id':'AMQ3590W'}", PEER_IS("Standby"),
     "planned beta is suspended"},
    {"{'status':'Secondary appliance in standby mode','status_id':'AMQ3590W'}",
     "{'nodes':[{'name':'alpha','state':'Online'},{'name':'beta','state':'Offline'}],'peer':'unavailable',"
     "'heartbeats':[{'state':'unavailable'}]}",
     "planned beta is suspended"},
    {"{'status':'Remote appliance unavailable','status_id':'AMQ3594E'}",
     "{'shut_down':true,'nodes':[{'name':'alpha','state':'Offline'}]}", "planned The group is shut down"},
    {"{'ended':true}", "{}", "planned QM1: Ended"},
    {"{'maintenance':true}", "{}", "planned QM1: Maintenance"},
    {"{'fail_back_held':true}", "{}", "planned QM1: Fail-back held"},
    {"{'status':'Unknown','status_id':null}", "{}", "unknown QM1: Unknown"},
    {"{}", PEER_IS("Unknown"), "unknown The state of beta is not known"},
    {"{}", "{'witness':{'state':'unavailable'}}", "spare-lost The witness is unavailable"},
    {"{}", "{'heartbeats':[{'interface':'e','state':'unavailable'}]}",
     "spare-lost The heartbeat link e is unavailable"},
    {"{}", "{'findings':[{'severity':'error','node':'beta','problem':'no module'}]}",
     "spare-lost beta: no module"},
    {"{}", "{'findings':[{'check':'service','severity':'warning','node':'beta','problem':'no mqhad'}]}",
     "spare-lost beta: no mqhad"},
    {"{'volume_percent':85}", "{}", "spare-lost QM1: Volume nearly full"},
    {"{'remote':{'blocked_by_failures':true}}", "{}", "spare-lost QM1 cannot run on beta"},
    {"{'remote':{'banned':true},'constraints':['cli-ban']}", "{}",
     "spare-lost QM1: a constraint keeps it off beta"},
    {"{'remote':{'clients_cut_off':true}}", "{}", "spare-lost The clients' interface of beta has no link"},
    {"{'client_link_down':'eth0'}", "{}", "spare-lost The clients' interface of alpha has no link"},
    {"{'remote':{'eligible':false}}", "{}", "spare-lost QM1: Cannot fail over"},
    {"{'witness':{'state':'available','recorded':false}}", "{}", "spare-lost QM1: Cannot fail over"},
    {"{'local':{'failure':'it ended'}}", "{}", "spare-lost QM1 has failed on alpha"},
    {"{'older_broker':'1 after 2'}", "{}", "spare-lost QM1: Older broker"},
    {"{'clients':{'turned_away':true}}", "{}", "spare-lost QM1 turns new clients away"},
    {"{'status':'Secondary appliance unavailable','status_id':'AMQ3597E'}", PEER_IS("Offline"),
     "copy-lost beta is offline"},
    {"{'status':'Remote appliance unavailable','status_id':'AMQ3594E'}",
     "{'replication':{'interface':'r','state':'unavailable'}}",
     "copy-lost The replication link r is unavailable"},
    {"{'status':'Partitioned','status_id':'AMQ3596S','advice':'choose'}", "{}", "copy-lost QM1: Partitioned"},
    {"{'status':'Remote disk failed','status_id':'MQHA1002E'}", "{}",
     "copy-lost The disk of beta has failed"},
    {"{'remote':{'disk_stalled':true}}", "{}", "copy-lost The disk of beta hangs or is very slow"},
    {"{'dropped':'it was slow'}", "{}", "copy-lost QM1: beta was dropped"},
    {"{'stalled':true}", "{}", "copy-lost QM1: Synchronization stalled"},
    {"{'waiting':'it is outdated'}", "{}", "copy-lost QM1: Cannot start here"},
    {"{'frozen':true}", "{}", "outage QM1 is not served"},
};

TEST(each_trouble_has_its_rank_and_headline)
{
    for (size_t i = 0; i < COUNT(TROUBLES); i++) {
        AUTO_HEALTH struct health health = health_of(TROUBLES[i][0], TROUBLES[i][1], SERVES);
        CHECK_TEXT(text_of("%s %s", rank_name(health.rank), health.summary).s, TROUBLES[i][2]);
        CHECK_INT(rank_level(health.rank) == LEVEL_ERROR, health.rank == RANK_OUTAGE);
    }
}

static struct text merged(const char *first, const char *second)
{
    json_auto_t *all = parsed(first);
    json_auto_t *more = parsed(second);
    json_object_update_recursive(all, more);
    AUTO_FREE char *text = must(json_dumps(all, JSON_COMPACT));
    return text_of("%s", text);
}

/* The queue manager that is down has the same troubles as QM1, and comes after it in the alphabet. */
static void check_outage_shows(const struct pair_report *troubled, enum outage cause)
{
    struct pair_report *report = report_new();
    *report = *troubled;
    report->findings = NULL;
    struct qm_report *down = &report->qms[report->qm_count++];
    *down = report->qms[0];
    TEXT_COPY(down->name, "ZZ");
    down->clients = (struct clients_report){ANSWER_NO, cause, "beta", .reason = {"why"}, .fix = {"how"}};
    report->qms[0].frozen = false;
    json_auto_t *checkup = parsed("{'findings':[{'check':'module','severity':'error','bars_both':true}]}");
    live_rules_judge(report, checkup, "ZZ");
    CHECK_TEXT(report->findings[0].check, "served");
    CHECK_INT(report->can_fail_over, ANSWER_NO);

    const struct qm qms[] = {QM1, {.name = "ZZ", .replicated = true}};
    AUTO_HEALTH struct health health =
        health_judge(report, true, qms, (struct broker_health[]){SERVES, SERVES}, 2);
    CHECK_INT(health.rank, RANK_OUTAGE);
    CHECK_TEXT(health.summary, "ZZ is not served");
    CHECK_TEXT(health.detail.s, "why; how");
    CHECK_TEXT(health.qms[1].summary, "Not served");
    CHECK(health.qms[1].rank > health.qms[0].rank);
}

TEST(no_pair_of_troubles_hides_an_outage)
{
    for (size_t i = 0; i < COUNT(TROUBLES); i++) {
        for (size_t j = i; j < COUNT(TROUBLES); j++) {
            check_row("%s, and %s", TROUBLES[i][2], TROUBLES[j][2]);
            AUTO_HEALTH struct health health = health_of(merged(TROUBLES[i][0], TROUBLES[j][0]).s,
                                                         merged(TROUBLES[i][1], TROUBLES[j][1]).s, SERVES);
            CHECK_INT(health.rank == RANK_OUTAGE, text_starts(TROUBLES[j][2], "outage"));
            for (enum outage cause = OUTAGE_UNKNOWN; cause < OUTAGE_KINDS; cause++)
                if (outage_unplanned(cause))
                    check_outage_shows(health.report, cause);
        }
    }
}

TEST(a_broker_that_waits_for_room_is_not_served_and_needs_no_clean)
{
    AUTO_HEALTH struct health early =
        health_of("{}", "{}", (struct broker_health){"it has ended", .full = true});
    CHECK_TEXT(health_served(&early.qms[0].clients).s, "No: its volume is full; run 'mqha grow QM1 SIZE'");

    AUTO_HEALTH struct health health = health_of(
        merged(UNSERVED("space", "it is full"), "{'local':{'failure':'it ended','blocked_by_failures':true}}")
            .s,
        "{}", SERVES);
    AUTO_FREE char *screen = screen_draw(&health, NULL, NULL, (struct screen_shape){.columns = 160});
    CHECK_HAS(screen, "[!!] QM1 is not served\n     it is full; mend it\n");
    CHECK_HAS(screen, "Failed action: on alpha, it ended; mend it\n");
    CHECK_LACKS(screen, "mqha clean");
    json_auto_t *metrics = metrics_text(&health, NULL, ".");
    const char *text = json_string_value(metrics);
    CHECK_HAS(text, "\nmqha_qm_serving{qm=\"QM1\"} 0\n");
    CHECK_HAS(text, "\nmqha_qm_clients_served{qm=\"QM1\"} 0\n");
    CHECK_HAS(text, "\nmqha_qm_outage{qm=\"QM1\",cause=\"space\"} 1\n");
}

TEST(a_stand_alone_queue_manager_has_the_same_answer)
{
    static const struct {
        struct broker_health broker;
        const char *said;
    } rows[] = {
        {{0}, "none Running none"},
        {{"gone", .ended = true, .failed = true, .full = true}, "planned Ended ended"},
        {{"gone", .failed = true}, "outage Not served failures"},
        {{"gone", .failed = true, .full = true}, "outage Not served space"},
        {{.full = true}, "outage Not served space"},
        {{.damaged = true}, "outage Not served file-system-errors"},
        {{.loopback_only = true}, "outage Not served loopback-only"},
        {{.problem = "soon"}, "outage Not served starting"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_HEALTH struct health health =
            health_judge(NULL, false, &(struct qm){.name = "ALONE"}, &rows[i].broker, 1);
        const struct qm_health *qm = health.qms;
        CHECK_TEXT(text_of("%s %s %s", rank_name(health.rank), qm->summary, outage_name(qm->clients.cause)).s,
                   rows[i].said);
        CHECK_INT(health_serves_here(qm), i == 0);
        CHECK_LACKS(qm->clients.fix.s, "clean");
    }
}

TEST(without_mqhad_only_a_stand_alone_broker_is_known)
{
    const struct qm qms[] = {QM1, {.name = "ALONE"}};
    AUTO_HEALTH struct health health =
        health_judge(NULL, true, qms, (struct broker_health[]){SERVES, SERVES}, 2);
    CHECK_HAS(health.summary, "mqhad does not answer");
    CHECK_TEXT(health_find(&health, "QM1")->why_not_serving.s, "its state is unknown");
    json_auto_t *metrics = metrics_text(&health, NULL, ".");
    CHECK_HAS(json_string_value(metrics), "\nmqha_up 0\n");
    CHECK_HAS(json_string_value(metrics), "\nmqha_qm_serving{qm=\"ALONE\"} 1\n");
    CHECK_LACKS(json_string_value(metrics), "{qm=\"QM1\"}");
    CHECK_LACKS(json_string_value(metrics), "mqha_qm_status");
}

TEST(metrics_leave_out_what_is_unknown)
{
    AUTO_HEALTH struct health health = health_of(
        "{'sync_percent':12.5,'volume_percent':null,'can_fail_over':false}",
        "{'peer':'unknown','checked':'2026-01-31T09:30:00.250Z','findings':[{'check':'a\\\\b\\n\\u0022',"
        "'severity':'error','node':'beta','qm':null}]}",
        SERVES);
    json_auto_t *metrics = metrics_text(&health, NULL, ".");
    const char *text = json_string_value(metrics);
    CHECK_HAS(text, "\nmqha_qm_sync_ratio{qm=\"QM1\"} 0.125\n");
    CHECK_HAS(text, "\nmqha_qm_can_fail_over{qm=\"QM1\"} 0\n");
    CHECK_HAS(text, "\nmqha_qm_status{qm=\"QM1\",status=\"Normal\"} 1\n");
    CHECK_HAS(text, "\nmqha_doctor_last_run_timestamp_seconds 1769851800\n");
    CHECK_HAS(text, "{check=\"a\\\\b\\n\\\"\",severity=\"error\",node=\"beta\",qm=\"\"} 1\n");
    CHECK_LACKS(text, "mqha_qm_volume");
    CHECK_LACKS(text, "mqha_peer_up");
    CHECK_LACKS(text, "mqha_witness_up");

    AUTO_HEALTH struct health blind =
        health_of("{'role':'Unknown','control':'Unknown','clients':{'served':null}}", "{}", SERVES);
    json_auto_t *few = metrics_text(&blind, NULL, ".");
    CHECK_LACKS(json_string_value(few), "{qm=\"QM1\"}");
}

TEST(the_screen_fits_any_screen)
{
    AUTO_HEALTH struct health health =
        health_of("{'sync_percent':50,'out_of_sync_bytes':2097152,'advice':'mend\\u001b[2J it'}",
                  "{'witness':{'name':'gamma','state':'available'}}", SERVES);
    json_auto_t *notices = parsed("[{'time':'2026-01-31T09:30:00.250Z','id':'OLD','text':'one','qm':'OTHER'},"
                                  "{'time':'2026-01-31T09:31:00.250Z','id':'NEW','text':'two'}]");
    AUTO_FREE char *whole = screen_draw(&health, notices, NULL, (struct screen_shape){.columns = 60});
    CHECK_TEXT(whole, "[ok] All is normal\n\n"
                      "alpha (this node): Online                 beta: Online\n"
                      "     |===== heartbeat   eth13  available   =====|\n"
                      "     |. . . replication        unknown     . . .|\n"
                      "     `----- witness gamma available\n\n"
                      "[ok] QM1: Normal; clients served\n"
                      "     alpha: Primary, serving | beta: Secondary\n"
                      "     sync [##########..........] 50.0%, 2MB to go\n"
                      "     Next step: mend?[2J it\n\n"
                      "2026-01-31 09:30:00Z OLD one\n"
                      "2026-01-31 09:31:00Z NEW two\n");
    AUTO_FREE char *one = screen_draw(&health, notices, "QM1", (struct screen_shape){.columns = 60});
    CHECK_LACKS(one, "OLD");
    for (int columns = 1; columns < 90; columns += 4) {
        for (int rows = 1; rows < 30; rows += 3) {
            check_row("%d by %d", columns, rows);
            AUTO_FREE char *text =
                screen_draw(&health, notices, NULL, (struct screen_shape){columns, rows, false});
            int count = 0, widest = 0;
            for (const char *line = text; *line != '\0'; line = strchr(line, '\n') + 1, count++)
                widest = (int)strcspn(line, "\n") > widest ? (int)strcspn(line, "\n") : widest;
            CHECK(count >= 1 && count <= rows && widest <= columns);
        }
    }
}

static void give_notices(const char *directory, int count, int64_t wall)
{
    struct journal *journal = must(journal_open(directory, JOURNAL_FILE_BYTES, NULL));
    struct notice notice = notice_make(NOTICE_SUSPENDED, (struct notice_fields){0});
    for (int i = 0; i < count; i++)
        journal_add(journal, &notice, wall);
    CHECK_OK(journal_flush(journal, &problem));
    journal_close(journal);
}

TEST(recent_notices_of_all_journals_in_order)
{
    struct recent recent = {0};
    recent_update(&recent, "own", "others");
    CHECK(json_is_array(recent.notices) && json_array_size(recent.notices) == 0);
    give_notices("own", RECENT_MAX, 1000);
    give_notices("others/router", 1, 2000);
    give_notices("own", 1, 3000);
    CHECK_OK(file_write("others/later/notices.jsonl", "{\"format\":99}\n", 0644, &problem));
    recent_update(&recent, "own", "others");
    CHECK_INT(json_array_size(recent.notices), RECENT_MAX);
    CHECK_TEXT(json_text(json_array_get(recent.notices, RECENT_MAX - 2), "journal"), "router");
    CHECK_INT(json_int(json_array_get(recent.notices, RECENT_MAX - 1), "seq"), RECENT_MAX + 1);
    CHECK_INT(json_int(recent.counts, "mqhad"), RECENT_MAX + 1);
    CHECK_HAS(recent.problem.text, "format 99");
    json_auto_t *before = json_incref(recent.notices);
    recent_update(&recent, "own", "others");
    CHECK(recent.notices == before);
    give_notices("own", 1, 4000);
    recent_update(&recent, "own", "others");
    CHECK_INT(json_array_size(recent.notices), RECENT_MAX);
    CHECK_INT(json_int(json_array_get(recent.notices, 0), "seq"), 4);
    CHECK_OK(file_remove_tree("own", &problem));
    give_notices("own", 1, 5000);
    recent_update(&recent, "own", "others");
    CHECK_INT(json_array_size(recent.notices), 2);
    recent_free(&recent);
}
