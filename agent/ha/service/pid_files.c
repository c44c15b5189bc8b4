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

enum service_state service_state(const struct qm *qm, struct process *process)
{
    /* First, because it outlasts the renaming of the other records. */
    bool applying = process_alive(process_load(pid_file_of_applier(qm).s));
    for (int state = 0; state < SERVICE_STOPPED; state++) {
        struct process found = process_load(pid_file_path(qm, (enum service_state)state).s);
        if (process_alive(found)) {
            if (process != NULL)
                *process = found;
            return (enum service_state)state;
        }
    }
    return applying ? SERVICE_RESTARTING : SERVICE_STOPPED;
}

bool pid_file_move(const struct qm *qm, enum service_state from, enum service_state to, struct error *err)
{
    return rename(pid_file_path(qm, from).s, pid_file_path(qm, to).s) == 0 || errno == ENOENT ||
           FAIL_ERRNO(err, "cannot rename %s", pid_file_path(qm, from).s);
}
