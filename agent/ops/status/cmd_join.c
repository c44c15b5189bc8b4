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
#define DRBD_PATIENCE_MS 1000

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
};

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

static void measure_synchronization(const struct qm *qm, const struct qm_report *report, const char *states,
                                    json_t *entry)
{
    struct replica replica = {0};
    if (report == NULL || report->in_sync || states == NULL ||
        !drbd_state_among(states, drbd_of(qm), &replica, NULL) || replica.size_kb == 0)
        return;
    json_put_int(entry, "out_of_sync_bytes", replica.out_of_sync_kb * 1024);
    if (!replica_synchronizing(&replica))
        return;
    json_object_set_new(entry, "sync_percent",
                        json_real(100 - 100 * (double)replica.out_of_sync_kb / (double)replica.size_kb));
    if (report->sync_seconds_left >= 0)
        json_put_int(entry, "sync_seconds_left", report->sync_seconds_left);
}

/* While a disk hangs, so may every question to DRBD. */
static bool drbd_worth_asking(const struct pair_report *report)
{
    bool apart = false;
    for (int i = 0; report != NULL && i < report->qm_count; i++) {
        if (report->qms[i].on[SELF].disk_stalled)
            return false;
        apart = apart || !report->qms[i].in_sync;
    }
    return apart;
}

/* All queue managers share one pause between the two samples, and DRBD is asked once, within it. */
static void measure_all(const struct definitions *all, const struct pair_report *report, json_t *entries)
{
    struct sample samples[COUNT(all->qms)];
    bool running = false;
    for (int i = 0; i < all->count; i++) {
        struct sample *each = &samples[i];
        each->running = service_state(&all->qms[i], &each->process) != SERVICE_STOPPED &&
                        process_usage(each->process, &each->usage);
        running = running || each->running;
    }
    int64_t again = clock_now() + (running ? CPU_SAMPLE_MS : 0);
    AUTO_FREE char *states = drbd_worth_asking(report) ? drbd_all_states(DRBD_PATIENCE_MS, NULL) : NULL;
    clock_sleep(clock_left(again));
    for (int i = 0; i < all->count; i++) {
        const struct qm *qm = &all->qms[i];
        measure_broker(qm, &samples[i], json_array_get(entries, (size_t)i));
        measure_synchronization(qm, report_find(report, qm->name), states,
                                json_array_get(entries, (size_t)i));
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
    json_object_del(entry, "sync_percent"); /* these three are measured afresh, where they apply */
    json_object_del(entry, "out_of_sync_bytes");
    json_object_del(entry, "sync_seconds_left");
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
