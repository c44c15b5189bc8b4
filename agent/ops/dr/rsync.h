/* Both ends of one run of rsync, through a link. The receiver takes no argument from the sender but those
 * that rsync's own daemon allows, and that daemon is confined to one queue manager's copies. */
#pragma once

#include "core/qm.h"
#include "system/tls/link.h"

struct rsync_order {
    const char *source;
    const char *pipe_program; /* one that calls rsync_pipe when it is run as "PROGRAM pipe FD ..." */
    bool compare;             /* the files' contents, and not only their sizes and times */
    bool first;               /* the far site has nothing, so half a file is worth keeping */
    int64_t rate_kb;
};

/* After each, *intact says whether the link can be used again. */
bool rsync_send(struct link *link, const struct rsync_order *order, link_watch_fn *watch, void *context,
                bool *intact, struct error *err);
bool rsync_receive(struct link *link, const struct qm *qm, link_watch_fn *watch, void *context, bool *intact,
                   struct error *err);

/* rsync's "remote shell": joins standard input and output to that descriptor. Gives the exit status. */
int rsync_pipe(const char *descriptor);
