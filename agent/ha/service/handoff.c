#include "ha/service/handoff.h"

#include "base/file.h"
#include "base/log.h"
#include "state/paths.h"

static struct text promise_path(const struct qm *qm)
{
    return place_runtime(qm, "promise");
}

static struct text standby_path(const struct qm *qm)
{
    return place_runtime(qm, "standby-setup");
}

static json_t *promise_of(const struct plan *plan, bool on_trial)
{
    json_t *warnings = must(json_array());
    for (int i = 0; i < plan->durability.warning_count; i++)
        json_array_append_new(warnings, json_string(plan->durability.warnings[i].s));
    return must(json_pack("{so sI sb sb sb}", "warnings", warnings, "loss_window_seconds",
                          (json_int_t)plan->durability.window_s, "tls", plan->tls, "warm_standby",
                          plan->gated, "on_trial", on_trial));
}

void briefing_give(const struct plan *plan, json_t *setup, bool on_trial)
{
    const struct qm *qm = plan->qm;
    json_auto_t *briefing = must(json_pack("{so}", "promise", promise_of(plan, on_trial)));
    if (plan->gated) {
        json_t *standby = must(json_pack("{sO}", "setup", setup));
        json_put_text(standby, "password", plan->launch.values.of[VAR_PASSWORD].s);
        json_object_set_new(briefing, "standby", standby);
    }
    struct error err;
    if (!briefing_take(qm, briefing, &err) ||
        (qm->replicated && !json_write_file(place_runtime(qm, BRIEFING_SUFFIX).s, briefing, 0600, &err)))
        log_error("%s: %s", qm->name, err.text);
}

bool briefing_withdraw(const struct qm *qm, struct error *err)
{
    return file_remove(place_runtime(qm, BRIEFING_SUFFIX).s, err);
}

static bool store(const char *path, json_t *object, mode_t mode, struct error *err)
{
    return json_is_object(object) ? json_write_file(path, object, mode, err) : file_remove(path, err);
}

bool briefing_take(const struct qm *qm, json_t *briefing, struct error *err)
{
    return store(promise_path(qm).s, json_object_get(briefing, "promise"), 0644, err) &&
           store(standby_path(qm).s, json_object_get(briefing, "standby"), 0600, err);
}

json_t *briefing_promise(const struct qm *qm)
{
    return json_read_file(promise_path(qm).s, NULL);
}

bool briefing_note_tls(const struct plan *plan, struct error *err)
{
    json_auto_t *promise = briefing_promise(plan->qm);
    json_put_flag(promise, "tls", plan->tls);
    return store(promise_path(plan->qm).s, promise, 0644, err);
}

json_t *briefing_for_standby(const struct qm *qm)
{
    return json_read_file(standby_path(qm).s, NULL);
}

bool briefing_cancel_standby(const struct qm *qm, struct error *err)
{
    return file_remove(standby_path(qm).s, err);
}

bool briefing_forget(const struct qm *qm, struct error *err)
{
    return briefing_withdraw(qm, err) && briefing_take(qm, NULL, err);
}
