/* 'mqha dr test'. The scratch broker has the queue manager's own name, since some brokers find their data by
 * it, but a directory, a port and records of its own. Its data is on the scratch volume, which a secondary
 * has no other use for. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "ha/dr/tap.h"
#include "ha/service/config.h"
#include "ha/service/service.h"
#include "ops/admin/running.h"
#include "ops/dr/cmd_dr.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/broker/deadman.h"
#include "system/broker/probe.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

#define STEP_DEADLINE_MS (15 * 60 * 1000)
#define TURN_WAIT_MS 5000
#define QUEUES_SHOWN 1000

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

bool dr_try_copy(const struct qm *qm, const char *directory, const char *runtime, json_t *reply,
                 struct error *err)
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
        tenancy_set(&(struct tenancy){text_of("%s", directory), text_of("%s", runtime),
                                      .deadman = text_of("%s/deadman", runtime)});
        json_t *result = must(json_object());
        if (!run_broker(&scratch, result, err))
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

/* As at a promotion, links at the top are left out. */
static bool fill_scratch(const struct qm *qm, const char *directory, struct error *err)
{
    struct text device = tap_scratch(qm), marker = text_of("%s/" CONTENTS_MARKER, path_mount(qm).s);
    if (!filesystem_make(device.s, qm->size_mb, err) || !pool_allocate(definition_pool(qm).s, err) ||
        !filesystem_mount(device.s, directory, false, err) ||
        !spawn_run(ARGV("cp", "-a", "--", copy_path(qm, "pinned/.").s, directory), NULL, STEP_DEADLINE_MS,
                   NULL, err))
        return false;
    AUTO_DIRECTORY DIR *entries = opendir(directory);
    struct stat info;
    for (const char *name; (name = directory_next(entries)) != NULL;)
        if (lstat(text_of("%s/%s", directory, name).s, &info) == 0 && S_ISLNK(info.st_mode))
            unlinkat(dirfd(entries), name, 0);
    return (chmod(directory, 0755) == 0 || FAIL_ERRNO(err, "cannot open up %s", directory)) &&
           RUN(err, "cp", "--", marker.s, directory);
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
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_ROUND, TURN_WAIT_MS, NULL);
    if (lock < 0)
        return FAIL(err, FAULT_REFUSED, "%s is being tested already; try again when that has ended",
                    qm->name);
    struct text directory = dr_runtime(qm, "test"), runtime = dr_runtime(qm, "test-records");
    struct ticket ticket;
    bool filled = tap_drop_snapshot(qm, err) && tap_make_scratch(qm, err) &&
                  filesystem_unmount(tap_scratch(qm).s, err) && copy_pin(qm, &ticket, err);
    if (filled) {
        struct dr_moment now = dr_now();
        int64_t age_ms = dr_age_ms(&ticket.issued, &now);
        json_object_set_new(call->reply, "recovery_point_seconds",
                            age_ms >= 0 ? json_integer((age_ms + 999) / 1000) : json_null());
        filled = fill_scratch(qm, directory.s, err);
    }
    file_remove_tree(copy_path(qm, "pinned").s, NULL);
    bool opened = filled && dr_try_copy(qm, directory.s, runtime.s, call->reply, err);
    file_remove_tree(runtime.s, NULL);
    return filesystem_unmount(tap_scratch(qm).s, opened ? err : NULL) && opened;
}
