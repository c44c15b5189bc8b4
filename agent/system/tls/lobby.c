#include "system/tls/lobby.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/crowd.h"
#include "base/file.h"
#include "base/ip.h"
#include "system/tls/tcp.h"

#define RECORD_HEAD 5
#define RECORD_MAX 16384
#define RECORD_HANDSHAKE 22
#define SWEEP_MS 1000

struct guest {
    int fd; /* -1 in a free place */
    struct in6_addr source;
    int64_t since;
};

struct lobby {
    int listener;
    lobby_admits_fn *admits;
    const void *context;
    struct guest guests[LOBBY_MAX];
};

struct lobby *lobby_open(int port, lobby_admits_fn *admits, const void *context, struct error *err)
{
    int listener = tcp_listen(port, err);
    if (listener < 0)
        return NULL;
    struct lobby *lobby = must(malloc(sizeof *lobby));
    *lobby = (struct lobby){.listener = listener, .admits = admits, .context = context};
    for (int i = 0; i < LOBBY_MAX; i++)
        lobby->guests[i].fd = -1;
    return lobby;
}

void lobby_close(struct lobby **lobby)
{
    if (*lobby == NULL)
        return;
    for (int i = 0; i < LOBBY_MAX; i++)
        file_close(&(*lobby)->guests[i].fd);
    file_close(&(*lobby)->listener);
    free(*lobby);
    *lobby = NULL;
}

static struct guest *make_room(struct lobby *lobby)
{
    struct crowd_member members[LOBBY_MAX];
    for (int i = 0; i < LOBBY_MAX; i++) {
        struct guest *guest = &lobby->guests[i];
        if (guest->fd < 0)
            return guest;
        members[i] = (struct crowd_member){guest->source, guest->since, guest};
    }
    struct guest *loser = crowd_loser(members, LOBBY_MAX);
    file_close(&loser->fd);
    return loser;
}

static void admit(struct lobby *lobby)
{
    char from[16];
    int fd = tcp_accept(lobby->listener, 0, from);
    if (fd >= 0 && (lobby->admits == NULL || lobby->admits(from, lobby->context)))
        *make_room(lobby) = (struct guest){fd, ip_of(from), clock_now()};
    else
        file_close(&fd);
}

/* What is no TLS handshake counts as whole, since it is refused at once. Otherwise poll stays quiet until the
 * rest has come. */
static bool has_spoken(int fd)
{
    uint8_t head[RECORD_HEAD];
    int have = 0, need = RECORD_HEAD;
    if (recv(fd, head, sizeof head, MSG_PEEK) == RECORD_HEAD && head[0] == RECORD_HANDSHAKE) {
        int size = head[3] << 8 | head[4];
        need += size <= RECORD_MAX ? size : 0;
    }
    bool whole = ioctl(fd, FIONREAD, &have) == 0 && have >= need;
    setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &(int){whole ? 1 : need}, sizeof(int));
    return whole;
}

/* The longest waiting of those that have spoken. Only the others can be overdue, so that a pause of this
 * machine costs nobody a connection. */
static struct guest *sweep(struct lobby *lobby, const struct pollfd *waits)
{
    struct guest *first = NULL;
    int64_t now = clock_now();
    for (int i = 0; i < LOBBY_MAX; i++) {
        struct guest *guest = &lobby->guests[i];
        if (waits[i].revents != 0 && has_spoken(guest->fd))
            first = first == NULL || guest->since < first->since ? guest : first;
        else if ((waits[i].revents & ~POLLIN) != 0 || now - guest->since >= LOBBY_STAY_MS)
            file_close(&guest->fd);
    }
    return first;
}

int lobby_next(struct lobby *lobby, int wait_ms, char from[16])
{
    int64_t deadline = clock_now() + wait_ms;
    do {
        struct pollfd waits[LOBBY_MAX + 1] = {[LOBBY_MAX] = {lobby->listener, POLLIN, 0}};
        for (int i = 0; i < LOBBY_MAX; i++)
            waits[i] = (struct pollfd){lobby->guests[i].fd, POLLIN | POLLRDHUP, 0};
        int left = clock_left(deadline);
        poll(waits, COUNT(waits), left < SWEEP_MS ? left : SWEEP_MS);
        struct guest *guest = sweep(lobby, waits);
        if (guest != NULL) {
            int fd = guest->fd;
            guest->fd = -1;
            memcpy(from, ip_text(&guest->source).s, 16);
            return fd;
        }
        if (waits[LOBBY_MAX].revents != 0)
            admit(lobby);
    } while (clock_left(deadline) > 0);
    return -1;
}
