/* mqhad's socket (state/control/client.h). Nothing here waits for a client, and their number is bounded. */
#include <errno.h>
#include <poll.h>
#include <qb/qbdefs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crowd.h"
#include "base/file.h"
#include "programs/mqhad/daemon.h"
#include "state/control/client.h"

#define REQUEST_MAX 4096
#define CLIENT_MAX 32
#define STATUS_HOLD_MS 1000
#define HOLD_CHECK_MS 5

struct client {
    int64_t since; /* 0 while the slot is free */
    int fd;
    uid_t user;
    char *reply; /* NULL until the request has come */
    size_t sent;
    uint64_t awaits;    /* the writer's progress at which all that the reply tells is stored */
    int64_t hold_until; /* the reply waits no longer for that */
};

static struct {
    struct daemon *daemon;
    int listener;
    struct client clients[CLIENT_MAX];
} server;

static bool record(const json_t *request, bool root, struct error *err)
{
    enum notice_kind kind = catalogue_find(json_text(request, "id"));
    if (!root)
        return FAIL(err, FAULT_DENIED, "only root may record a notice");
    if (kind != NOTICE_CHOSEN && kind != NOTICE_FORCED && kind != NOTICE_KEYS_RENEWED &&
        kind != NOTICE_VERIFIED && kind != NOTICE_FELL_BACK && kind != NOTICE_REPAIRED &&
        kind != NOTICE_BROKER_KILLED)
        return FAIL(err, FAULT_USAGE, "only the daemon gives that notice");
    struct text now = clock_iso(clock_wall());
    struct notice notice =
        notice_make(kind, (struct notice_fields){json_text(request, "qm"),
                                                 server.daemon->core.group.peer.name, NULL, now.s});
    daemon_step(server.daemon, (struct event){.kind = EVENT_NOTICE, .notice = &notice});
    return true;
}

static json_t *answer(const json_t *request, bool root)
{
    struct error err = {FAULT_USAGE, "mqhad does not know that request"};
    const char *operation = json_text(request, "operation");
    if (text_is(operation, "status"))
        return report_build(server.daemon);
    if (text_is(operation, "vitals"))
        return report_vitals(server.daemon);
    if (text_is(operation, "record") && record(request, root, &err))
        return must(json_object());
    return must(json_pack("{ss si}", "error", err.text, "fault", (int)err.kind));
}

static void drop(struct client *client)
{
    if (client->since == 0)
        return;
    qb_loop_poll_del(server.daemon->loop, client->fd);
    close(client->fd);
    free(client->reply);
    *client = (struct client){0};
}

static int32_t on_client(int32_t fd, int32_t events, void *context);

/* A reply waits until the notices that led to it are in the journal, while the loop goes on. Status waits
 * only briefly, so that it still answers when the root disk hangs. */
static void send_when_stored(void *context)
{
    struct client *client = context;
    if (client->reply == NULL)
        return;
    if (writer_progress(server.daemon->writer).done >= client->awaits || clock_left(client->hold_until) == 0)
        qb_loop_poll_mod(server.daemon->loop, QB_LOOP_MED, client->fd, POLLOUT, client, on_client);
    else
        qb_loop_timer_add(server.daemon->loop, QB_LOOP_MED, HOLD_CHECK_MS * QB_TIME_NS_IN_MSEC, client,
                          send_when_stored, NULL);
}

/* A request is sent in one piece. The reply goes out as fast as the client takes it. */
static int32_t on_client(int32_t fd, int32_t events, void *context)
{
    (void)events;
    struct client *client = context;
    if (client->reply == NULL) {
        char text[REQUEST_MAX];
        ssize_t size = recv(fd, text, sizeof text, 0);
        if (size < 0 && errno == EAGAIN)
            return 0;
        json_auto_t *request = size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
        json_auto_t *reply = answer(request, client->user == 0);
        client->reply = must(json_dumps(reply, JSON_COMPACT));
        const char *operation = json_text(request, "operation");
        client->awaits = text_is(operation, "vitals") ? 0 : writer_progress(server.daemon->writer).asked;
        bool records = client->user == 0 && text_is(operation, "record");
        client->hold_until = clock_now() + (records ? 2 * DAEMON_DEADLINE_MS : STATUS_HOLD_MS);
        qb_loop_poll_mod(server.daemon->loop, QB_LOOP_MED, fd, 0, client, on_client);
        send_when_stored(client);
        return 0;
    }
    const char *rest = client->reply + client->sent;
    ssize_t sent = send(fd, rest, strlen(rest), MSG_NOSIGNAL);
    client->sent += sent > 0 ? (size_t)sent : 0;
    if (client->reply[client->sent] == '\0' || (sent < 0 && errno != EAGAIN))
        drop(client);
    return 0;
}

/* A free slot, or else one of the user who has the most. Root's go last, and only to root. */
static struct client *find_slot(uid_t user)
{
    struct crowd_member others[CLIENT_MAX], roots[CLIENT_MAX];
    size_t other_count = 0, root_count = 0;
    for (struct client *each = server.clients; each < server.clients + CLIENT_MAX; each++) {
        if (each->since == 0)
            return each;
        struct crowd_member member = {{.s6_addr32 = {each->user}}, each->since, each};
        *(each->user == 0 ? &roots[root_count++] : &others[other_count++]) = member;
    }
    return other_count > 0 || user != 0 ? crowd_loser(others, other_count) : crowd_loser(roots, root_count);
}

static int32_t on_listener(int32_t listener, int32_t events, void *unused)
{
    (void)events;
    (void)unused;
    struct ucred user;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool known = fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &user, &(socklen_t){sizeof user}) == 0;
    struct client *client = known ? find_slot(user.uid) : NULL;
    if (client == NULL) {
        file_close(&fd);
        return 0;
    }
    drop(client);
    *client = (struct client){.since = clock_now(), .fd = fd, .user = user.uid};
    qb_loop_poll_add(server.daemon->loop, QB_LOOP_MED, fd, POLLIN, client, on_client);
    return 0;
}

static void drop_overdue(void *unused)
{
    for (struct client *client = server.clients; client < server.clients + CLIENT_MAX; client++)
        if (clock_left(client->since + DAEMON_DEADLINE_MS) == 0)
            drop(client);
    qb_loop_timer_add(server.daemon->loop, QB_LOOP_LOW, QB_TIME_NS_IN_SEC, unused, drop_overdue, NULL);
}

bool server_open(struct daemon *daemon, struct error *err)
{
    server.daemon = daemon;
    server.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server.listener < 0 ||
        bind(server.listener, (struct sockaddr *)&DAEMON_ADDRESS, DAEMON_ADDRESS_SIZE) != 0 ||
        listen(server.listener, SOMAXCONN) != 0)
        return FAIL_ERRNO(err, "cannot open the daemon's socket");
    qb_loop_poll_add(daemon->loop, QB_LOOP_MED, server.listener, POLLIN, NULL, on_listener);
    drop_overdue(NULL);
    return true;
}

void server_close(void)
{
    for (struct client *client = server.clients; client < server.clients + CLIENT_MAX; client++)
        drop(client);
    file_close(&server.listener);
}
