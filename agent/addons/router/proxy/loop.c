#include "addons/router/proxy/loop.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"

#define UNREAD_DEADLINE_MS 120000

void loop_want(struct loop *loop, struct watch *watch, uint32_t events)
{
    if (events == watch->events)
        return;
    int operation = watch->events == 0 ? EPOLL_CTL_ADD : events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
    if (epoll_ctl(loop->fd, operation, watch->fd, &(struct epoll_event){events, {.ptr = watch}}) == 0)
        watch->events = events;
}

void loop_close(struct loop *loop, struct watch *watch)
{
    loop_want(loop, watch, 0);
    file_close(&watch->fd);
    for (int i = 0; i < loop->count; i++)
        if (loop->ready[i].data.ptr == watch)
            loop->ready[i].data.ptr = NULL;
}

void loop_run_once(struct loop *loop, int wait_ms)
{
    loop->count = epoll_wait(loop->fd, loop->ready, COUNT(loop->ready), wait_ms);
    loop->now = clock_now();
    for (int i = 0; i < loop->count; i++) {
        const struct watch *watch = loop->ready[i].data.ptr;
        if (watch != NULL)
            watch->handle(watch->owner, loop->ready[i].events);
    }
    loop->count = 0;
}

static int open_for(const struct place *place, union ip_socket_address *address)
{
    *address = ip_socket_address(&place->ip, place->port);
    return socket(ip_family(&place->ip), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void set(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* Keep-alive finds a peer that died with all that we sent acknowledged. */
static void tune(int fd, int idle_s)
{
    set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle_s);
    set(fd, IPPROTO_TCP, TCP_KEEPINTVL, 2);
    set(fd, IPPROTO_TCP, TCP_KEEPCNT, 5);
}

int socket_listen(const struct place *place, struct error *err)
{
    union ip_socket_address address;
    int fd = open_for(place, &address);
    if (fd >= 0) {
        set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        set(fd, IPPROTO_IP, IP_FREEBIND, 1);
        /* The clients' sockets inherit these. */
        tune(fd, 60);
        set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, UNREAD_DEADLINE_MS);
    }
    if (fd < 0 || bind(fd, &address.any, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0) {
        if (errno == EADDRINUSE)
            error_set(
                err, FAULT_REFUSED,
                "port %d is taken, perhaps by a broker, which listens on every address; set another port "
                "in the router's 'listen'",
                place->port);
        else
            error_set_errno(err, "cannot listen on %s", place_text(place).s);
        file_close(&fd);
    }
    return fd;
}

int socket_dial(const struct place *place)
{
    union ip_socket_address address;
    int fd = open_for(place, &address);
    if (fd < 0)
        return -1;
    tune(fd, 5);
    if (connect(fd, &address.any, sizeof address) != 0 && errno != EINPROGRESS) {
        int cause = errno;
        file_close(&fd);
        errno = cause;
    }
    return fd;
}

int socket_outcome(int fd)
{
    int cause = 0;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) == 0 ? cause : errno;
}

bool socket_own_fault(int cause)
{
    return cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS ||
           cause == EADDRNOTAVAIL;
}
