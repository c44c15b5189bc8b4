#include "addons/web/routes.h"

#include <string.h>

#include "addons/web/metrics.h"
#include "base/clock.h"
#include "base/file_stamp.h"
#include "base/paths.h"
#include "ops/qm/history.h"
#include "ops/status/survey.h"

#define HEALTH "/health/"

static void refresh(struct routes *routes)
{
    if (clock_now() < routes->fresh_until)
        return;
    health_free(&routes->health);
    routes->health = survey_take();
    routes->fresh_until = clock_now() + ROUTES_FRESH_MS;
    for (int kind = 0; kind < DOCUMENT_KINDS; kind++) {
        json_decref(routes->documents[kind]);
        routes->documents[kind] = NULL;
    }
}

static json_t *dumped(const json_t *value)
{
    AUTO_FREE char *text = must(json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(6)));
    return must(json_sprintf("%s\n", text));
}

#define TAKEOVERS_SHOWN 20 /* for each queue manager */

static void update_takeovers(struct routes *routes)
{
    uint64_t stamp = 1 + file_stamp_all(QM_DIR "/*.history");
    if (stamp == routes->takeovers_stamp)
        return;
    routes->takeovers_stamp = stamp;
    json_decref(routes->takeovers);
    routes->takeovers = must(json_array());
    FOR_EACH_DEFINITION (qm) {
        json_auto_t *all = history_load(qm, NULL);
        FOR_EACH_ITEM (all, index, takeover) {
            if (index + TAKEOVERS_SHOWN < json_array_size(all))
                continue;
            json_t *line = must(json_pack("{ss ss}", "time", json_text(takeover, "time"), "qm", qm->name));
            json_put_text(line, "text", history_sentence(takeover).s);
            json_array_append_new(routes->takeovers, line);
        }
    }
}

/* A journal's numbers begin at 1, so its last one is its count. */
static bool has_older(const struct recent *recent)
{
    json_int_t given = 0;
    FOR_EACH_MEMBER (recent->counts, name, count)
        given += json_integer_value(count);
    return given > (json_int_t)json_array_size(recent->notices);
}

static json_t *make_document(struct routes *routes, enum document kind)
{
    if (kind == DOCUMENT_STATUS) {
        json_auto_t *status = survey_to_json(&routes->health, clock_wall());
        return dumped(status);
    }
    recent_update(&routes->recent, JOURNAL_DIR, JOURNALS_DIR);
    if (kind == DOCUMENT_METRICS)
        return metrics_text(&routes->health, routes->recent.counts, METRICS_DIR);
    update_takeovers(routes);
    json_auto_t *notices = must(json_pack("{si sn sO sb sO}", "format", FORMAT_VERSION, "problem", "notices",
                                          routes->recent.notices, "older", has_older(&routes->recent),
                                          "takeovers", routes->takeovers));
    if (routes->recent.problem.text[0] != '\0')
        json_put_text(notices, "problem", routes->recent.problem.text);
    return dumped(notices);
}

static struct http_reply document(struct routes *routes, enum document kind)
{
    refresh(routes);
    if (routes->documents[kind] == NULL)
        routes->documents[kind] = make_document(routes, kind);
    return (struct http_reply){
        200, kind == DOCUMENT_METRICS ? "text/plain; version=0.0.4; charset=utf-8" : "application/json",
        json_incref(routes->documents[kind])};
}

static struct http_reply health(struct routes *routes, const char *name)
{
    refresh(routes);
    const struct qm_health *qm = health_find(&routes->health, name);
    if (qm == NULL)
        return http_say(404, text_of("There is no queue manager '%s' here.", text_printable(name).s).s);
    if (health_serves_here(qm))
        return http_say(200, text_of("%s serves here.", name).s);
    char text[4 * sizeof(struct text)];
    TEXT_FORMAT(text, "%s does not serve here: %s. Clients served: %s.", name, qm->why_not_serving.s,
                health_served(&qm->clients).s);
    return http_say(503, text);
}

struct http_reply routes_answer(void *context, const char *path, const char *qm)
{
    static const char *const paths[DOCUMENT_KINDS] = {"/status.json", "/notices.json", "/metrics"};
    struct http_reply reply;
    int kind = text_index(path, paths, COUNT(paths));
    if (kind >= 0)
        return document(context, (enum document)kind);
    if (text_starts(path, HEALTH))
        return health(context, path + strlen(HEALTH));
    if (text_is(path, "/health") && qm != NULL)
        return health(context, qm);
    if (assets_find(path, &reply))
        return reply;
    return http_say(404, "The paths are /, /metrics, /health/QM, /status.json and /notices.json.");
}
