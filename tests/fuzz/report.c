#include "core/health.h"
#include "tests/fuzz/property.h"

/* Any JSON gives a report that can be judged, and that comes through the encoder and the decoder unchanged.
 */
void property_report(const struct input *input)
{
    static const struct qm qm = {.name = "QM1", .replicated = true};
    json_auto_t *given = json_loads(input->text, JSON_DECODE_ANY, NULL);
    AUTO_HEALTH struct health health =
        health_judge(report_from_json(given), true, &qm, &(struct broker_health){0}, 1);
    EXPECT(health.summary[0] != '\0' && health.rank >= health.qms[0].rank);
    json_auto_t *sent = report_to_json(health.report);
    AUTO_FREE char *text = must(json_dumps(sent, JSON_COMPACT));
    json_auto_t *received = json_loads(text, 0, NULL);
    AUTO_REPORT struct pair_report *again = report_from_json(received);
    json_auto_t *resent = report_to_json(again);
    EXPECT(json_equal(sent, resent));
}
