/* A stand-alone queue manager runs under systemd, and starts at boot for as long as it has not been ended. */
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "ha/service/service.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"

static struct text unit_of(const struct qm *qm)
{
    return text_of("mqha-qm@%s.service", qm->id);
}

static bool switch_unit(const struct qm *qm, const char *verb, struct error *err)
{
    if (!spawn_run(ARGV("systemctl", verb, "--now", unit_of(qm).s), NULL, AWAIT_BROKER_MS, NULL, err))
        return false;
    sync(); /* systemd does not sync the links that it makes */
    return true;
}

static bool await_ready(const struct qm *qm, struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_SHORT_MS;
    while (service_state(qm, NULL) == SERVICE_STOPPED)
        if (!RUN(NULL, "systemctl", "is-active", unit_of(qm).s) || !clock_retry(deadline, AWAIT_POLL_MS))
            return FAIL(err, FAULT_FAILED, "%s did not start; 'journalctl -u %s' says why", qm->name,
                        unit_of(qm).s);
    return service_await_ready(qm, err);
}

bool standalone_start(const struct qm *qm, struct error *err)
{
    RUN(NULL, "systemctl", "reset-failed", unit_of(qm).s);
    if (!switch_unit(qm, "enable", err))
        return false;
    if (!await_ready(qm, err)) {
        standalone_stop(qm, NULL);
        return false;
    }
    say("%s is running.", qm->name);
    return true;
}

bool standalone_restart(const struct qm *qm, struct error *err)
{
    RUN(NULL, "systemctl", "reset-failed", unit_of(qm).s);
    return spawn_run(ARGV("systemctl", "restart", unit_of(qm).s), NULL, AWAIT_BROKER_MS, NULL, err) &&
           await_ready(qm, err);
}

bool standalone_stop(const struct qm *qm, struct error *err)
{
    return switch_unit(qm, "disable", err);
}
