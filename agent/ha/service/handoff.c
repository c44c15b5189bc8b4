#include "ha/service/handoff.h"

#include <sys/statvfs.h>

#include "base/file.h"
#include "base/file_stamp.h"
#include "base/log.h"
#include "ha/service/pid_files.h"
#include "ha/service/volume_layout.h"
#include "state/paths.h"
#include "system/broker/store.h"
#include "system/storage/filesystem.h"

static struct text promise_path(const struct qm *qm)
{
    return path_runtime(qm, "promise");
}

static struct text standby_path(const struct qm *qm)
{
    return path_runtime(qm, "standby-setup");
}

static json_t *promise_of(const struct plan *plan, bool on_trial)
{
    json_t *warnings = must(json_array());
    for (int i = 0; i < plan->durability.warning_count; i++)
        json_array_append_new(warnings, json_string(plan->durability.warnings[i].s));
    return must(json_pack("{so sI sb sb sb sb sI}", "warnings", warnings, "loss_window_seconds",
                          (json_int_t)plan->durability.window_s, "tls", plan->tls, "warm_standby",
                          plan->gated, "on_trial", on_trial, "no_dial_out", plan->launch.no_dial_out,
                          "min_free", (json_int_t)plan->durability.min_free));
}

static void publish(const struct qm *qm, json_t *handoff)
{
    struct error err;
    if (!handoff_take(qm, handoff, &err) ||
        (qm->replicated && !json_write_file(path_runtime(qm, HANDOFF_SUFFIX).s, handoff, 0600, &err)))
        log_error("%s: %s", qm->name, err.text);
}

void handoff_give(const struct plan *plan, json_t *setup, bool on_trial)
{
    const struct qm *qm = plan->qm;
    json_auto_t *handoff = must(json_pack("{so}", "promise", promise_of(plan, on_trial)));
    if (plan->gated) {
        json_t *standby = must(json_pack("{sO}", "setup", setup));
        json_put_text(standby, "password", plan->launch.values.of[VAR_PASSWORD].s);
        json_object_set_new(handoff, "standby", standby);
    }
    publish(qm, handoff);
}

bool handoff_withdraw(const struct qm *qm, struct error *err)
{
    return file_remove(path_runtime(qm, HANDOFF_SUFFIX).s, err);
}

static bool store(const char *path, json_t *object, mode_t mode, struct error *err)
{
    return json_is_object(object) ? json_write_file(path, object, mode, err) : file_remove(path, err);
}

bool handoff_take(const struct qm *qm, json_t *handoff, struct error *err)
{
    return store(promise_path(qm).s, json_object_get(handoff, "promise"), 0644, err) &&
           store(standby_path(qm).s, json_object_get(handoff, "standby"), 0600, err);
}

json_t *handoff_promise(const struct qm *qm)
{
    return json_read_file(promise_path(qm).s, NULL);
}

/* The check asks many times a second, so each promise is read once. */
static int64_t min_free(const struct qm *qm)
{
    static struct known {
        uint64_t stamp;
        int64_t bytes;
    } all[256];
    struct known *known = &all[(size_t)qm->port % COUNT(all)];
    struct profile profile;
    uint64_t stamp = file_stamp(promise_path(qm).s);
    /* Since this node booted, no broker may have started. */
    if (stamp == 0)
        return profile_load(qm->profile, &profile, NULL) ? profile.min_free : 0;
    if (stamp != known->stamp) {
        json_auto_t *promise = handoff_promise(qm);
        *known = (struct known){promise != NULL ? stamp : 0, json_int(promise, "min_free")};
    }
    return known->bytes;
}

static bool lacks_room_to_start(const struct qm *qm)
{
    struct profile profile;
    struct error why;
    return file_missing(pid_file_path(qm, SERVICE_SERVING).s) && service_state(qm, NULL) == SERVICE_STOPPED &&
           profile_load(qm->profile, &profile, NULL) &&
           !store_check_room(&profile, volume_layout_data(qm).s, &why) && why.kind == FAULT_REFUSED;
}

bool handoff_lacks_room(const struct qm *qm)
{
    struct statvfs info;
    int64_t needed = min_free(qm);
    return filesystem_full(path_mount(qm).s) ||
           (needed > 0 && statvfs(path_mount(qm).s, &info) == 0 &&
            info.f_bavail * info.f_frsize < (uint64_t)needed) ||
           lacks_room_to_start(qm);
}

void handoff_renew_password(const struct plan *plan)
{
    const struct qm *qm = plan->qm;
    json_auto_t *handoff = json_read_file(path_runtime(qm, HANDOFF_SUFFIX).s, NULL);
    json_t *standby = json_object_get(handoff, "standby");
    if (standby == NULL)
        return;
    json_put_text(standby, "password", plan->launch.values.of[VAR_PASSWORD].s);
    publish(qm, handoff);
}

bool handoff_note_tls(const struct plan *plan, struct error *err)
{
    json_auto_t *promise = handoff_promise(plan->qm);
    json_put_flag(promise, "tls", plan->tls);
    return store(promise_path(plan->qm).s, promise, 0644, err);
}

json_t *handoff_for_standby(const struct qm *qm)
{
    return json_read_file(standby_path(qm).s, NULL);
}

bool handoff_cancel_standby(const struct qm *qm, struct error *err)
{
    return file_remove(standby_path(qm).s, err);
}

bool handoff_forget(const struct qm *qm, struct error *err)
{
    return handoff_withdraw(qm, err) && handoff_take(qm, NULL, err);
}
