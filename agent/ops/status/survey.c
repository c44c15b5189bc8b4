#include "ops/status/survey.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "state/control/client.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/marks.h"

/* The kernel lists the listening sockets first, so a broker's many clients are not read. */
static bool listed_as_listening(const char *table, int port)
{
    FILE *in = fopen(table, "re");
    if (in == NULL)
        return false;
    bool found = false;
    char line[256], local[64], state[4];
    for (int row = 0; !found && fgets(line, sizeof line, in) != NULL; row++) {
        if (row > 0 && (sscanf(line, "%*s %63s %*s %3s", local, state) != 2 || !text_is(state, "0A")))
            break;
        found = row > 0 && text_ends(local, text_of(":%04X", (unsigned)port).s);
    }
    fclose(in);
    return found;
}

const char *survey_broker_problem(enum service_state state)
{
    static const char *const problems[] = {[SERVICE_STARTING] = "its broker is starting",
                                           [SERVICE_RESTARTING] = "its broker is restarting",
                                           [SERVICE_ISOLATED] = "it runs outside HA control",
                                           [SERVICE_STOPPING] = "its broker is ending",
                                           [SERVICE_STOPPED] = "its broker does not run here"};
    return problems[state];
}

static struct broker_health look_at_broker(const struct qm *qm)
{
    enum service_state state = service_state(qm, NULL);
    /* A stand-alone broker is on record as serving from its first moment. */
    if (!qm->replicated && state == SERVICE_SERVING && !listed_as_listening("/proc/net/tcp", qm->port) &&
        !listed_as_listening("/proc/net/tcp6", qm->port))
        state = SERVICE_STARTING;
    return (struct broker_health){survey_broker_problem(state), mark_get(qm, MARK_MUTED) != 0};
}

struct health survey_take(void)
{
    struct pair_report *report = daemon_status_promptly();
    struct definitions all;
    struct broker_health brokers[COUNT(all.qms)];
    definitions_load(&all);
    for (int i = 0; i < all.count; i++)
        brokers[i] = look_at_broker(&all.qms[i]);
    return health_judge(report, report != NULL || group_exists(), all.qms, brokers, all.count);
}

struct text survey_host(void)
{
    struct text host = {""};
    gethostname(host.s, sizeof host.s - 1);
    return host;
}

static json_t *rated(json_t *object, const struct rating *rating)
{
    json_put_text(object, "level", report_level_name(rating->level));
    json_put_text(object, "summary", rating->summary.s);
    return object;
}

static json_t *qm_to_json(const struct qm_health *qm)
{
    json_t *notes = must(json_array());
    for (const struct note *note = qm->notes; note < qm->notes + qm->note_count; note++) {
        json_t *line =
            must(json_pack("{ss ss}", "level", report_level_name(note->level), "label", note->label));
        json_put_text(line, "text", note->text.s);
        json_array_append_new(notes, line);
    }
    json_t *entry = must(json_pack("{ss sb ss si so}", "name", qm->def.name, "replicated", qm->def.replicated,
                                   "broker", qm->def.profile, "port", qm->def.port, "notes", notes));
    if (qm->report != NULL) {
        json_object_update_new(entry, report_qm_to_json(qm->report));
        json_put_text(json_object_get(entry, "local"), "summary", qm->copies[SELF]);
        json_put_text(json_object_get(entry, "remote"), "summary", qm->copies[PEER]);
    }
    json_put_flag(entry, "serving", qm->why_not_serving == NULL);
    json_object_set_new(entry, "why_not_serving", json_pack("s?", qm->why_not_serving));
    return rated(entry, &qm->rating);
}

json_t *survey_to_json(const struct health *health, int64_t wall)
{
    json_t *json = must(json_pack("{si ss sb sb}", "format", FORMAT_VERSION, "version", MQHA_VERSION,
                                  "paired", health->paired, "up", health->report != NULL));
    if (health->report != NULL)
        json_object_update_new(json, report_to_json(health->report));
    json_t *qms = must(json_object());
    for (int i = 0; i < health->qm_count; i++)
        json_object_set_new(qms, health->qms[i].def.name, qm_to_json(&health->qms[i]));
    json_object_set_new(json, "qms", qms);
    json_put_text(json, "host", survey_host().s);
    json_put_text(json, "time", clock_iso(wall).s);
    return rated(json, &health->rating);
}
