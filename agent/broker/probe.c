#include "broker/probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"

bool probe_ready(int port, const char *request, const char *ready, int wait_ms, int gap_ms)
{
    struct sockaddr_in broker = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, (struct sockaddr *)&broker, sizeof broker) != 0 && errno != EINPROGRESS))
        return false;
    int64_t deadline = clock_now() + wait_ms;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, wait_ms) != 1 ||
        send(fd, request, strlen(request), MSG_NOSIGNAL) != (ssize_t)strlen(request))
        return false;

    char reply[4096];
    size_t used = 0;
    while (used < sizeof reply && poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1,
                                       used > 0 ? gap_ms : clock_left(deadline)) == 1) {
        ssize_t got = recv(fd, reply + used, sizeof reply - used, 0);
        if (got <= 0)
            break;
        used += (size_t)got;
        if (memmem(reply, used, ready, strlen(ready)) != NULL)
            return true;
    }
    return false;
}

bool probe_port_free(int port)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int on = 1;
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(fd, (struct sockaddr *)&any, sizeof any) == 0;
}
