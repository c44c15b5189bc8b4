#include "ha/service/restart.h"

#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "ha/dr/files.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/patience.h"
#include "ha/service/pid_files.h"
#include "ha/service/reach.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/broker/deadman.h"
#include "system/broker/supervisor.h"
#include "system/pacemaker/tools.h"
#include "system/storage/filesystem.h"

/* A broker starts ahead of other work, but a slow one must not starve those that serve. */
#define RAISED_PRIORITY_MS 2000
#define STANDBY_NICE 10

/* Each supervisor is forked from the one before and inherits its stack, so Pacemaker starts afresh at last.
 */
#define RESTARTS_MAX 20

bool restart_await_ready(struct plan *plan, struct error *err)
{
    const struct qm *qm = plan->qm;
    int patience_s = plan->launch.profile.start_timeout_s;
    int64_t began = clock_now();
    struct patience patience = patience_of(qm, patience_s * 1000);
    bool raised = qm->replicated || tenancy() != NULL;
    for (struct process process = {0};;) {
        if (!process_alive(process)) {
            process = (struct process){0};
            service_state(qm, &process);
        }
        if (process.pid == 0)
            return FAIL(err, FAULT_FAILED,
                        "the broker of %s ended as it started; 'journalctl -t mqha-%s' has its output",
                        qm->name, qm->id);
        int64_t waited_ms = clock_now() - began;
        bool early = waited_ms < RAISED_PRIORITY_MS;
        bool ready = plan_answers(plan, early);
        if (raised && (ready || !early))
            process_calm(process);
        if (ready)
            return true;
        /* Each look takes time from the broker, and from any others that start. */
        if (!patience_retry(&patience, (int)MIN(5 + waited_ms / 32, 50)))
            return FAIL(err, FAULT_TIMEOUT, "the broker of %s was not ready within %d s", qm->name,
                        patience_s);
    }
}

bool restart_allowed(const struct qm *qm)
{
    /* This comes first, because it may wait. */
    struct error err;
    if (!dr_may_serve(qm, &err)) {
        log_error("%s", err.text);
        return false;
    }
    return lock_probe(qm, LOCK_RELEASE, NULL) == LOCK_IS_FREE && mark_get(qm, MARK_THAWED) == 0 &&
           mark_get(qm, MARK_RESIGNED) == 0;
}

bool restart_park(const struct qm *qm)
{
    if (tenancy() != NULL || !mark_set(qm, MARK_PARKED, 1, NULL))
        return false;
    log_error("%s: the volume is full; the broker starts again once there is room", qm->name);
    return true;
}

static void become_broker(void *context)
{
    struct run *run = context;
    struct launch *launch = &run->plan.launch;
    struct error err = {.text = "the volume has been lost to the other appliance or site"};
    if (run->early) {
        setpriority(PRIO_PROCESS, 0, STANDBY_NICE);
        launch_exec_early(launch, &err);
    } else {
        spawn_raise_priority();
        /* This process is on record by now, so a let-go either finds and kills it, or is seen here. */
        bool allowed =
            tenancy() != NULL ? deadman_tie(tenancy()->deadman.s, &err) : restart_allowed(run->plan.qm);
        if (allowed && volume_layout_check(run->plan.qm, &err) &&
            volume_layout_password(run->plan.qm, &launch->values.of[VAR_PASSWORD], &err))
            launch_exec(launch, launch->values.of[VAR_DATA].s, &err);
    }
    fprintf(stderr, "%s\n", err.text);
}

static void broker_ended(void *context, struct process process, bool for_memory);

bool restart_start(struct run *run, const char *record, struct error *err)
{
    struct text tag = text_of("mqha-%s", run->plan.qm->id);
    const char *deadman = tenancy() != NULL ? tenancy()->deadman.s : NULL;
    /* A contender's unit is its broker's cgroup. */
    const char *cgroup = tenancy() != NULL ? NULL : run->plan.qm->id;
    return supervisor_start(
        &(struct supervision){tag.s, record, become_broker, broker_ended, run, deadman, cgroup}, err);
}

static void report_failure(const struct run *run)
{
    struct error err;
    if (tenancy() == NULL && !pacemaker_report_broker_failure(run->plan.qm, run->node, &err))
        log_error("cannot report the broker's end, so the next monitor will: %s", err.text);
}

/* Also true if the broker was stopped on purpose meanwhile. */
static bool conclude_restart(const struct qm *qm, bool ready)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SERVICE, NULL);
    if (!file_exists(pid_file_path(qm, SERVICE_RESTARTING).s))
        return true;
    ready = ready && process_alive(process_load(pid_file_path(qm, SERVICE_RESTARTING).s));
    /* A broker that is left as "starting" also fails the next monitor. */
    bool moved = pid_file_move(qm, SERVICE_RESTARTING, ready ? SERVICE_SERVING : SERVICE_STARTING, NULL);
    return file_remove(pid_file_of_applier(qm).s, NULL) && moved && ready;
}

/* Under the lock. The permit is used up, so without mqhad there is at most one restart. */
static bool begin_restart(struct run *run)
{
    const struct qm *qm = run->plan.qm;
    return run->restarts++ < RESTARTS_MAX && mark_get(qm, MARK_MAY_RESTART) != 0 &&
           mark_get(qm, MARK_MUTED) == 0 && mark_set(qm, MARK_MAY_RESTART, 0, NULL) &&
           restart_start(run, pid_file_path(qm, SERVICE_RESTARTING).s, NULL) &&
           file_remove(pid_file_path(qm, SERVICE_SERVING).s, NULL);
}

static bool finish_restart(struct run *run)
{
    struct error err;
    /* The password may have been rotated since the first start. */
    volume_layout_password(run->plan.qm, &run->plan.launch.values.of[VAR_PASSWORD], NULL);
    bool ready = restart_await_ready(&run->plan, &err);
    if (!ready)
        log_error("%s", err.text);
    if (!conclude_restart(run->plan.qm, ready))
        return false;
    version_guard_note_later(run->plan.qm, &run->plan.launch.installation);
    if (!pacemaker_count_broker_failure(run->plan.qm, &err))
        log_error("the broker was restarted, but its failure is not counted: %s", err.text);
    return true;
}

/* Whatever stops the broker also takes this record away. */
static bool still_applying(const struct qm *qm)
{
    return process_same(process_load(pid_file_of_applier(qm).s), process_identify(getpid()));
}

static bool try_setup(struct run *run, const struct qm *qm, json_t *setup, bool fresh, struct error *err)
{
    struct text record = pid_file_path(qm, SERVICE_RESTARTING);
    json_auto_t *files = plan_for_volume(qm, setup, false, &run->plan, err);
    run->plan.qm = qm;
    if (files == NULL)
        return false;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SERVICE, NULL);
    if (lock < 0 || !still_applying(qm) || mark_get(qm, MARK_MUTED) != 0)
        return FAIL(err, FAULT_UNAVAILABLE, "%s was stopped or moved meanwhile", qm->name);
    if (!plan_stage(&run->plan, files, true, err) || !restart_start(run, record.s, err))
        return false;
    file_close(&lock);
    struct process broker = process_load(record.s);
    if (restart_await_ready(&run->plan, err) &&
        (!fresh || (reach_check(&run->plan, err) && config_commit(qm, setup, err)))) {
        handoff_give(&run->plan, setup, false);
        version_guard_note_later(qm, &run->plan.launch.installation);
        return true;
    }
    /* It may have served clients all the same. */
    process_signal(broker, run->plan.launch.profile.stop_signal);
    process_await_end(broker, run->plan.launch.profile.stop_timeout_s * 1000);
    process_kill(broker);
    return false;
}

struct text restart_outcome_path(const struct qm *qm)
{
    return path_runtime(qm, "outcome");
}

static bool apply_offer(struct run *run)
{
    const struct qm *qm = run->plan.qm;
    struct error err = {.text = "the new configuration did not reach the broker's supervisor"};
    json_auto_t *offer = config_take_offer(qm);
    bool ready = offer != NULL && try_setup(run, qm, offer, true, &err);
    file_write(restart_outcome_path(qm).s, ready ? "" : err.text, 0600, NULL);
    if (!ready) {
        log_warning("going back to the last working configuration: %s", err.text);
        json_auto_t *applied = still_applying(qm) ? config_applied(qm, &err) : NULL;
        ready = applied != NULL && try_setup(run, qm, applied, false, &err);
    }
    if (!ready)
        log_error("%s", err.text);
    return !still_applying(qm) || conclude_restart(qm, ready);
}

static void broker_ended(void *context, struct process process, bool for_memory)
{
    struct run *run = context;
    const struct qm *qm = run->plan.qm;
    run->early = false;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SERVICE, NULL);
    bool applying = still_applying(qm);
    if (run->node == NULL ||
        !(applying || process_same(process_load(pid_file_path(qm, SERVICE_SERVING).s), process)))
        return;
    mark_set(qm, MARK_OUT_OF_MEMORY, for_memory, NULL);
    /* Neither is the broker's fault. Pacemaker's next start checks a file system that has errors. */
    bool damaged = !applying && tenancy() == NULL && filesystem_damaged(path_device(qm).s);
    if (damaged)
        mark_set(qm, MARK_REFUSED, clock_now(), NULL);
    else if (!applying && filesystem_full(path_mount(qm).s) && restart_park(qm))
        return;
    bool restarting = !applying && !damaged && lock >= 0 && begin_restart(run);
    file_close(&lock);
    if (!(applying ? apply_offer(run) : restarting && finish_restart(run)))
        report_failure(run);
}
