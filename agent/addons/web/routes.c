#include "addons/web/routes.h"

#include <string.h>

#include "addons/web/metrics.h"
#include "base/clock.h"
#include "base/paths.h"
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

static json_t *make_document(struct routes *routes, enum document kind)
{
    if (kind == DOCUMENT_STATUS) {
        json_auto_t *status = survey_to_json(&routes->health, clock_wall());
        return dumped(status);
    }
    recent_update(&routes->recent, JOURNAL_DIR, JOURNALS_DIR);
    if (kind == DOCUMENT_METRICS)
        return metrics_text(&routes->health, routes->recent.counts, METRICS_DIR);
    json_auto_t *notices =
        must(json_pack("{si sn sO}", "format", FORMAT_VERSION, "problem", "notices", routes->recent.notices));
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
    if (qm->why_not_serving == NULL)
        return http_say(200, text_of("%s serves here.", name).s);
    return http_say(503, text_of("%s does not serve here: %s.", name, qm->why_not_serving).s);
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
