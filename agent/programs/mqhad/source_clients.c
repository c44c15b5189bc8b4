/* Keeps mqha-clientwatch running. It gives no events, and its output serves only to show its end. */
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/sources.h"

static int32_t on_end(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    child_pipe_stop(&daemon->clients, daemon->loop);
    return 0;
}

void source_clients_tick(struct daemon *daemon)
{
    if (child_pipe_due(&daemon->clients))
        child_pipe_start(&daemon->clients, daemon->loop, ARGV(CLIENT_WATCH_PROGRAM), on_end, daemon);
}
