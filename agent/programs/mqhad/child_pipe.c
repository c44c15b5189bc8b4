#include "programs/mqhad/child_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"

#define CHILD_PIPE_RETRY_MS 500

bool child_pipe_due(struct child_pipe *feed)
{
    if (feed->fd < 0 && feed->pid > 0 && waitpid(feed->pid, NULL, WNOHANG) != 0)
        feed->pid = 0;
    return feed->fd < 0 && feed->pid <= 0 && clock_left(feed->retry_at) == 0;
}

void child_pipe_start(struct child_pipe *feed, qb_loop_t *loop, const char *const *argv,
                      qb_loop_poll_dispatch_fn on_data, void *context)
{
    int ends[2];
    struct error err;
    feed->retry_at = clock_now() + CHILD_PIPE_RETRY_MS;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    feed->pid = spawn_start(argv, -1, ends[1], -1, &err);
    close(ends[1]);
    if (feed->pid < 0) {
        log_error("%s", err.text);
        feed->retry_at = clock_now() + CHILD_PIPE_LONG_RETRY_MS;
        close(ends[0]);
        return;
    }
    feed->fd = ends[0];
    feed->used = 0;
    fcntl(feed->fd, F_SETFL, O_NONBLOCK);
    qb_loop_poll_add(loop, QB_LOOP_MED, feed->fd, POLLIN, context, on_data);
}

void child_pipe_stop(struct child_pipe *feed, qb_loop_t *loop)
{
    if (feed->fd < 0)
        return;
    qb_loop_poll_del(loop, feed->fd);
    file_close(&feed->fd);
    kill(feed->pid, SIGKILL);
    if (clock_left(feed->retry_at) < CHILD_PIPE_RETRY_MS)
        feed->retry_at = clock_now() + CHILD_PIPE_RETRY_MS;
}

bool child_pipe_read(struct child_pipe *feed)
{
    ssize_t got = read(feed->fd, feed->buffer + feed->used, sizeof feed->buffer - feed->used);
    if (got > 0)
        feed->used += (size_t)got;
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

void child_pipe_consume(struct child_pipe *feed, size_t size)
{
    feed->used -= size;
    memmove(feed->buffer, feed->buffer + size, feed->used);
}

bool child_pipe_lines(struct child_pipe *feed, bool (*take)(void *context, char *line), void *context)
{
    for (char *end; (end = memchr(feed->buffer, '\n', feed->used)) != NULL;) {
        *end = '\0';
        if (!take(context, feed->buffer))
            return false;
        child_pipe_consume(feed, (size_t)(end - feed->buffer) + 1);
    }
    return feed->used < sizeof feed->buffer;
}
