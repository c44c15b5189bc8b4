#include "base/clock.h"
#include "ha/dr/rules.h"
#include "ha/service/handoff.h"
#include "ha/service/pid_files.h"
#include "ha/service/version_guard.h"
#include "ha/service/warm_standby.h"
#include "ops/dns/status.h"
#include "ops/status/cmd_status.h"
#include "ops/status/survey.h"
#include "state/control/client.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/broker/profile.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

#define CPU_SAMPLE_MS 50
#define RATE_SAMPLE_MS 500

static const char *run_state(const struct qm *qm, const struct qm_report *report)
{
    static const char *const local[] = {"Starting", "Starting", "Running", "Running outside HA control",
                                        "Ending"};
    enum service_state state = service_state(qm, NULL);
    if (state != SERVICE_STOPPED)
        return local[state];
    if (qm->phase != PHASE_READY || (report != NULL && report->phase != PHASE_READY))
        return "Being changed";
    if (report == NULL)
        return standalone_enabled(qm) ? "Ended unexpectedly" : "Ended normally";
    if (report->on[PEER].running && !report->on[PEER].parked)
        return "Running elsewhere";
    if (report->ended)
        return "Ended normally";
    if (report->on[SELF].parked || report->on[PEER].parked)
        return "Ended unexpectedly";
    /* With the heartbeats gone, replication still shows where it runs. */
    if (health_primary(report, PEER) && !report->on[PEER].replica_active)
        return "Running elsewhere";
    return report->on[SELF].blocked_by_failures ? "Ended unexpectedly" : "Not running";
}

/* The first of the two samples that a rate needs. */
struct sample {
    bool running;
    struct process process;
    struct process_usage usage;
    struct replica replica; /* without a size if there is nothing to measure */
    int64_t replica_at;
};

/* While a disk hangs, so may every question to DRBD. None is asked once *drbd_answers is false. */
static struct sample take_sample(const struct qm *qm, const json_t *entry, bool *drbd_answers)
{
    struct sample sample = {.replica_at = clock_now()};
    sample.running =
        service_state(qm, &sample.process) != SERVICE_STOPPED && process_usage(sample.process, &sample.usage);
    if (*drbd_answers && qm->replicated && !json_flag(entry, "in_sync"))
        *drbd_answers = drbd_state(drbd_of(qm), &sample.replica, NULL);
    if (!*drbd_answers)
        sample.replica.size_kb = 0;
    return sample;
}

static void measure_broker(const struct qm *qm, const struct sample *before, json_t *entry)
{
    struct process_usage now;
    struct usage usage;
    if (before->running && process_usage(before->process, &now) && now.at > before->usage.at) {
        double share = (now.cpu_ms - before->usage.cpu_ms) / (double)(now.at - before->usage.at);
        json_object_set_new(entry, "cpu_percent", json_real(100 * share));
        json_put_int(entry, "memory_bytes", (int64_t)now.memory);
    }
    if (filesystem_usage(path_mount(qm).s, &usage))
        json_object_set_new(entry, "file_system",
                            json_pack("{sI sI si}", "total_bytes", (json_int_t)usage.total, "used_bytes",
                                      (json_int_t)usage.used, "percent", usage.percent));
}

static void measure_synchronization(const struct qm *qm, const struct sample *sample, json_t *entry)
{
    const struct replica *before = &sample->replica;
    struct replica after;
    if (before->size_kb == 0)
        return;
    json_put_int(entry, "out_of_sync_bytes", before->out_of_sync_kb * 1024);
    if (!replica_synchronizing(before) || !drbd_state(drbd_of(qm), &after, NULL))
        return;
    json_put_int(entry, "out_of_sync_bytes", after.out_of_sync_kb * 1024);
    json_object_set_new(entry, "sync_percent",
                        json_real(100 - 100 * (double)after.out_of_sync_kb / (double)before->size_kb));
    int64_t done_kb = before->out_of_sync_kb - after.out_of_sync_kb;
    if (done_kb > 0)
        json_put_int(entry, "sync_seconds_left",
                     (after.out_of_sync_kb * (clock_now() - sample->replica_at) / done_kb + 999) / 1000);
}

/* All queue managers share one pause between the two samples. */
static void measure_all(const struct definitions *all, const struct pair_report *report, json_t *entries)
{
    bool drbd_answers = true;
    for (int i = 0; report != NULL && i < report->qm_count; i++)
        drbd_answers = drbd_answers && !report->qms[i].on[SELF].disk_stalled;
    struct sample samples[COUNT(all->qms)];
    bool running = false;
    bool synchronizing = false;
    for (int i = 0; i < all->count; i++) {
        samples[i] = take_sample(&all->qms[i], json_array_get(entries, (size_t)i), &drbd_answers);
        running = running || samples[i].running;
        synchronizing = synchronizing || replica_synchronizing(&samples[i].replica);
    }
    clock_sleep(synchronizing ? RATE_SAMPLE_MS : running ? CPU_SAMPLE_MS : 0);
    for (int i = 0; i < all->count; i++) {
        measure_broker(&all->qms[i], &samples[i], json_array_get(entries, (size_t)i));
        measure_synchronization(&all->qms[i], &samples[i], json_array_get(entries, (size_t)i));
    }
}

static json_t *entry_of(const struct qm_health *judged)
{
    const struct qm *qm = &judged->def;
    const struct qm_report *report = judged->report;
    struct text pool = definition_pool(qm);
    json_t *entry = must(json_pack("{ss ss sb ss si sI ss sb}", "name", qm->name, "state",
                                   run_state(qm, report), "replicated", qm->replicated, "broker", qm->profile,
                                   "port", qm->port, "size_mb", (json_int_t)qm->size_mb, "volume_group",
                                   pool.s, "trial_storage", text_is(pool.s, TRIAL_POOL)));
    if (report != NULL)
        json_object_update_new(entry, report_qm_to_json(report));
    json_object_set_new(entry, "clients", report_clients_to_json(&judged->clients));
    if (judged->dr.configured)
        json_object_set_new(entry, "dr", dr_report_to_json(&judged->dr, clock_wall()));
    json_object_del(entry, "sync_percent"); /* these two are measured afresh, where they apply */
    json_object_del(entry, "out_of_sync_bytes");
    struct profile profile;
    json_auto_t *promise = handoff_promise(qm);
    json_t *warnings = json_object_get(promise, "warnings");
    if (profile_load(qm->profile, &profile, NULL))
        json_put_flag(entry, "syncs", profile.syncs && json_array_size(warnings) == 0);
    if (promise != NULL) {
        json_object_set(entry, "warnings", warnings);
        json_put_int(entry, "loss_window_seconds", json_int(promise, "loss_window_seconds"));
        json_put_flag(entry, "no_dial_out", json_flag(promise, "no_dial_out"));
        json_put_flag(entry, "tls", json_flag(promise, "tls"));
    }
    struct text older = version_guard_warning(qm);
    json_object_set_new(entry, "older_broker", json_pack("s?", older.s[0] != '\0' ? older.s : NULL));
    json_t *name = dns_status_load(qm);
    if (name != NULL)
        json_object_set_new(entry, "dns", name);
    if (json_flag(promise, "warm_standby"))
        json_put_flag(entry, "warm_standby_here", warm_standby_waiting(qm));
    return entry;
}

json_t *join_status(const char *only, bool measure, struct health *health, struct error *err)
{
    struct definitions all = {.count = 1};
    if (only == NULL)
        definitions_load(&all);
    else if (!definition_find(only, &all.qms[0], err))
        return NULL;
    struct pair_report *report = NULL;
    for (int i = 0; i < all.count; i++)
        if (all.qms[i].replicated && report == NULL && (report = daemon_status(err)) == NULL)
            return NULL;
    *health = survey_judge(report, &all);
    json_t *entries = must(json_array());
    for (int i = 0; i < all.count; i++)
        json_array_append_new(entries, entry_of(&health->qms[i]));
    if (measure)
        measure_all(&all, report, entries);
    return entries;
}
