/* mqha-worker standalone: what mqha-qm@.service runs for a queue manager that is not replicated. */
#include <stdio.h>

#include "base/file.h"
#include "ha/replica/volume_repair.h"
#include "ha/service/config.h"
#include "ha/service/service.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

static bool run(const struct qm *qm, struct error *err)
{
    if (qm->replicated || qm->phase != PHASE_READY)
        return FAIL(err, FAULT_REFUSED, "%s is not a stand-alone queue manager", qm->name);
    return volume_activate(definition_pool(qm).s, qm, err) &&
           filesystem_mount(path_backing(qm).s, path_mount(qm).s, false, err) && volume_repair(qm, err) &&
           service_exec(qm, err);
}

static bool unmount(const struct qm *qm, struct error *err)
{
    struct error why;
    AUTO_CLOSE int held = config_hold_volume(qm, 0, &why);
    return (held < 0 && why.kind == FAULT_TIMEOUT) || filesystem_unmount(path_backing(qm).s, err);
}

int worker_standalone(const char *action, const char *id)
{
    struct qm qm;
    struct error err = {FAULT_USAGE, "Usage: mqha-worker standalone run|unmount ID"};
    if (text_is(action, "run") && definition_load(id, &qm, &err) && run(&qm, &err))
        return 0;
    if (text_is(action, "unmount") && definition_load(id, &qm, &err) && unmount(&qm, &err))
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return (int)err.kind;
}
