#include "ops/drill/report.h"
#include "tests/unit/check.h"

/* lost is -1 where it was not counted. */
static json_t *report_with(bool counts, int lost, const char *problem_text, bool cleaned_up)
{
    json_t *report = must(json_pack(
        "{sb ss? sb s[{ss si si si sb} {ss si si so sb}]}", "counts_messages", counts, "problem",
        problem_text, "cleaned_up", cleaned_up, "steps", "name", "broker crash", "outage_ms", 120,
        "acknowledged", 40, "lost", 0, "passed", true, "name", "move", "outage_ms", 1500, "acknowledged", 60,
        "lost", lost >= 0 ? json_integer(lost) : json_null(), "passed", lost <= 0 && problem_text == NULL));
    drill_report_conclude(report);
    return report;
}

TEST(a_drill_passes_only_whole_with_nothing_lost_or_left)
{
    static const struct {
        bool counts;
        int lost;
        const char *problem;
        bool cleaned_up;
        bool passed;
        const char *phrase;
    } rows[] = {
        {true, 0, NULL, true, true, "Acknowledged messages lost: 0\nThe drill passed."},
        {true, 3, NULL, true, false, "Acknowledged messages lost: 3\nThe drill FAILED."},
        {true, -1, "move: no answer", true, false, "-  FAILED\n\nProblem: move: no answer"},
        {true, 0, NULL, false, false, "mqha drill --clean"},
        {false, -1, NULL, true, true, "only probed"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        json_auto_t *report = report_with(rows[i].counts, rows[i].lost, rows[i].problem, rows[i].cleaned_up);
        AUTO_FREE char *text = drill_report_text(report);
        CHECK_INT(json_flag(report, "passed"), rows[i].passed);
        CHECK_INT(json_is_null(json_object_get(report, "lost")), rows[i].lost < 0);
        CHECK_HAS(text, rows[i].phrase);
        CHECK_HAS(text, "1500 ms");
    }
}
