/* How far the resyncs have come. DRBD has no event for that, so it is asked, one question at a time. */
#include "base/clock.h"
#include "base/spawn.h"
#include "programs/mqhad/sources.h"
#include "system/drbd/config.h"
#include "system/drbd/events.h"

#define PROGRESS_INTERVAL_MS 2000

static bool take_line(void *context, char *text)
{
    struct daemon *daemon = context;
    struct drbd_line line = drbd_parse_line(text);
    for (int i = 0; text_is(line.object, "peer-device") && i < daemon->core.qm_count; i++) {
        const struct qm *qm = &daemon->core.qms[i].def;
        struct replica replica = {0};
        if (!text_is(line.resource, drbd_of(qm).name))
            continue;
        drbd_apply_line(&line, &replica);
        daemon_step(daemon,
                    (struct event){.kind = EVENT_PROGRESS, .id = qm->id, .kb = replica.out_of_sync_kb});
    }
    return true;
}

static int32_t on_progress(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    if (!child_pipe_read(&daemon->progress) || !child_pipe_lines(&daemon->progress, take_line, daemon)) {
        child_pipe_stop(&daemon->progress, daemon->loop);
        daemon->progress.retry_at = clock_now() + PROGRESS_INTERVAL_MS;
    }
    return 0;
}

void source_progress_tick(struct daemon *daemon)
{
    bool wanted = false;
    for (int i = 0; i < daemon->core.qm_count; i++)
        wanted = wanted || core_lasted(&daemon->core, &daemon->core.qms[i].no_progress, PROGRESS_INTERVAL_MS);
    if (wanted && child_pipe_due(&daemon->progress))
        child_pipe_start(&daemon->progress, daemon->loop,
                         ARGV("drbdsetup", "events2", "--now", "--statistics", "all"), on_progress, daemon);
}
