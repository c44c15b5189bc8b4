/* How full the mounted volumes are. */
#include "base/clock.h"
#include "programs/mqhad/sources.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"

#define USAGE_INTERVAL_MS 2000

void source_usage_tick(struct daemon *daemon)
{
    if (clock_left(daemon->usage_at) > 0)
        return;
    daemon->usage_at = clock_now() + USAGE_INTERVAL_MS;
    for (int i = 0; i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        struct usage usage;
        if (qm->replica.role == ROLE_PRIMARY && !qm->replica.frozen &&
            filesystem_usage(path_mount(&qm->def).s, &usage) && usage.percent != qm->usage_percent)
            daemon_step(daemon,
                        (struct event){.kind = EVENT_USAGE, .id = qm->def.id, .percent = usage.percent});
    }
}
