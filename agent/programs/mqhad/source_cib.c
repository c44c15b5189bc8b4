/* The facts in the CIB, from mqha-cibwatch. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ops/qm/follow.h"
#include "programs/mqhad/daemon.h"
#include "state/stonith_file.h"

#define FENCING_AGAIN_MS 1000
#define FOLLOW_AGAIN_MS 5000

static int32_t on_cib(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    struct child_pipe *feed = &daemon->cib;
    struct cib_facts *facts = must(calloc(1, sizeof *facts));
    bool open = child_pipe_read(feed);
    sources_read_causes(daemon);
    for (struct cib_frame frame; open && feed->used >= sizeof frame;) {
        memcpy(&frame, feed->buffer, sizeof frame);
        if (frame.build != CIB_FRAME_BUILD || frame.size > sizeof *facts) {
            log_warning("mqha has been upgraded; ending, so that the new daemon starts");
            daemon->exit_status = 1;
            qb_loop_stop(daemon->loop);
            break;
        }
        if (feed->used < sizeof frame + frame.size)
            break;
        memcpy(facts, feed->buffer + sizeof frame, frame.size);
        child_pipe_consume(feed, sizeof frame + frame.size);
        daemon_step(daemon, (struct event){.kind = EVENT_CIB, .cib = facts});
    }
    if (!open) {
        child_pipe_stop(feed, daemon->loop);
        daemon_step(daemon, (struct event){.kind = EVENT_CIB, .cib = facts});
    }
    free(facts);
    return 0;
}

static void check_fencing(struct daemon *daemon)
{
    const struct cib_facts *cib = &daemon->core.cib;
    if (cib->known && clock_left(daemon->fencing_after) == 0 &&
        (cib->fence_delay_due || cib->stonith != stonith_recorded())) {
        daemon->fencing_after = clock_now() + FENCING_AGAIN_MS;
        effects_tend_fencing(daemon);
    }
}

static void check_definitions(struct daemon *daemon)
{
    const struct core *core = &daemon->core;
    for (int i = 0; i < core->qm_count && clock_left(daemon->follow_after) == 0; i++) {
        if (follow_due(&core->qms[i].def, cib_find_qm(&core->cib, core->qms[i].def.id))) {
            daemon->follow_after = clock_now() + FOLLOW_AGAIN_MS;
            effects_follow_definitions(daemon);
        }
    }
}

void source_cib_tick(struct daemon *daemon)
{
    check_fencing(daemon);
    check_definitions(daemon);
    if (daemon->core.cib.known || daemon->cib_known_at == 0)
        daemon->cib_known_at = clock_now();
    if (child_pipe_due(&daemon->cib))
        child_pipe_start(&daemon->cib, daemon->loop,
                         ARGV(CIB_WATCH_PROGRAM, text_of("%d", daemon->core.group.self.id).s), on_cib,
                         daemon);
}
