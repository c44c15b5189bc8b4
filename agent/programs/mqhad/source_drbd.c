/* The replicas' states, from drbdsetup events2. */
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/spawn.h"
#include "programs/mqhad/sources.h"
#include "system/drbd/control.h"
#include "system/drbd/events.h"

/* False if the state has to be read afresh. */
static bool take_drbd_line(void *context, char *text)
{
    struct daemon *daemon = context;
    struct drbd_line line = drbd_parse_line(text);
    if (line.kind == DRBD_LINE_COMPLETE) {
        daemon_step(daemon, (struct event){.kind = EVENT_DRBD_KNOWN});
        sd_notify(0, "READY=1"); /* Pacemaker starts after this, so the replicas' first steps are seen */
    }
    for (int i = 0; line.kind == DRBD_LINE_OBJECT && i < daemon->core.qm_count; i++) {
        const struct core_qm *qm = &daemon->core.qms[i];
        if (text_is(line.resource, drbd_of(&qm->def).name)) {
            struct replica replica = qm->replica;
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
        log_warning("lost DRBD's events; reading its state afresh");
        child_pipe_stop(feed, daemon->loop);
        daemon_step(daemon, (struct event){.kind = EVENT_DRBD_LOST});
        sd_notify(0, "READY=1");
    }
    return 0;
}

void source_drbd_tick(struct daemon *daemon)
{
    if (!child_pipe_due(&daemon->drbd))
        return;
    struct error err;
    if (drbd_module(&err) != 0) {
        child_pipe_start(&daemon->drbd, daemon->loop, ARGV("drbdsetup", "events2", "all"), on_drbd, daemon);
    } else {
        log_error("%s", err.text);
        daemon->drbd.retry_at = clock_now() + CHILD_PIPE_LONG_RETRY_MS;
    }
    if (daemon->drbd.fd < 0)
        sd_notify(0, "READY=1");
}
