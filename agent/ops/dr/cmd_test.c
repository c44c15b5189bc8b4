/* 'mqha dr test' promotes a snapshot of the far volume, and starts a scratch broker on that. It has the queue
 * manager's own name, since some brokers find their data by it, but a port and records of its own. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "ha/dr/tap.h"
#include "ha/service/config.h"
#include "ha/service/service.h"
#include "ops/admin/running.h"
#include "ops/dr/cmd_dr.h"
#include "system/broker/deadman.h"
#include "system/broker/probe.h"

#define STEP_DEADLINE_MS (15 * 60 * 1000)
#define TURN_WAIT_MS 5000
#define QUEUES_SHOWN 1000

static bool promote_snapshot(const struct qm *qm, json_t *result, struct error *err)
{
    struct dr_state held;
    if (!copy_describe(qm, &held, err))
        return false;
    json_object_set_new(result, "recovery_point_seconds",
                        held.age_ms >= 0 ? json_integer((held.age_ms + 999) / 1000) : json_null());
    return copy_promote(qm, NULL, DR_NO_ERRAND, err);
}

static bool run_broker(const struct qm *qm, json_t *result, struct error *err)
{
    AUTO_CLOSE int deadman = deadman_hold(tenancy()->deadman.s, err);
    json_auto_t *setup = deadman >= 0 ? config_applied(qm, err) : NULL;
    int64_t began = clock_now();
    if (setup == NULL || !config_forbid_dial_out(qm, setup, err) || !service_start_with(qm, setup, NULL, err))
        return false;
    json_put_int(result, "start_ms", clock_now() - began);
    json_auto_t *list = running_queues(qm, err);
    /* A profile need not tell how to list the queues. */
    bool listed = list != NULL || err->kind == FAULT_NOT_FOUND;
    json_t *queues = json_object_get(list, "queues");
    int64_t messages = 0;
    FOR_EACH_ITEM (queues, index, queue)
        messages += json_int(queue, "depth");
    while (json_array_size(queues) > QUEUES_SHOWN)
        json_array_remove(queues, QUEUES_SHOWN);
    json_object_set_new(result, "messages", list != NULL ? json_integer(messages) : json_null());
    json_object_set(result, "queues", queues != NULL ? queues : json_null());
    return service_stop(qm, listed ? err : NULL) && listed;
}

/* The broker listens on loopback, and cannot dial out. */
static bool try_snapshot(const struct qm *qm, const char *runtime, json_t *reply, struct error *err)
{
    struct qm scratch = *qm;
    scratch.replicated = false;
    for (scratch.port = PORT_DRILL + 1; !probe_port_free(scratch.port) && scratch.port < PORT_DRILL + 100;)
        scratch.port++;
    AUTO_CLOSE int told = memfd_create("result", MFD_CLOEXEC);
    if (!file_remove_tree(runtime, err) || !file_make_directories(runtime, err))
        return false;
    fflush(NULL);
    pid_t child = told >= 0 ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        tenancy_set(&(struct tenancy){tap_snapshot_directory(qm), text_of("%s", runtime),
                                      .deadman = text_of("%s/deadman", runtime)});
        json_t *result = must(json_object());
        if (!promote_snapshot(&scratch, result, err) || !run_broker(&scratch, result, err))
            json_put_text(result, "problem", err->text);
        _exit(json_dumpfd(result, told, 0) != 0);
    }
    if (child < 0)
        return FAIL_ERRNO(err, "cannot start a process");
    bool ended = spawn_wait(child, STEP_DEADLINE_MS) == 0;
    lseek(told, 0, SEEK_SET);
    json_auto_t *result = ended ? json_loadfd(told, 0, NULL) : NULL;
    if (result == NULL || json_object_get(result, "problem") != NULL)
        return FAIL(err, FAULT_FAILED, "the far copy of %s did not open: %s", qm->name,
                    result != NULL ? json_text(result, "problem") : "the test did not end");
    return json_object_update(reply, result) == 0;
}

bool dr_serve_test(const struct call *call)
{
    const struct qm *qm = call->qm;
    struct error *err = call->err;
    struct dr_state own;
    if (!tap_mount_standalone(qm, err) || !copy_describe(qm, &own, err))
        return false;
    if (own.role == DR_PRIMARY && json_flag(call->request, "anywhere")) {
        json_auto_t *far = site_ask(site_request(SITE_TEST, qm), err);
        return far != NULL && json_object_update(call->reply, far) == 0;
    }
    if (own.role != DR_SECONDARY)
        return FAIL(err, FAULT_REFUSED, "neither site has a far copy of %s; see 'mqha status %s'", qm->name,
                    qm->name);
    if (own.round[0] == '\0')
        return FAIL(err, FAULT_REFUSED, "this site has no copy of %s yet; wait for the first", qm->name);
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROUND, TURN_WAIT_MS, NULL);
    if (lock < 0)
        return FAIL(err, FAULT_REFUSED, "%s is being tested already; try again when that has ended",
                    qm->name);
    struct text runtime = dr_runtime(qm, "test-records");
    bool opened =
        tap_snapshot(qm, err) && try_snapshot(qm, runtime.s, call->reply, err) && tap_snapshot_sound(qm, err);
    file_remove_tree(runtime.s, NULL);
    return tap_drop_snapshot(qm, opened ? err : NULL) && opened;
}
