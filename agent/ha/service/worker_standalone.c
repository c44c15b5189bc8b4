/* mqha-worker standalone: what mqha-qm@.service runs for a queue manager that is not replicated. */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "ha/dr/files.h"
#include "ha/dr/tap.h"
#include "ha/replica/volume_repair.h"
#include "ha/replica/zeroing.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/service.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/runtime.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

/* Long enough that systemd never gives up starting the unit again. */
#define VOLUME_WAIT_MS 60000

/* At boot the disks may come late. */
static bool await_volume(const struct qm *qm, struct error *err)
{
    int64_t deadline = clock_now() + VOLUME_WAIT_MS;
    for (int tries = 0; !volume_activate(definition_pool(qm).s, qm, err); tries++) {
        if (tries == 0)
            fprintf(stderr, "waiting for the volume: %s\n", err->text);
        if (!clock_retry(deadline, 2000))
            return false;
    }
    return true;
}

static bool run(const struct qm *qm, struct error *err)
{
    if (qm->replicated || qm->phase != PHASE_READY)
        return FAIL(err, FAULT_REFUSED, "%s is not a stand-alone queue manager", qm->name);
    return await_volume(qm, err) && tap_mount_standalone(qm, err) &&
           filesystem_mount(path_device(qm).s, path_mount(qm).s, false, err) && volume_repair(qm, err) &&
           zeroing_abandon(qm, err) && dr_may_serve(qm, err) && service_exec(qm, err);
}

static bool unmount(const struct qm *qm, struct error *err)
{
    struct error why;
    /* Once it is unmounted, only this mark tells status why the broker ended. */
    if (filesystem_mounted(path_device(qm).s, path_mount(qm).s))
        mark_set(qm, MARK_PARKED, handoff_lacks_room(qm), NULL);
    if (dr_enrolled(qm) && tap_exists(qm))
        return true;
    AUTO_CLOSE int held = config_hold_volume(qm, 0, &why);
    return (held < 0 && why.kind == FAULT_TIMEOUT) ||
           (filesystem_unmount(path_device(qm).s, err) && (dr_enrolled(qm) || tap_remove(qm, err)));
}

int worker_standalone(const char *action, const char *id)
{
    struct qm qm;
    runtime_mount();
    struct error err = {FAULT_USAGE, "Usage: mqha-worker standalone run|stop|unmount ID"};
    if (text_is(action, "stop") && definition_load(id, &qm, &err)) {
        service_end_standalone(&qm);
        return 0;
    }
    if (text_is(action, "run") && definition_load(id, &qm, &err) && run(&qm, &err))
        return 0;
    if (text_is(action, "unmount") && definition_load(id, &qm, &err) && unmount(&qm, &err))
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return (int)err.kind;
}
