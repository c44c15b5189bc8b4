/* The state of encryption, from mqha-worker encryption. */
#include "base/paths.h"
#include "base/spawn.h"
#include "programs/mqhad/daemon.h"

static bool take_line(void *context, char *line)
{
    json_auto_t *news = json_loads(line, 0, NULL);
    ((struct daemon *)context)->encryption = report_encryption_from_json(news);
    return true;
}

static int32_t on_encryption(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    if (!child_pipe_read(&daemon->keys) || !child_pipe_lines(&daemon->keys, take_line, daemon)) {
        child_pipe_stop(&daemon->keys, daemon->loop);
        daemon->encryption = (struct encryption_report){0};
    }
    return 0;
}

void source_encryption_tick(struct daemon *daemon)
{
    if (child_pipe_due(&daemon->keys))
        child_pipe_start(&daemon->keys, daemon->loop, ARGV(WORKER_PROGRAM, "encryption"), on_encryption,
                         daemon);
}
