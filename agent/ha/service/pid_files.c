#include "ha/service/pid_files.h"

#include <errno.h>
#include <stdio.h>

#include "state/paths.h"

struct text pid_file_path(const struct qm *qm, enum service_state state)
{
    static const char *const names[] = {"starting", "restarting", "serving", "isolated", "stopping"};
    return path_runtime(qm, names[state]);
}

struct text pid_file_of_standby(const struct qm *qm)
{
    return path_runtime(qm, "standby");
}

struct text pid_file_of_applier(const struct qm *qm)
{
    return path_runtime(qm, "applier");
}

bool service_find(const struct qm *qm, enum service_state *state, struct process *process, struct error *err)
{
    /* First, because it outlasts the renaming of the other records. */
    bool applying = process_alive(process_load(pid_file_of_applier(qm).s));
    bool certain = true;
    for (*state = 0; *state < SERVICE_STOPPED; (*state)++) {
        struct process found;
        certain = process_read(pid_file_path(qm, *state).s, &found, err) && certain;
        if (process_alive(found)) {
            if (process != NULL)
                *process = found;
            return true;
        }
    }
    *state = applying ? SERVICE_RESTARTING : SERVICE_STOPPED;
    return certain;
}

enum service_state service_state(const struct qm *qm, struct process *process)
{
    enum service_state state;
    service_find(qm, &state, process, NULL);
    return state;
}

bool pid_file_move(const struct qm *qm, enum service_state from, enum service_state to, struct error *err)
{
    return rename(pid_file_path(qm, from).s, pid_file_path(qm, to).s) == 0 || errno == ENOENT ||
           FAIL_ERRNO(err, "cannot rename %s", pid_file_path(qm, from).s);
}
