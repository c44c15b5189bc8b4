/* The vitals of each queue manager: this node's from mqha-worker check, and the peer's from mqha-worker
 * peer-vitals. Each line is an object by uid, in which null stands for unknown. */
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/daemon.h"

struct feed {
    struct daemon *daemon;
    enum side side;
};

/* news is NULL if the worker has ended. */
static void tell(struct feed feed, const json_t *news)
{
    for (int i = 0; i < feed.daemon->core.qm_count; i++) {
        const struct qm *qm = &feed.daemon->core.qms[i].def;
        const json_t *json = json_object_get(news, qm->uid);
        struct vitals own = vitals_from_json(json);
        struct peer_vitals peer = vitals_of_peer_from_json(json);
        if (json != NULL || news == NULL)
            daemon_step(feed.daemon,
                        (struct event){.kind = feed.side == SELF ? EVENT_VITALS : EVENT_PEER_VITALS,
                                       .id = qm->id,
                                       .vitals = &own,
                                       .peer_vitals = &peer});
    }
}

static bool take_line(void *context, char *line)
{
    json_auto_t *news = json_loads(line, 0, NULL);
    tell(*(struct feed *)context, news);
    return true;
}

static int32_t on_vitals(int32_t fd, int32_t revents, void *context)
{
    (void)revents;
    struct daemon *daemon = context;
    struct feed feed = {daemon, fd == daemon->vitals[SELF].fd ? SELF : PEER};
    struct child_pipe *pipe = &daemon->vitals[feed.side];
    bool open = child_pipe_read(pipe);
    source_store_drain(daemon);
    if (!open || !child_pipe_lines(pipe, take_line, &feed)) {
        child_pipe_stop(pipe, daemon->loop);
        tell(feed, NULL);
    }
    return 0;
}

void source_vitals_tick(struct daemon *daemon)
{
    for (enum side side = SELF; side <= PEER; side++)
        if (child_pipe_due(&daemon->vitals[side]))
            child_pipe_start(&daemon->vitals[side], daemon->loop,
                             ARGV(WORKER_PROGRAM, side == SELF ? "check" : "peer-vitals"), on_vitals, daemon);
}
