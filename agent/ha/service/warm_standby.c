#include "ha/service/warm_standby.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/service/handoff.h"
#include "ha/service/pid_files.h"
#include "ha/service/restart.h"
#include "state/paths.h"
#include "system/broker/probe.h"

#define RETRY_MS 120000

/* What the last one was started with, and when. */
static struct text attempt_path(const struct qm *qm)
{
    return path_runtime(qm, "standby-attempt");
}

static bool attempted(const struct plan *plan, int64_t *when)
{
    json_auto_t *attempt = json_read_file(attempt_path(plan->qm).s, NULL);
    *when = json_int(attempt, "at");
    return attempt != NULL && (uint64_t)json_int(attempt, "fingerprint") == plan->fingerprint;
}

bool warm_standby_waiting(const struct qm *qm)
{
    return process_alive(process_load(pid_file_of_standby(qm).s));
}

static bool end_process(const struct qm *qm, struct error *err)
{
    struct process process;
    return process_read(pid_file_of_standby(qm).s, &process, err) &&
           (process_kill(process) ||
            FAIL(err, FAULT_FAILED, "the warm standby of %s (process %d) survives SIGKILL", qm->name,
                 process.pid)) &&
           file_remove(pid_file_of_standby(qm).s, err);
}

bool warm_standby_stop(const struct qm *qm, struct error *err)
{
    return end_process(qm, err) && file_remove(attempt_path(qm).s, err);
}

static bool update(const struct qm *qm, const char *node, struct error *err)
{
    json_auto_t *handoff = handoff_for_standby(qm);
    if (handoff == NULL)
        return warm_standby_stop(qm, err);
    struct run run = {.node = node, .early = true};
    json_auto_t *files = plan_make(qm, json_object_get(handoff, "setup"), json_text(handoff, "password"),
                                   false, &run.plan, err);
    if (files == NULL || !run.plan.gated)
        return warm_standby_stop(qm, err) && files != NULL;
    int64_t when;
    if (attempted(&run.plan, &when) && (warm_standby_waiting(qm) || clock_now() - when < RETRY_MS))
        return true;
    json_auto_t *attempt = must(
        json_pack("{sI sI}", "fingerprint", (json_int_t)run.plan.fingerprint, "at", (json_int_t)clock_now()));
    return end_process(qm, err) && json_write_file(attempt_path(qm).s, attempt, 0600, err) &&
           plan_stage(&run.plan, files, false, err) && restart_start(&run, pid_file_of_standby(qm).s, err);
}

void warm_standby_tend(const struct qm *qm, const char *node, bool secondary)
{
    struct error err;
    if (warm_standby_waiting(qm) && !probe_port_free(qm->port)) {
        log_error("the warm standby of %s is ended: its port is open, so it may not have waited at its gate",
                  qm->name);
        end_process(qm, NULL);
    } else if (secondary && node != NULL && service_state(qm, NULL) == SERVICE_STOPPED &&
               !update(qm, node, &err)) {
        log_warning("%s has no warm standby: %s", qm->name, err.text);
    }
}

bool warm_standby_release(const struct plan *plan)
{
    const struct qm *qm = plan->qm;
    int64_t when;
    struct process process = process_load(pid_file_of_standby(qm).s);
    if (!plan->gated || !process_alive(process) || !attempted(plan, &when) ||
        !launch_store_ready(&plan->launch) ||
        rename(pid_file_of_standby(qm).s, pid_file_path(qm, SERVICE_STARTING).s) != 0)
        return false;
    file_remove(attempt_path(qm).s, NULL);
    process_calm(process);
    /* It is on record by now, so a forced release either finds and kills it, or is seen here. */
    if (restart_allowed(qm) && plan_open_gate(plan, NULL))
        return true;
    process_kill(process);
    return false;
}
