/* Corosync's members and links. */
#include <poll.h>
#include <string.h>

#include "base/log.h"
#include "programs/mqhad/daemon.h"

static void read_membership(struct daemon *daemon)
{
    struct membership membership = {0};
    if (!membership_read(daemon->membership, &membership)) {
        log_warning("lost Corosync; the peer's state is unknown");
        qb_loop_poll_del(daemon->loop, membership_fd(daemon->membership));
        membership_close(daemon->membership);
        daemon->membership = NULL;
    }
    if (memcmp(&membership, &daemon->core.membership, sizeof membership) != 0)
        daemon_step(daemon, (struct event){.kind = EVENT_MEMBERSHIP, .membership = &membership});
}

static int32_t on_membership(int32_t fd, int32_t revents, void *context)
{
    (void)fd;
    (void)revents;
    struct daemon *daemon = context;
    if (daemon->membership != NULL)
        read_membership(daemon);
    return 0;
}

void source_membership_drain(struct daemon *daemon)
{
    if (daemon->membership != NULL &&
        poll(&(struct pollfd){.fd = membership_fd(daemon->membership), .events = POLLIN}, 1, 0) == 1)
        read_membership(daemon);
}

static void look_eagerly(void *context)
{
    struct daemon *daemon = context;
    daemon->eager = daemon->membership != NULL && daemon->core.witness.configured &&
                    timing_of(daemon->core.group.timing).eager;
    if (!daemon->eager)
        return;
    qb_loop_timer_add(daemon->loop, QB_LOOP_HIGH, (uint64_t)EAGER_LOOK_MS * 1000000, daemon, look_eagerly,
                      NULL);
    read_membership(daemon);
}

void source_membership_tick(struct daemon *daemon)
{
    if (!daemon->eager)
        look_eagerly(daemon);
    if (daemon->membership == NULL && (daemon->membership = membership_open(&daemon->core.group)) != NULL)
        qb_loop_poll_add(daemon->loop, QB_LOOP_HIGH, membership_fd(daemon->membership), POLLIN, daemon,
                         on_membership);
    if (daemon->membership != NULL)
        read_membership(daemon);
}
