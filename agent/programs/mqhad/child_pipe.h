/* A child process whose output is one of the daemon's sources. */
#pragma once

#include <qb/qbloop.h>
#include <sys/types.h>

#include "programs/mqhad/cib_frame.h"

/* For a source that cannot work until an operator installs something. */
#define CHILD_PIPE_LONG_RETRY_MS 30000

struct child_pipe {
    pid_t pid;
    int fd; /* -1 while it is not running */
    int64_t retry_at;
    size_t used;
    char buffer[sizeof(struct cib_frame) + sizeof(struct cib_facts)];
};

/* Reaps a child that was stopped, and says whether to start the next. Call it at every tick. */
bool child_pipe_due(struct child_pipe *feed);

void child_pipe_start(struct child_pipe *feed, qb_loop_t *loop, const char *const *argv,
                      qb_loop_poll_dispatch_fn on_data, void *context);

/* Kills the child and does not wait for it. A later retry_at is kept. */
void child_pipe_stop(struct child_pipe *feed, qb_loop_t *loop);

/* Adds to the buffer. False at the end of the feed. */
bool child_pipe_read(struct child_pipe *feed);
void child_pipe_consume(struct child_pipe *feed, size_t size);

/* Consumes each whole line. False as soon as `take` is, or if a line outgrows the buffer. */
bool child_pipe_lines(struct child_pipe *feed, bool (*take)(void *context, char *line), void *context);
