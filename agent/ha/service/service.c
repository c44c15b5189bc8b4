#include "ha/service/service.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/spawn.h"
#include "ha/dr/files.h"
#include "ha/service/addresses.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/patience.h"
#include "ha/service/restart.h"
#include "ha/service/starter.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "ha/service/warm_standby.h"
#include "state/control/client.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/broker/probe.h"
#include "system/broker/supervisor.h"
#include "system/drbd/control.h"
#include "system/pacemaker/tools.h"
#include "system/storage/filesystem.h"

#define DAMAGE_LOOK_MS 500
#define GOODBYE_MS 500
#define RESTART_MARGIN_S 30
#define HANG_PATIENCE_MS 20000
#define STOP_TIMEOUT_WITHOUT_PROFILE_S 20

bool service_await_ready(const struct qm *qm, struct error *err)
{
    struct plan plan;
    return plan_load(qm, &plan, err) && restart_await_ready(&plan, err) && handoff_note_tls(&plan, err);
}

/* A stop ends the starter under this lock, and so finds every broker that it has begun. */
static bool start_cold(struct run *run, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(run->plan.qm, LOCK_SERVICE, err);
    return lock >= 0 && restart_start(run, pid_file_path(run->plan.qm, SERVICE_STARTING).s, err);
}

static bool start_warm_or_cold(struct run *run, json_t *files, struct error *err)
{
    const struct qm *qm = run->plan.qm;
    if (warm_standby_release(&run->plan)) {
        bool ready = restart_await_ready(&run->plan, err);
        if (ready || err->kind == FAULT_TIMEOUT)
            return ready;
        log_warning("the warm standby of %s ended; starting afresh", qm->name);
    }
    return warm_standby_stop(qm, err) && plan_stage(&run->plan, files, true, err) && start_cold(run, err) &&
           restart_await_ready(&run->plan, err);
}

bool service_start_with(const struct qm *qm, json_t *setup, const char *node, struct error *err)
{
    struct run run = {.node = node};
    /* Also where none runs: its supervisor may be about to restart it. */
    if (!service_stop(qm, err) || !mark_change(qm, MARK_MUTED, 0, "a new broker starts", err))
        return false;
    json_auto_t *files = plan_for_volume(qm, setup, node == NULL, &run.plan, err);
    if (files == NULL)
        return false;
    /* A broker may leave files of a new store unsynced, and be unable to start with one that a power cut
     * emptied. */
    struct text data = volume_layout_data(qm);
    bool new_store = file_directory_empty(data.s);
    if (!start_warm_or_cold(&run, files, err) || (new_store && !filesystem_sync(data.s, err)) ||
        !pid_file_move(qm, SERVICE_STARTING, node != NULL ? SERVICE_SERVING : SERVICE_ISOLATED, err)) {
        version_guard_note(
            qm, &run.plan.launch.installation); /* that may be why, and the volume is about to go */
        return false;
    }
    handoff_give(&run.plan, setup, false);
    version_guard_note_later(qm, &run.plan.launch.installation);
    return true;
}

bool service_start(const struct qm *qm, const char *node, struct error *err)
{
    if (service_state(qm, NULL) == (node != NULL ? SERVICE_SERVING : SERVICE_ISOLATED))
        return true;
    json_auto_t *setup = config_applied(qm, err);
    return setup != NULL && service_start_with(qm, setup, node, err);
}

bool service_restart_overdue(const struct qm *qm)
{
    struct profile profile;
    if (!profile_load(qm->profile, &profile, NULL))
        profile =
            (struct profile){.start_timeout_s = PROFILE_START_MAX_S, .stop_timeout_s = PROFILE_STOP_MAX_S};
    /* Until an offer is taken, the old broker is still to end. A trial that fails is ended too. */
    int patience_s = profile.stop_timeout_s + (config_on_offer(qm) ? 0 : profile.start_timeout_s);
    return process_record_age_ms(pid_file_path(qm, SERVICE_RESTARTING).s) / 1000 >
           patience_s + RESTART_MARGIN_S;
}

/* What the supervisor and mqhad do for a replicated broker. */
static void accompany(struct plan *plan, struct process broker)
{
    const struct installation *installation = &plan->launch.installation;
    struct writer writer = version_guard_writer(plan->qm, &plan->launch.profile);
    if (writer.program[0] != '\0' && !text_is(writer.program, basename(installation->file.s)) &&
        restart_await_ready(plan, NULL))
        version_guard_note_later(plan->qm, installation);
    while (!process_await_end(broker, DAMAGE_LOOK_MS))
        if (filesystem_damaged(path_device(plan->qm).s))
            service_kill(plan->qm, NULL);
}

/* By way of a second child, since a broker may take the end of any child of its own for a crash. */
static bool start_companion(struct plan *plan, struct process broker, struct error *err)
{
    pid_t child = spawn_detach(-1);
    if (child == 0) {
        if (fork() == 0)
            accompany(plan, broker);
        _exit(0);
    }
    return (child > 0 && spawn_wait(child, SPAWN_DEADLINE_MS) == 0) ||
           FAIL_ERRNO(err, "cannot start a process");
}

bool service_exec(const struct qm *qm, struct error *err)
{
    struct plan plan;
    json_auto_t *offer = config_take_offer(qm);
    json_auto_t *setup = offer != NULL ? json_incref(offer) : config_applied(qm, err);
    json_auto_t *files = setup != NULL ? plan_for_volume(qm, setup, false, &plan, err) : NULL;
    if (files == NULL || !plan_stage(&plan, files, true, err))
        return false;
    handoff_give(&plan, setup, offer != NULL);
    version_guard_note(qm, &plan.launch.installation);
    struct process self = process_identify(getpid());
    return process_save(pid_file_path(qm, SERVICE_SERVING).s, self, err) &&
           start_companion(&plan, self, err) &&
           launch_exec(&plan.launch, plan.launch.values.of[VAR_DATA].s, err);
}

static bool volume_frozen(const struct qm *qm)
{
    struct replica state;
    return qm->replicated && drbd_state(drbd_of(qm), &state, NULL) && state.frozen;
}

/* Each step is taken even if the one before failed, so a full /run cannot leave the broker reachable. */
static void set_muted(const struct qm *qm, bool muted, const char *reason)
{
    struct error err;
    struct process process = {0};
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SERVICE, NULL);
    service_state(qm, &process);
    mark_change(qm, MARK_MUTED, muted, reason, NULL);
    if (!addresses_mute(qm, muted, &err))
        log_error("%s: %s", qm->name, err.text);
    process_signal(process, muted ? SIGSTOP : SIGCONT);
}

void service_mute(const struct qm *qm, const char *reason)
{
    if (mark_get(qm, MARK_MUTED) == 0)
        set_muted(qm, true, reason);
}

void service_unmute(const struct qm *qm, bool muted_by_caller)
{
    if (muted_by_caller || mark_get(qm, MARK_MUTED) != 0)
        set_muted(qm, false, "this node may write");
}

static void kill_serving(const struct qm *qm, const char *reason)
{
    struct process process;
    if (service_state(qm, &process) != SERVICE_SERVING)
        return;
    log_error("%s: killing the broker, because %s", qm->name, reason);
    process_signal(process, SIGKILL);
}

void service_tend(const struct qm *qm)
{
    if (filesystem_damaged(path_device(qm).s))
        kill_serving(qm, "its file system has errors");
    else if (!volume_frozen(qm))
        service_unmute(qm, false);
}

/* A frozen broker may be muted without its mark, if that could not be written. */
bool service_restore_addresses(const struct qm *qm, struct error *err)
{
    return (mark_get(qm, MARK_MUTED) == 0 && volume_frozen(qm)) || addresses_refresh(qm, err);
}

bool service_port_taken(const struct qm *qm)
{
    return service_state(qm, NULL) == SERVICE_STOPPED && !probe_port_free(qm->port);
}

bool service_check(const struct qm *qm, struct error *err)
{
    struct plan plan;
    if (!plan_load(qm, &plan, err))
        return false;
    int64_t deadline = clock_now() + HANG_PATIENCE_MS;
    while (!plan_answers(&plan, false)) {
        enum service_state state = service_state(qm, NULL);
        if (state == SERVICE_RESTARTING)
            break;
        if (state == SERVICE_STOPPED || !clock_retry(deadline, 200))
            return FAIL(err, FAULT_FAILED, "the broker of %s does not answer", qm->name);
    }
    return true;
}

bool service_kill(const struct qm *qm, struct error *err)
{
    (void)err;
    if (filesystem_damaged(path_device(qm).s) || mark_get(qm, MARK_MUTED) != 0)
        service_tend(qm);
    else
        kill_serving(qm, "it does not answer");
    return true;
}

bool service_unpark(const struct qm *qm, struct error *err)
{
    struct group group;
    if (mark_get(qm, MARK_PARKED) == 0)
        return true;
    if (service_state(qm, NULL) == SERVICE_STOPPED)
        plan_discard_leftovers(qm);
    if (handoff_lacks_room(qm) || dr_barred(qm))
        return true;
    log_info("%s: its broker can start again", qm->name);
    return mark_set(qm, MARK_REFUSED, clock_now(), err) && group_load(&group, err) &&
           pacemaker_report_broker_failure(qm, group.self.name, err) && mark_set(qm, MARK_PARKED, 0, err);
}

/* Once its record is no longer "serving", the supervisor takes the broker's end as intended. */
static bool withdraw(const struct qm *qm, struct process *process, struct error *err)
{
    *process = (struct process){0};
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SERVICE, NULL);
    enum service_state state;
    bool cancelled = starter_cancel(qm, err);
    return service_find(qm, &state, process, err) && cancelled &&
           (process->pid == 0 || pid_file_move(qm, state, SERVICE_STOPPING, err)) &&
           file_remove(pid_file_of_applier(qm).s, err) && config_offer(qm, NULL, err) &&
           handoff_withdraw(qm, err) && file_remove(pid_file_path(qm, SERVICE_SERVING).s, err) &&
           file_remove(pid_file_path(qm, SERVICE_RESTARTING).s, err) && mark_set(qm, MARK_PARKED, 0, err);
}

bool service_abort(const struct qm *qm, struct error *err)
{
    struct process process;
    bool withdrawn = withdraw(qm, &process, err);
    bool dropped = addresses_set(qm, NULL, 0, err);
    process_signal(process, SIGKILL);
    return withdrawn && dropped;
}

/* A process that waits for a frozen volume cannot end, nor can one that a resignation has killed, so the wait
 * is over then too. */
static bool ends_or_freezes(const struct qm *qm, struct process process, int wait_ms)
{
    struct patience patience = patience_of(qm, wait_ms);
    while (mark_get(qm, MARK_RESIGNED) != RESIGNATION_GIVEN && !process_await_end(process, 500) &&
           !volume_frozen(qm))
        if (!patience_retry(&patience, 0))
            return false;
    return true;
}

struct stop_request {
    int signal;
    int patience_s;
};

static struct stop_request ask_to_end(const struct qm *qm, struct process process)
{
    struct profile profile;
    struct stop_request asked = {SIGTERM, STOP_TIMEOUT_WITHOUT_PROFILE_S};
    if (process.pid != 0 && profile_load(qm->profile, &profile, NULL))
        asked = (struct stop_request){profile.stop_signal, profile.stop_timeout_s};
    process_signal(process, asked.signal);
    return asked;
}

void service_end_standalone(const struct qm *qm)
{
    struct process process = {0};
    service_state(qm, &process);
    process_await_end(process, ask_to_end(qm, process).patience_s * 1000);
}

static bool finish_off(const struct qm *qm, struct process process, struct stop_request asked,
                       struct error *err)
{
    bool ended = ends_or_freezes(qm, process, asked.patience_s * 1000);
    if (!ended)
        log_warning("the broker of %s did not end within %d s of SIG%s; sending SIGKILL", qm->name,
                    asked.patience_s, sigabbrev_np(asked.signal));
    process_signal(process, SIGKILL);
    if (!ended && qm->replicated)
        daemon_record(NOTICE_BROKER_KILLED, qm->name, NULL);
    return ends_or_freezes(qm, process, PROCESS_KILL_PATIENCE_MS) ||
           FAIL(err, FAULT_FAILED, "the broker of %s (process %d) survives SIGKILL", qm->name, process.pid);
}

bool service_stop(const struct qm *qm, struct error *err)
{
    struct process process;
    if (!withdraw(qm, &process, err)) {
        addresses_set(qm, NULL, 0, NULL);
        return false;
    }
    /* A broker that ends promptly serves until then, and its clients hear their connections close. */
    struct stop_request asked = ask_to_end(qm, process);
    bool ended = process_await_end(process, GOODBYE_MS);
    return addresses_set(qm, NULL, 0, err) && (ended || finish_off(qm, process, asked, err));
}

static bool ask_supervisor(const struct qm *qm, json_t *setup, struct process *broker,
                           struct process *supervisor, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SERVICE, NULL);
    if (lock < 0 || service_state(qm, broker) != SERVICE_SERVING || mark_get(qm, MARK_MUTED) != 0)
        return FAIL(err, FAULT_UNAVAILABLE,
                    "%s is not serving just now; try again when it is, or after 'mqha stop %s'", qm->name,
                    qm->name);
    *supervisor = supervisor_of(*broker);
    if (supervisor->pid == 0)
        return FAIL(err, FAULT_REFUSED,
                    "the supervisor of the broker of %s has ended; run 'mqha stop %s' first", qm->name,
                    qm->name);
    /* It would read the new release's profile, and might not understand it. */
    if (proc_program_replaced(supervisor->pid))
        return FAIL(
            err, FAULT_REFUSED,
            "the broker of %s was started before mqha was upgraded; move it, or stop and start it, first",
            qm->name);
    /* A new record, because its age is the restart's. */
    return file_remove(restart_outcome_path(qm).s, err) && config_offer(qm, setup, err) &&
           process_save(pid_file_of_applier(qm).s, *supervisor, err) &&
           process_save(pid_file_path(qm, SERVICE_RESTARTING).s, *broker, err) &&
           file_remove(pid_file_path(qm, SERVICE_SERVING).s, err);
}

bool service_apply(const struct qm *qm, json_t *setup, struct error *err)
{
    struct process broker, supervisor;
    if (!ask_supervisor(qm, setup, &broker, &supervisor, err))
        return false;
    if (!finish_off(qm, broker, ask_to_end(qm, broker), err))
        return false;
    if (!process_await_end(supervisor,
                           2 * (PROFILE_START_MAX_S + PROFILE_STOP_MAX_S + RESTART_MARGIN_S) * 1000))
        return FAIL(err, FAULT_TIMEOUT, "the broker has not come back; see 'mqha status %s'", qm->name);
    AUTO_FREE char *outcome = file_read(restart_outcome_path(qm).s, NULL);
    return text_is(outcome, "") ||
           FAIL(err, FAULT_FAILED, "%s",
                outcome != NULL ? outcome : "the broker's supervisor ended before it could tell");
}
