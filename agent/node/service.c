#include "node/service.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "broker/supervisor.h"
#include "drbd/control.h"
#include "node/contents.h"
#include "node/floating.h"
#include "node/places.h"
#include "node/plan.h"
#include "node/replica.h"
#include "pacemaker/tools.h"
#include "store/marks.h"

#define LOCK_WAIT_MS 5000
#define GOODBYE_MS 500
#define RESTART_MARGIN_S 30

/* A broker starts ahead of other work, but a slow one must not starve those that serve. */
#define HURRY_MS 1000
#define HANG_PATIENCE_MS 20000
#define KILL_PATIENCE_MS 30000
#define STOP_TIMEOUT_WITHOUT_PROFILE_S 20

/* Each supervisor is forked from the one before and inherits its stack, so Pacemaker starts afresh at last.
 */
#define RESTARTS_MAX 100

static struct text record_of(const struct qm *qm, enum service_state state)
{
    static const char *const names[] = {"starting", "restarting", "serving", "isolated", "stopping"};
    return place_runtime(qm, names[state]);
}

enum service_state service_state(const struct qm *qm, struct process *process)
{
    for (int state = 0; state < SERVICE_STOPPED; state++) {
        struct process found = process_load(record_of(qm, (enum service_state)state).s);
        if (process_alive(found)) {
            if (process != NULL)
                *process = found;
            return (enum service_state)state;
        }
    }
    return SERVICE_STOPPED;
}

static bool change_state(const struct qm *qm, enum service_state from, enum service_state to,
                         struct error *err)
{
    return rename(record_of(qm, from).s, record_of(qm, to).s) == 0 || errno == ENOENT ||
           FAIL_ERRNO(err, "cannot rename %s", record_of(qm, from).s);
}

/* Held over a restart in place and over whatever ends or mutes the broker, so that each finds the other's
 * process. Nothing under it touches the volume. Ending a broker goes ahead even without it. */
static int lock_records(const struct qm *qm)
{
    return file_lock(place_runtime(qm, "service-lock").s, LOCK_WAIT_MS, NULL);
}

static bool await_ready(const struct plan *plan, struct error *err)
{
    const struct qm *qm = plan->qm;
    int64_t began = clock_now();
    for (struct process process; service_state(qm, &process) != SERVICE_STOPPED;) {
        bool early = clock_now() - began < HURRY_MS;
        bool ready = plan_answers(plan, early);
        if (qm->replicated && (ready || !early))
            process_calm(process);
        if (ready)
            return true;
        if (!clock_retry(began + (int64_t)plan->profile.start_timeout_s * 1000, early ? 5 : 50))
            return FAIL(err, FAULT_TIMEOUT, "the broker of %s was not ready within %d s", qm->name,
                        plan->profile.start_timeout_s);
    }
    return FAIL(err, FAULT_FAILED,
                "the broker of %s ended as it started; 'journalctl -t mqha-%s' has its output", qm->name,
                qm->id);
}

bool service_await_ready(const struct qm *qm, struct error *err)
{
    struct plan plan;
    return plan_load(qm, &plan, err) && await_ready(&plan, err);
}

/* A supervisor's context. */
struct run {
    struct plan plan;
    const char *node; /* NULL if isolated */
    int restarts;
};

static void become_broker(void *context)
{
    const struct plan *plan = &((const struct run *)context)->plan;
    struct error err = {.text = "the volume has been lost to the other appliance"};
    if (plan->qm->replicated)
        spawn_hurry();
    /* This process is on record by now, so a let-go either finds and kills it, or is seen here. */
    if (!plan->qm->replicated || (!replica_letting_go(plan->qm) && contents_check(plan->qm, &err)))
        launch_exec(&plan->profile, &plan->installation, &plan->values, &err);
    fprintf(stderr, "%s\n", err.text);
}

static void broker_ended(void *context, struct process process);

static bool supervise(struct run *run, enum service_state state, struct error *err)
{
    struct text tag = text_of("mqha-%s", run->plan.qm->id);
    struct text record = record_of(run->plan.qm, state);
    return supervisor_start(&(struct supervision){tag.s, record.s, become_broker, broker_ended, run}, err);
}

/* Under the lock. The permit is used up, so without mqhad there is at most one restart. */
static bool begin_restart(struct run *run)
{
    const struct qm *qm = run->plan.qm;
    return run->restarts++ < RESTARTS_MAX && mark_get(qm, MARK_MAY_RESTART) != 0 &&
           mark_get(qm, MARK_MUTED) == 0 && mark_set(qm, MARK_MAY_RESTART, 0, NULL) &&
           supervise(run, SERVICE_RESTARTING, NULL) && file_remove(record_of(qm, SERVICE_SERVING).s, NULL);
}

/* Also true if the broker was stopped on purpose meanwhile. */
static bool finish_restart(const struct plan *plan)
{
    struct error err;
    bool ready = await_ready(plan, &err);
    AUTO_CLOSE int lock = lock_records(plan->qm);
    if (!file_exists(record_of(plan->qm, SERVICE_RESTARTING).s))
        return true;
    if (!ready)
        log_error("%s", err.text);
    ready = ready && service_state(plan->qm, NULL) == SERVICE_RESTARTING;
    /* A broker that is left as "starting" also fails the next monitor. */
    return change_state(plan->qm, SERVICE_RESTARTING, ready ? SERVICE_SERVING : SERVICE_STARTING, NULL) &&
           ready;
}

static void broker_ended(void *context, struct process process)
{
    struct run *run = context;
    const struct qm *qm = run->plan.qm;
    AUTO_CLOSE int lock = lock_records(qm);
    struct process serving = process_load(record_of(qm, SERVICE_SERVING).s);
    if (run->node == NULL || serving.pid != process.pid || serving.started != process.started)
        return;
    bool restarting = lock >= 0 && begin_restart(run);
    file_close(&lock);
    struct error err;
    if (restarting && finish_restart(&run->plan)) {
        if (!pacemaker_count_broker_failure(qm, &err))
            log_error("the broker was restarted, but its failure is not counted: %s", err.text);
    } else if (!pacemaker_report_broker_failure(qm, run->node, &err)) {
        log_error("cannot report the broker's end, so the next monitor will: %s", err.text);
    }
}

bool service_start(const struct qm *qm, const char *node, struct error *err)
{
    enum service_state goal = node != NULL ? SERVICE_SERVING : SERVICE_ISOLATED;
    if (service_state(qm, NULL) == goal)
        return true;
    struct run run = {.node = node};
    /* Also where none runs: its supervisor may be about to restart it. */
    return service_stop(qm, err) && mark_set(qm, MARK_MUTED, 0, err) &&
           plan_prepare(qm, node == NULL, &run.plan, err) && supervise(&run, SERVICE_STARTING, err) &&
           await_ready(&run.plan, err) && change_state(qm, SERVICE_STARTING, goal, err);
}

bool service_restart_overdue(const struct qm *qm)
{
    struct stat record;
    struct profile profile;
    int patience_s =
        profile_load(qm->profile, &profile, NULL) ? profile.start_timeout_s : PROFILE_START_MAX_S;
    return stat(record_of(qm, SERVICE_RESTARTING).s, &record) == 0 &&
           clock_wall() / 1000 - record.st_mtime > patience_s + RESTART_MARGIN_S;
}

bool service_exec(const struct qm *qm, struct error *err)
{
    struct plan plan;
    return plan_prepare(qm, false, &plan, err) &&
           process_save(record_of(qm, SERVICE_SERVING).s, process_identify(getpid()), err) &&
           launch_exec(&plan.profile, &plan.installation, &plan.values, err);
}

static bool volume_frozen(const struct qm *qm)
{
    struct replica state;
    return qm->replicated && drbd_state(qm, &state, NULL) && state.frozen;
}

static void set_muted(const struct qm *qm, bool muted)
{
    struct error err;
    struct process process = {0};
    if ((mark_get(qm, MARK_MUTED) != 0) == muted)
        return;
    log_warning("%s: clients %s reach its broker", qm->name, muted ? "can no longer" : "can again");
    AUTO_CLOSE int lock = lock_records(qm);
    service_state(qm, &process);
    if (!mark_set(qm, MARK_MUTED, muted, &err) || !floating_refresh(qm, !muted, &err))
        log_error("%s: %s", qm->name, err.text);
    process_signal(process, muted ? SIGSTOP : SIGCONT);
}

void service_mute(const struct qm *qm)
{
    set_muted(qm, true);
}

void service_unmute(const struct qm *qm)
{
    set_muted(qm, false);
}

bool service_check(const struct qm *qm, struct error *err)
{
    /* Reading the password could block on a frozen volume. */
    if (volume_frozen(qm))
        return true;
    service_unmute(qm); /* in case the hook did not live to do it */
    struct plan plan;
    if (!plan_load(qm, &plan, err))
        return false;
    int64_t deadline = clock_now() + HANG_PATIENCE_MS;
    while (!plan_answers(&plan, false) && !volume_frozen(qm))
        if (service_state(qm, NULL) == SERVICE_STOPPED || !clock_retry(deadline, 200))
            return FAIL(err, FAULT_FAILED, "the broker of %s does not answer", qm->name);
    return true;
}

/* Once its record is no longer "serving", the supervisor takes the broker's end as intended. */
static bool withdraw(const struct qm *qm, struct process *process, struct error *err)
{
    *process = (struct process){0};
    AUTO_CLOSE int lock = lock_records(qm);
    enum service_state state = service_state(qm, process);
    return (state == SERVICE_STOPPED || change_state(qm, state, SERVICE_STOPPING, err)) &&
           file_remove(record_of(qm, SERVICE_SERVING).s, err) &&
           file_remove(record_of(qm, SERVICE_RESTARTING).s, err);
}

bool service_abort(const struct qm *qm, struct error *err)
{
    struct process process;
    bool withdrawn = withdraw(qm, &process, err) && floating_set(qm, NULL, 0, err);
    process_signal(process, SIGKILL);
    return withdrawn;
}

/* A process that waits for a frozen volume cannot end, so the wait is over then too. */
static bool ends_or_freezes(const struct qm *qm, struct process process, int wait_ms)
{
    int64_t deadline = clock_now() + wait_ms;
    while (!process_await_end(process, 500) && !volume_frozen(qm))
        if (clock_left(deadline) == 0)
            return false;
    return true;
}

bool service_stop(const struct qm *qm, struct error *err)
{
    struct process process;
    if (!withdraw(qm, &process, err))
        return false;
    /* A broker that ends promptly serves until then, and its clients hear their connections close. */
    process_signal(process, SIGTERM);
    bool ended = process_await_end(process, GOODBYE_MS);
    if (!floating_set(qm, NULL, 0, err))
        return false;
    if (ended)
        return true;
    struct profile profile;
    int patience_s =
        profile_load(qm->profile, &profile, NULL) ? profile.stop_timeout_s : STOP_TIMEOUT_WITHOUT_PROFILE_S;
    if (!ends_or_freezes(qm, process, patience_s * 1000))
        log_warning("the broker of %s did not end within %d s of SIGTERM; sending SIGKILL", qm->name,
                    patience_s);
    process_signal(process, SIGKILL);
    return ends_or_freezes(qm, process, KILL_PATIENCE_MS) ||
           FAIL(err, FAULT_FAILED, "the broker of %s (process %d) survives SIGKILL", qm->name, process.pid);
}
