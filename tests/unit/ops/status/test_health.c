#include <string.h>

#include "addons/web/metrics.h"
#include "base/file.h"
#include "ops/status/cmd_status.h"
#include "ops/status/survey.h"
#include "state/journal/journal.h"
#include "state/journal/recent.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static const struct broker_health SERVES = {NULL, false};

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
               "'replicating':true,'in_sync':true,'frozen':false,'local':{'node':'alpha','role':'Primary','"
               "running':true},"
               "'remote':{'node':'beta','role':'Secondary'}}}}");
    json_auto_t *qm_changes = parsed(of_qm);
    json_auto_t *changes = parsed(of_status);
    json_object_update_recursive(json_object_get(json_object_get(status, "qms"), "QM1"), qm_changes);
    json_object_update(status, changes);
    return health_judge(report_from_json(status), true, &QM1, &broker, 1);
}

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
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct broker_health broker = {survey_broker_problem(rows[i].broker.state), rows[i].broker.muted};
        AUTO_HEALTH struct health health = health_of(rows[i].changes, "{}", broker);
        json_auto_t *json = survey_to_json(&health, 0);
        const json_t *qm = json_object_get(json_object_get(json, "qms"), "QM1");
        CHECK_TEXT(json_text(qm, "why_not_serving"), rows[i].why);
        CHECK_INT(json_flag(qm, "serving"), rows[i].why[0] == '\0');
    }
}

TEST(the_worst_thing_is_the_summary)
{
    static const char *const rows[][3] = {
        {"{}", "{}", "ok All is normal"},
        {"{'can_fail_over':null}", "{'can_fail_over':null,'findings':null}", "ok All is normal"},
        {"{'status':'Unknown','status_id':null}", "{}", "unknown QM1: Unknown"},
        {"{'status':'Partitioned','status_id':'AMQ3596S','frozen':true}", "{}", "error QM1: Partitioned"},
        {"{'frozen':true}", "{}", "error QM1: Writes frozen"},
        {"{'volume_percent':85}", "{}", "warning QM1: Volume nearly full"},
        {"{'remote':{'blocked':true}}", "{}", "warning QM1: Blocked"},
        {"{'can_fail_over':false}", "{}", "warning QM1: Cannot fail over"},
        {"{'can_fail_over':false}", "{'witness':{'state':'unavailable'}}",
         "error The witness is unavailable"},
        {"{}", "{'heartbeats':[{'interface':'e','state':'unavailable'}]}",
         "warning The heartbeat link e is unavailable"},
        {"{}", "{'nodes':[{'name':'alpha','state':'Offline'}]}", "error alpha: Offline"},
        {"{}", "{'findings':[{'severity':'error'}]}", "warning Doctor has found a fault"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_HEALTH struct health health = health_of(rows[i][0], rows[i][1], SERVES);
        json_auto_t *json = survey_to_json(&health, 0);
        CHECK_TEXT(text_of("%s %s", json_text(json, "level"), json_text(json, "summary")).s, rows[i][2]);
    }
    AUTO_HEALTH struct health idle = health_of("{}", "{}", (struct broker_health){"it has ended", false});
    CHECK_TEXT(idle.rating.summary.s, "QM1: Not serving");
}

TEST(without_mqhad_only_a_stand_alone_broker_is_known)
{
    const struct qm qms[] = {QM1, {.name = "ALONE"}};
    AUTO_HEALTH struct health health =
        health_judge(NULL, true, qms, (struct broker_health[]){SERVES, SERVES}, 2);
    CHECK_HAS(health.rating.summary.s, "mqhad does not answer");
    CHECK_TEXT(health_find(&health, "QM1")->why_not_serving, "its state is unknown");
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

    AUTO_HEALTH struct health blind = health_of("{'role':'Unknown','control':'Unknown'}", "{}", SERVES);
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
                      "[ok] QM1: Normal\n"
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
