/* The replicas' states and the progress of their resyncs, from drbdsetup events2. */
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/daemon.h"
#include "programs/mqhad/workers.h"
#include "system/drbd/config.h"
#include "system/drbd/events.h"

#define PROGRESS_INTERVAL_MS 2000

/* False if the state has to be read afresh. */
static bool take_drbd_line(void *context, char *text)
{
    struct daemon *daemon = context;
    if (text_is(text, WORKER_NO_DRBD)) {
        daemon->drbd.retry_at = clock_now() + CHILD_PIPE_LONG_RETRY_MS;
        return false;
    }
    struct drbd_line line = drbd_parse_line(text);
    if (line.kind == DRBD_LINE_COMPLETE) {
        daemon_step(daemon, (struct event){.kind = EVENT_DRBD_KNOWN});
        sd_notify(0, "READY=1"); /* Pacemaker starts after this, so the replicas' first steps are seen */
    }
    for (int i = 0; line.kind == DRBD_LINE_OBJECT && i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        if (text_is(line.resource, drbd_of(&qm->def).name)) {
            struct replica replica = qm->drbd;
            drbd_apply_line(&line, &replica);
            daemon_step(daemon, (struct event){.kind = EVENT_REPLICA, .id = qm->def.id, .replica = &replica});
        }
    }
    return line.kind != DRBD_LINE_SKIPPED;
}

static int32_t on_drbd(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    struct child_pipe *feed = &daemon->drbd;
    bool whole = child_pipe_read(feed);
    sources_read_causes(daemon);
    if (!whole || !child_pipe_lines(feed, take_drbd_line, daemon)) {
        log_warning("lost DRBD's events; reading its state again");
        child_pipe_stop(feed, daemon->loop);
        daemon_step(daemon, (struct event){.kind = EVENT_DRBD_LOST});
        sd_notify(0, "READY=1");
    }
    return 0;
}

static bool take_progress_line(void *context, char *text)
{
    struct daemon *daemon = context;
    struct drbd_line line = drbd_parse_line(text);
    for (int i = 0; text_is(line.object, "peer-device") && i < daemon->core.qm_count; i++) {
        const struct qm *qm = &daemon->core.qms[i].def;
        struct replica replica = {0};
        if (!text_is(line.resource, drbd_of(qm).name))
            continue;
        drbd_apply_line(&line, &replica);
        daemon_step(daemon, (struct event){.kind = EVENT_PROGRESS, .id = qm->id, .replica = &replica});
    }
    return true;
}

static int32_t on_progress(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    if (!child_pipe_read(&daemon->progress) ||
        !child_pipe_lines(&daemon->progress, take_progress_line, daemon)) {
        child_pipe_stop(&daemon->progress, daemon->loop);
        daemon->progress.retry_at = clock_now() + PROGRESS_INTERVAL_MS;
    }
    return 0;
}

/* DRBD has no event for the progress of a resync, so it is asked, one question at a time. */
static void ask_progress(struct daemon *daemon)
{
    bool wanted = false;
    for (int i = 0; i < daemon->core.qm_count; i++)
        wanted = wanted || core_lasted(&daemon->core, &daemon->core.qms[i].no_progress, PROGRESS_INTERVAL_MS);
    if (child_pipe_due(&daemon->progress) && wanted)
        child_pipe_start(&daemon->progress, daemon->loop,
                         ARGV("drbdsetup", "events2", "--now", "--statistics", "all"), on_progress, daemon);
}

void source_drbd_tick(struct daemon *daemon)
{
    if (child_pipe_due(&daemon->drbd)) {
        child_pipe_start(&daemon->drbd, daemon->loop, ARGV(WORKER_PROGRAM, "drbd-events"), on_drbd, daemon);
        if (daemon->drbd.fd < 0)
            sd_notify(0, "READY=1");
    }
    ask_progress(daemon);
}
