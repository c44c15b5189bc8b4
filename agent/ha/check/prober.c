#include "ha/check/prober.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"

struct prober prober_of(probe_fn *probe, bool lasting)
{
    return (struct prober){probe, lasting, .fd = -1};
}

/* The child ends when its socket is closed. */
static void start_child(struct prober *prober, const struct qm *qm)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    if (spawn_detach(ends[1]) == 0) {
        spawn_raise_priority();
        for (unsigned char byte; read(SPAWN_KEPT_FD, &byte, 1) == 1;) {
            byte = (unsigned char)prober->probe(qm);
            send(SPAWN_KEPT_FD, &byte, 1, MSG_NOSIGNAL);
        }
        _exit(0);
    }
    close(ends[1]);
    prober->fd = ends[0];
}

void prober_ask(struct prober *prober, const struct qm *qm, int pause_ms)
{
    if (prober->began != 0 || (prober->ended != 0 && clock_now() - prober->ended < pause_ms))
        return;
    if (prober->fd < 0)
        start_child(prober, qm);
    if (send(prober->fd, "", 1, MSG_NOSIGNAL) == 1)
        prober->began = clock_now();
}

void prober_collect(struct prober *prober)
{
    unsigned char result;
    bool answered = read(prober->fd, &result, 1) == 1;
    prober->ended = clock_now();
    prober->took_ms = answered ? (int)MIN(prober->ended - prober->began, INT_MAX) : 0;
    prober->result = answered ? result : 0;
    prober->began = 0;
    if (!answered || !prober->lasting)
        file_close(&prober->fd);
}

int prober_wait_ms(const struct prober *prober)
{
    int64_t waiting_ms = prober->began != 0 ? clock_now() - prober->began : 0;
    return (int)MIN(MAX(waiting_ms, prober->took_ms), INT_MAX);
}

void prober_rest(struct prober *prober)
{
    if (prober->began != 0)
        return;
    file_close(&prober->fd);
    *prober = prober_of(prober->probe, prober->lasting);
}
