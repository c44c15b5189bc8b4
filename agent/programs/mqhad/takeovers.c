/* The workers of ha/takeover/ahead.h. */
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/daemon.h"

/* Behind the first workers, mqhad would be slow to start the others. */
#define RAISED_MS 3000

void takeovers_begin(struct daemon *daemon, const struct qm *qm)
{
    const struct cib_facts *cib = &daemon->core.cib;
    const struct cib_qm *resources = cib_find_qm(cib, qm->id);
    pid_t *worker = &daemon->takeovers[qm->slot];
    struct error err;
    if (*worker > 0 && waitpid(*worker, NULL, WNOHANG) == 0)
        return;
    spawn_raise_priority();
    daemon->raised_until = clock_now() + RAISED_MS;
    *worker = spawn_start(ARGV(WORKER_PROGRAM, "take-over", qm->id, cib->nodes[SELF].name,
                               endpoints_text(resources->addresses, resources->address_count).s),
                          -1, -1, -1, &err);
    if (*worker < 0)
        log_error("%s", err.text);
}

void takeovers_tick(struct daemon *daemon)
{
    for (pid_t *worker = daemon->takeovers; worker < daemon->takeovers + QM_MAX; worker++)
        if (*worker > 0 && waitpid(*worker, NULL, WNOHANG) != 0)
            *worker = 0;
    if (daemon->raised_until != 0 && clock_left(daemon->raised_until) == 0) {
        daemon->raised_until = 0;
        spawn_lower_priority();
    }
}
