#include "ops/drill/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

void drill_report_conclude(json_t *report)
{
    const json_t *steps = json_object_get(report, "steps");
    bool counted = json_flag(report, "counts_messages");
    int64_t acknowledged = 0;
    int64_t lost = 0;
    FOR_EACH_ITEM (steps, index, step) {
        counted = counted && json_is_integer(json_object_get(step, "lost"));
        acknowledged += json_int(step, "acknowledged");
        lost += json_int(step, "lost");
    }
    json_object_set_new(report, "acknowledged", counted ? json_integer(acknowledged) : json_null());
    json_object_set_new(report, "lost", counted || lost > 0 ? json_integer(lost) : json_null());
    json_put_flag(report, "passed",
                  json_array_size(steps) > 0 && lost == 0 && json_text(report, "problem")[0] == '\0' &&
                      json_flag(report, "cleaned_up"));
}

static struct text count_of(const json_t *object, const char *key)
{
    return json_is_integer(json_object_get(object, key)) ? text_of("%" PRId64, json_int(object, key))
                                                         : text_of("-");
}

char *drill_report_text(const json_t *report)
{
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    const char *witness = json_text(report, "witness");
    fprintf(out, "Drill of %s and %s at %s\nBroker %s, timing %s, witness %s\n\n", json_text(report, "node"),
            json_text(report, "peer"), json_text(report, "started"), json_text(report, "broker"),
            json_text(report, "timing"), witness[0] != '\0' ? witness : "none");
    fprintf(out, "%-18s %10s %13s %6s  %s\n", "STEP", "OUTAGE", "ACKNOWLEDGED", "LOST", "RESULT");
    FOR_EACH_ITEM (json_object_get(report, "steps"), index, step)
        fprintf(out, "%-18s %7" PRId64 " ms %13s %6s  %s\n", json_text(step, "name"),
                json_int(step, "outage_ms"), count_of(step, "acknowledged").s, count_of(step, "lost").s,
                json_flag(step, "passed") ? "passed" : "FAILED");
    fputc('\n', out);
    if (json_array_size(json_object_get(report, "steps")) > 0 && !json_flag(report, "counts_messages"))
        fputs("This broker was only probed, so no message was written or counted.\n", out);
    else if (json_is_integer(json_object_get(report, "lost")))
        fprintf(out, "Acknowledged messages lost: %" PRId64 "\n", json_int(report, "lost"));
    if (json_text(report, "problem")[0] != '\0')
        fprintf(out, "Problem: %s\n", json_text(report, "problem"));
    if (!json_flag(report, "cleaned_up"))
        fputs("The scratch queue manager is left; 'mqha drill --clean' removes it.\n", out);
    fprintf(out, "The drill %s.\n", json_flag(report, "passed") ? "passed" : "FAILED");
    fclose(out);
    return text;
}
