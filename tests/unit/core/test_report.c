#include "core/report.h"
#include "tests/unit/check.h"

static json_t *sample(void)
{
    return must(json_load_file(source_path("tests/fuzz/corpus/report/troubled").s, 0, NULL));
}

/* Users' scripts read these keys and words. */
TEST(a_report_keeps_its_keys_their_order_and_its_values)
{
    json_auto_t *given = sample();
    AUTO_REPORT struct pair_report *report = report_from_json(given);
    json_auto_t *again = report_to_json(report);
    AUTO_FREE char *expected = must(json_dumps(given, 0));
    AUTO_FREE char *actual = must(json_dumps(again, 0));
    CHECK_TEXT(actual, expected);
}

TEST(what_is_missing_is_unknown_and_a_list_that_is_too_long_is_cut)
{
    json_auto_t *given =
        must(json_pack("{s[{} {} {}] s{s{ss si}}}", "heartbeats", "qms", "QM1", "name", "QM1", "role", 7));
    AUTO_REPORT struct pair_report *report = report_from_json(given);
    const struct qm_report *qm = report_find(report, "QM1");
    CHECK_INT(report->heartbeat_count, HEARTBEAT_MAX);
    CHECK(qm != NULL && report_find(report, "QM2") == NULL);
    REQUIRE(qm != NULL);
    CHECK(!qm->drbd_known && qm->control == CONTROL_UNKNOWN && qm->can_fail_over == ANSWER_UNKNOWN);
    CHECK(qm->status == NOTICE_NONE && qm->sync_percent < 0 && qm->volume_percent < 0);
}

TEST(every_status_comes_through)
{
    for (enum notice_kind kind = NOTICE_NONE; kind < NOTICE_KINDS; kind++) {
        if (catalogue_entry(kind)->status == NULL)
            continue;
        AUTO_REPORT struct pair_report *report = report_new();
        report->qms[report->qm_count++] = (struct qm_report){.name = "QM1", .status = kind};
        json_auto_t *json = report_to_json(report);
        AUTO_REPORT struct pair_report *again = report_from_json(json);
        CHECK_INT(again->qms[0].status, kind);
    }
}
