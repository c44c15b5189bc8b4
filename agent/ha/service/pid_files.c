#include "ha/service/pid_files.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "state/paths.h"

#define LOCK_WAIT_MS 5000

struct text record_path(const struct qm *qm, enum service_state state)
{
    static const char *const names[] = {"starting", "restarting", "serving", "isolated", "stopping"};
    return place_runtime(qm, names[state]);
}

struct text record_of_standby(const struct qm *qm)
{
    return place_runtime(qm, "standby");
}

struct text record_of_applier(const struct qm *qm)
{
    return place_runtime(qm, "applier");
}

enum service_state service_state(const struct qm *qm, struct process *process)
{
    /* First, because it outlasts the renaming of the other records. */
    bool applying = process_alive(process_load(record_of_applier(qm).s));
    for (int state = 0; state < SERVICE_STOPPED; state++) {
        struct process found = process_load(record_path(qm, (enum service_state)state).s);
        if (process_alive(found)) {
            if (process != NULL)
                *process = found;
            return (enum service_state)state;
        }
    }
    return applying ? SERVICE_RESTARTING : SERVICE_STOPPED;
}

bool record_move(const struct qm *qm, enum service_state from, enum service_state to, struct error *err)
{
    return rename(record_path(qm, from).s, record_path(qm, to).s) == 0 || errno == ENOENT ||
           FAIL_ERRNO(err, "cannot rename %s", record_path(qm, from).s);
}

int records_lock(const struct qm *qm)
{
    return file_lock(place_runtime(qm, "service-lock").s, LOCK_WAIT_MS, NULL);
}
