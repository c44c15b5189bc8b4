#include "system/tls/tcp.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/ip.h"

#define SLICE_MS 25
#define DEAD_PEER_S 10

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* A connection holds the command lock, so one whose peer has lost power must end by itself. */
static int tuned(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 2);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_PEER_S * 1000);
    return fd;
}

/* What the network says about a machine that it cannot reach. A blackhole route gives EINVAL. Any other error
 * is a refusal or a fault of this machine, and is no sign that the other is silent. */
static bool unreachable(int cause)
{
    return cause == ENETUNREACH || cause == EHOSTUNREACH || cause == ENETDOWN || cause == EHOSTDOWN ||
           cause == ENONET || cause == ENOPROTOOPT || cause == ETIMEDOUT || cause == EINVAL;
}

/* Keeps the most telling cause: a refusal, then a local fault, then silence. */
static void note_failure(int *worst, int cause)
{
    if (*worst != ECONNREFUSED && !unreachable(cause))
        *worst = cause == ECONNRESET ? ECONNREFUSED : cause;
}

static int begin(const char *address, int port, int *worst)
{
    struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    errno = EAFNOSUPPORT;
    int fd = inet_pton(AF_INET, address, &to.sin_addr) == 1
                 ? socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
                 : -1;
    if (fd < 0 || (connect(fd, (struct sockaddr *)&to, sizeof to) != 0 && errno != EINPROGRESS)) {
        note_failure(worst, errno);
        file_close(&fd);
    }
    return fd;
}

int tcp_dial(const char *const *addresses, int count, int port, int wait_ms)
{
    return tcp_dial_with_spares(addresses, count, 0, port, wait_ms);
}

int tcp_dial_with_spares(const char *const *addresses, int count, int spares, int port, int wait_ms)
{
    assert(count <= TCP_DIAL_MAX);
    int worst = ETIMEDOUT;
    int ignored = 0;
    struct pollfd tries[TCP_DIAL_MAX];
    int pending = 0;
    for (int i = 0; i < count; i++) {
        tries[i] = (struct pollfd){.fd = begin(addresses[i], port, i < count - spares ? &worst : &ignored),
                                   .events = POLLOUT};
        pending += tries[i].fd >= 0;
    }

    int connected = -1;
    int spare = -1;
    for (int slices = wait_ms / SLICE_MS; slices > 0 && pending > 0 && connected < 0;) {
        int ready = poll(tries, (nfds_t)count, SLICE_MS);
        if (ready < 0 && errno != EINTR) {
            note_failure(&worst, errno);
            break;
        }
        slices -= ready == 0;
        for (int i = 0; ready > 0 && connected < 0 && i < count; i++) {
            int cause = 0;
            socklen_t size = sizeof cause;
            if (tries[i].revents == 0)
                continue;
            if (getsockopt(tries[i].fd, SOL_SOCKET, SO_ERROR, &cause, &size) != 0)
                cause = errno;
            pending--;
            if (cause == 0 && i >= count - spares) {
                file_close(&spare);
                spare = tuned(tries[i].fd);
                slices = 1;
            } else if (cause == 0) {
                connected = tuned(tries[i].fd);
            } else {
                note_failure(i < count - spares ? &worst : &ignored, cause);
                close(tries[i].fd);
            }
            tries[i].fd = -1;
        }
    }
    for (int i = 0; i < count; i++)
        file_close(&tries[i].fd);
    if (connected >= 0)
        file_close(&spare);
    errno = worst;
    return connected >= 0 ? connected : spare;
}

int tcp_dial_from(const char *own_address, int own_port, const char *address, int port, int wait_ms)
{
    struct in6_addr own = ip_of(own_address), other = ip_of(address);
    union ip_socket_address from = ip_socket_address(&own, own_port), to = ip_socket_address(&other, port);
    const struct timeval wait = {wait_ms / 1000, (suseconds_t)(wait_ms % 1000) * 1000};
    int fd = socket(ip_family(&own), SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof wait) == 0 &&
        bind(fd, &from.any, sizeof from) == 0 && connect(fd, &to.any, sizeof to) == 0)
        return tuned(fd);
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    file_close(&fd);
    errno = cause;
    return -1;
}

int tcp_listen(int port, struct error *err)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        if (bind(fd, (struct sockaddr *)&any, sizeof any) == 0 && listen(fd, SOMAXCONN) == 0)
            return fd;
    }
    error_set_errno(err, "cannot listen on port %d", port);
    file_close(&fd);
    return -1;
}

int tcp_accept(int listener, int wait_ms, char from[16])
{
    struct pollfd waiting = {.fd = listener, .events = POLLIN};
    if (poll(&waiting, 1, wait_ms) != 1)
        return -1;
    struct sockaddr_in caller;
    socklen_t size = sizeof caller;
    int fd = accept4(listener, (struct sockaddr *)&caller, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return -1;
    inet_ntop(AF_INET, &caller.sin_addr, from, 16);
    return tuned(fd);
}
