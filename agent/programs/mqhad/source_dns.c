/* Keeps mqha-dnswatch running. Its news comes as files, which source_store.c reads. */
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/sources.h"

static int32_t on_end(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    child_pipe_stop(&daemon->dns, daemon->loop);
    return 0;
}

void source_dns_tick(struct daemon *daemon)
{
    if (child_pipe_due(&daemon->dns))
        child_pipe_start(&daemon->dns, daemon->loop, ARGV(DNS_WATCH_PROGRAM), on_end, daemon);
}
