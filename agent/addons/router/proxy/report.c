/* What the router tells: notices, its status and its metrics. */
#include "addons/router/proxy/router.h"
#include "addons/web/metric.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "state/journal/syslog.h"

static const char *const REFUSAL_NAMES[REFUSALS] = {"protocol", "limit", "rules", "unreachable", "broker"};

/* A queue manager may have several channels, and each is a subject of its own. */
static struct notice notice_of(enum notice_kind kind, const char *qm, const char *detail)
{
    struct notice notice = notice_make(kind, (struct notice_fields){.qm = qm, .detail = detail});
    if (text_is(notice.subject, "channel"))
        TEXT_APPEND(notice.subject, ":%s", detail);
    return notice;
}

static const json_t *last_on(const struct router *router, const struct notice *notice)
{
    return json_object_get(journal_latest(router->journal), notice->subject);
}

static void flush_journal(struct router *router)
{
    struct error why;
    bool failing = !journal_flush(router->journal, &why);
    if (failing && !router->journal_failing)
        log_error("%s", why.text);
    router->journal_failing = failing;
}

void report_notice(struct router *router, enum notice_kind kind, const char *qm, const char *detail)
{
    struct notice notice = notice_of(kind, qm, detail);
    if (!router->journal_failing && text_is(json_text(last_on(router, &notice), "text"), notice.text))
        return;
    notice_log(router->journal, &notice, clock_wall());
    flush_journal(router);
}

/* A recovery is reported only after another notice on its subject. */
static void report_recovery(struct router *router, enum notice_kind kind, const char *qm, const char *detail)
{
    struct notice notice = notice_of(kind, qm, detail);
    if (last_on(router, &notice) != NULL)
        report_notice(router, kind, qm, detail);
}

void report_start(struct router *router)
{
    struct text rules = text_of("%s, %s", router->name, router->digest.s);
    struct notice taken = notice_of(NOTICE_RULES_TAKEN, NULL, rules.s);
    if (catalogue_find(json_text(last_on(router, &taken), "id")) == NOTICE_RULES_REFUSED)
        report_notice(router, NOTICE_RULES_TAKEN, NULL, rules.s);
    report_notice(router, NOTICE_ROUTER_STARTED, NULL, router->name);
}

void report_channel(const struct channel *channel, enum notice_kind kind)
{
    (kind == NOTICE_CHANNEL_UP ? report_recovery : report_notice)(
        channel->router, kind, channel->qmgr, text_of("%s/%s", channel->router->name, channel->name).s);
}

static const char *state_of(const struct router *router, int qmgr)
{
    return router->rules->qmgrs[qmgr].drained                                     ? "drained"
           : router->rules->qmgrs[qmgr].suspended || router->load.suspended[qmgr] ? "suspended"
                                                                                  : "in service";
}

void report_qmgr_states(struct router *router)
{
    for (int i = 0; i < router->rules->qmgr_count; i++) {
        const char *standing = state_of(router, i), *name = router->rules->qmgrs[i].name;
        if (text_is(standing, "in service"))
            report_recovery(router, NOTICE_QMGR_IN_SERVICE, name, router->name);
        else
            report_notice(router, text_is(standing, "drained") ? NOTICE_QMGR_DRAINED : NOTICE_QMGR_SUSPENDED,
                          name, router->name);
    }
}

static json_t *describe_channel(const struct router *router, const struct channel *channel)
{
    const struct routing_channel *rule =
        channel->index >= 0 ? &router->rules->channels[channel->index] : NULL;
    return must(json_pack("{ss ss ss ss ss? ss si si sI}", "name", channel->name, "qmgr", channel->qmgr,
                          "address", place_text(&channel->address).s, "state",
                          channel_state_name(rule != NULL ? channel->state : CHANNEL_STOPPING), "problem",
                          channel->state == CHANNEL_RETRYING ? channel->problem.s : NULL, "standing",
                          rule != NULL ? state_of(router, rule->qmgr) : "removed", "weight",
                          rule != NULL ? rule->weight : 0, "connections", channel->connections, "routed",
                          (json_int_t)channel->routed));
}

static json_t *describe(const struct router *router)
{
    json_t *channels = must(json_array()), *refusals = must(json_object());
    int clients = router->producer_count;
    for (const struct channel *each = router->all_channels; each != NULL; each = each->next) {
        json_array_append_new(channels, describe_channel(router, each));
        clients += router->rules->mode == MODE_CONNECTIONS ? each->connections : 0;
    }
    for (int i = 0; i < REFUSALS; i++)
        json_put_int(refusals, REFUSAL_NAMES[i], (int64_t)router->refusals[i]);
    json_t *status = must(json_pack("{ss ss ss ss si sI sI so so}", "name", router->name, "mode",
                                    router->rules->mode == MODE_MESSAGES ? "messages" : "connections",
                                    "listen", place_text(&router->rules->listen).s, "rules", router->digest.s,
                                    "clients", clients, "buffered_bytes", (json_int_t)buffers_held(), "at",
                                    (json_int_t)router->loop.now, "channels", channels, "errors", refusals));
    if (router->refused.text[0] != '\0')
        json_put_text(status, "rules_refused", router->refused.text);
    if (router->kernel_problem.text[0] != '\0')
        json_put_text(status, "problem", router->kernel_problem.text);
    return status;
}

static void add_channel_metrics(json_t *all, const char *router, const json_t *channel)
{
    const char *const *labels = LABELS(router, json_text(channel, "name"), json_text(channel, "qmgr"));
    metric_add(all, METRIC_ROUTER_CHANNEL_UP, labels, text_is(json_text(channel, "state"), "running"));
    metric_add(all, METRIC_ROUTER_CHANNEL_IN_SERVICE, labels,
               text_is(json_text(channel, "standing"), "in service"));
    metric_add(all, METRIC_ROUTER_CHANNEL_WEIGHT, labels, (double)json_int(channel, "weight"));
    metric_add(all, METRIC_ROUTER_CHANNEL_CONNECTIONS, labels, (double)json_int(channel, "connections"));
    metric_add(all, METRIC_ROUTER_ROUTED_TOTAL, labels, (double)json_int(channel, "routed"));
}

static json_t *metrics_of(const json_t *status)
{
    json_auto_t *all = must(json_object());
    const char *name = json_text(status, "name");
    const char *const *labels = LABELS(name);
    int64_t now_s = clock_wall() / 1000;
    metric_add(all, METRIC_ROUTER_CLIENTS, labels, (double)json_int(status, "clients"));
    metric_add(all, METRIC_ROUTER_BUFFERED_BYTES, labels, (double)json_int(status, "buffered_bytes"));
    metric_add(all, METRIC_ROUTER_RULES_REFUSED, labels, json_object_get(status, "rules_refused") != NULL);
    metric_add(all, METRIC_ROUTER_REPORTED_TIMESTAMP_SECONDS, labels, (double)now_s);
    FOR_EACH_ITEM (json_object_get(status, "channels"), index, channel)
        if (!text_is(json_text(channel, "standing"), "removed"))
            add_channel_metrics(all, name, channel);
    for (int i = 0; i < REFUSALS; i++)
        metric_add(all, METRIC_ROUTER_ERRORS_TOTAL, LABELS(name, REFUSAL_NAMES[i]),
                   (double)json_int(json_object_get(status, "errors"), REFUSAL_NAMES[i]));
    return exposition_text(all);
}

void report_write(struct router *router)
{
    json_auto_t *status = describe(router);
    json_auto_t *metrics = metrics_of(status);
    file_write(router->metrics_path.s, json_string_value(metrics), 0644, NULL);
    json_write_file(router->status_path.s, status, 0644, NULL);
    flush_journal(router);
    router->changed = false;
    router->reported_at = router->loop.now;
}
