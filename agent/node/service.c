#include "node/service.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "broker/launch.h"
#include "broker/probe.h"
#include "broker/supervisor.h"
#include "drbd/control.h"
#include "node/contents.h"
#include "node/floating.h"
#include "node/places.h"
#include "node/replica.h"
#include "pacemaker/tools.h"
#include "store/marks.h"
#include "store/settings.h"

#define PROBE_WAIT_MS 2000
#define HANG_PATIENCE_MS 20000
#define KILL_PATIENCE_MS 30000
#define STOP_TIMEOUT_WITHOUT_PROFILE_S 20

static struct text record_of(const struct qm *qm, enum service_state state)
{
    static const char *const names[] = {"starting", "serving", "isolated", "stopping"};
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

/* All that it takes to run the broker or talk to it. values points into the same struct. */
struct plan {
    const struct qm *qm;
    const char *node;
    struct profile profile;
    struct installation installation;
    struct text volume, data, config, port, password;
    struct profile_values values;
};

static bool make_plan(const struct qm *qm, struct plan *plan, struct error *err)
{
    *plan = (struct plan){.qm = qm,
                          .volume = place_mount(qm),
                          .data = contents_data(qm),
                          .config = place_runtime(qm, "conf"),
                          .port = text_of("%d", qm->port)};
    plan->values = (struct profile_values){plan->volume.s, plan->data.s, plan->config.s,
                                           "0.0.0.0",      plan->port.s, plan->password.s};
    return profile_load(qm->profile, &plan->profile, err) && contents_password(qm, &plan->password, err);
}

static bool prepare(const struct qm *qm, bool isolated, struct plan *plan, struct error *err)
{
    struct settings settings;
    if (!contents_check(qm, err) || !make_plan(qm, plan, err) ||
        !launch_find(&plan->profile, &plan->installation, err))
        return false;
    /* A slip in the settings must not prevent a takeover, nor open the broker to everyone. */
    struct error why;
    if (!settings_read(SETTINGS_FILE, &settings, &why))
        log_error("%s", why.text);
    if (!probe_port_free(qm->port))
        return FAIL(err, FAULT_FAILED, "port %d is in use; 'ss -ltnp' shows by what", qm->port);
    if (isolated)
        plan->values.listen = "127.0.0.1";
    return launch_own_data(&plan->installation, plan->data.s, err) &&
           launch_write_config(&plan->profile, &plan->installation, &plan->values, !settings.allow_anonymous,
                               err);
}

static bool answers(const struct plan *plan)
{
    AUTO_FREE char *request = profile_expand(plan->profile.probe_send, &plan->values, true, NULL);
    AUTO_FREE char *ready = profile_expand(plan->profile.probe_ready, &plan->values, true, NULL);
    return request != NULL && ready != NULL && probe_ready(plan->qm->port, request, ready, PROBE_WAIT_MS);
}

bool service_await_ready(const struct qm *qm, struct error *err)
{
    struct plan plan;
    if (!make_plan(qm, &plan, err))
        return false;
    int64_t began = clock_now();
    while (service_state(qm, NULL) != SERVICE_STOPPED) {
        if (answers(&plan))
            return true;
        if (!clock_retry(began + (int64_t)plan.profile.start_timeout_s * 1000,
                         clock_now() - began < 2000 ? 10 : 100))
            return FAIL(err, FAULT_TIMEOUT, "the broker of %s was not ready within %d s", qm->name,
                        plan.profile.start_timeout_s);
    }
    return FAIL(err, FAULT_FAILED,
                "the broker of %s ended as it started; 'journalctl -t mqha-%s' has its output", qm->name,
                qm->id);
}

static void become_broker(void *context)
{
    const struct plan *plan = context;
    struct error err = {.text = "the volume has been lost to the other appliance"};
    /* This process is on record by now, so a let-go either finds and kills it, or is seen here. */
    if (!plan->qm->replicated || (!replica_letting_go(plan->qm) && contents_check(plan->qm, &err)))
        launch_exec(&plan->profile, &plan->installation, &plan->values, &err);
    fprintf(stderr, "%s\n", err.text);
}

static void broker_ended(void *context, struct process process)
{
    const struct plan *plan = context;
    struct process serving = process_load(record_of(plan->qm, SERVICE_SERVING).s);
    struct error err;
    if (plan->node != NULL && serving.pid == process.pid && serving.started == process.started &&
        !pacemaker_report_broker_failure(plan->qm, plan->node, &err))
        log_error("cannot report the broker's end, so the next monitor will: %s", err.text);
}

bool service_start(const struct qm *qm, const char *node, struct error *err)
{
    enum service_state goal = node != NULL ? SERVICE_SERVING : SERVICE_ISOLATED;
    enum service_state state = service_state(qm, NULL);
    if (state == goal)
        return true;
    struct plan plan;
    if ((state != SERVICE_STOPPED && !service_stop(qm, err)) || !mark_set(qm, MARK_MUTED, 0, err) ||
        !prepare(qm, node == NULL, &plan, err))
        return false;
    plan.node = node;
    struct text tag = text_of("mqha-%s", qm->id);
    struct text record = record_of(qm, SERVICE_STARTING);
    return supervisor_start(&(struct supervision){tag.s, record.s, become_broker, broker_ended, &plan},
                            err) &&
           service_await_ready(qm, err) && change_state(qm, SERVICE_STARTING, goal, err);
}

bool service_exec(const struct qm *qm, struct error *err)
{
    struct plan plan;
    return prepare(qm, false, &plan, err) &&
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
    service_state(qm, &process);
    if (!mark_set(qm, MARK_MUTED, muted, &err) || !floating_refresh(qm, &err) ||
        (!muted && !floating_announce(qm, &err)))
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
    if (!make_plan(qm, &plan, err))
        return false;
    int64_t deadline = clock_now() + HANG_PATIENCE_MS;
    while (!answers(&plan) && !volume_frozen(qm))
        if (service_state(qm, NULL) == SERVICE_STOPPED || !clock_retry(deadline, 200))
            return FAIL(err, FAULT_FAILED, "the broker of %s does not answer", qm->name);
    return true;
}

/* Once its record is no longer "serving", the supervisor takes the broker's end as intended. */
static bool withdraw(const struct qm *qm, struct process *process, struct error *err)
{
    *process = (struct process){0};
    enum service_state state = service_state(qm, process);
    if (state == SERVICE_STOPPED)
        return file_remove(record_of(qm, SERVICE_SERVING).s, err) && floating_set(qm, NULL, 0, err);
    return change_state(qm, state, SERVICE_STOPPING, err) && floating_set(qm, NULL, 0, err);
}

bool service_abort(const struct qm *qm, struct error *err)
{
    struct process process;
    bool withdrawn = withdraw(qm, &process, err);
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
    if (process.pid == 0)
        return true;
    struct profile profile;
    int patience_s =
        profile_load(qm->profile, &profile, NULL) ? profile.stop_timeout_s : STOP_TIMEOUT_WITHOUT_PROFILE_S;
    process_signal(process, SIGTERM);
    if (!ends_or_freezes(qm, process, patience_s * 1000))
        log_warning("the broker of %s did not end within %d s of SIGTERM; sending SIGKILL", qm->name,
                    patience_s);
    process_signal(process, SIGKILL);
    return ends_or_freezes(qm, process, KILL_PATIENCE_MS) ||
           FAIL(err, FAULT_FAILED, "the broker of %s (process %d) survives SIGKILL", qm->name, process.pid);
}
