/* A child asks mqhad, since the answer can take seconds. It ends with the router. */
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "addons/router/proxy/router.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "state/control/client.h"

#define UPDATE_MAX 16384
#define ASK_EVERY_MS 500

/* A replicated queue manager is suspended from when its appliance is until it runs on the other. */
static json_t *suspended_in(const struct pair_report *status)
{
    json_t *qms = must(json_object()), *nodes = must(json_array());
    bool suspended[2];
    for (int side = SELF; side <= PEER; side++) {
        suspended[side] = status != NULL && status->nodes[side].state == NODE_STANDBY;
        if (suspended[side])
            json_array_append_new(nodes, json_string(status->nodes[side].name));
    }
    for (int i = 0; (suspended[SELF] || suspended[PEER]) && i < status->qm_count; i++) {
        const struct qm_report *qm = &status->qms[i];
        if ((suspended[SELF] || !qm->on[SELF].running) && (suspended[PEER] || !qm->on[PEER].running))
            json_put_flag(qms, qm->name, true);
    }
    return must(json_pack("{so so}", "qms", qms, "nodes", nodes));
}

/* While mqhad does not answer nothing is known, and the probes alone decide. */
static void follow(int fd)
{
    json_auto_t *told = NULL;
    do {
        AUTO_REPORT struct pair_report *status = file_exists(GROUP_FILE) ? daemon_status(NULL) : NULL;
        json_t *update = suspended_in(status);
        AUTO_FREE char *text = json_equal(update, told) ? NULL : json_dumps(update, JSON_COMPACT);
        if (text != NULL)
            send(fd, text, strlen(text), MSG_NOSIGNAL);
        json_decref(told);
        told = update;
    } while (poll(&(struct pollfd){.fd = fd}, 1, ASK_EVERY_MS) <= 0);
}

static void on_update(void *owner, uint32_t events)
{
    (void)events;
    struct router *router = owner;
    char text[UPDATE_MAX];
    ssize_t size = recv(router->pair.fd, text, sizeof text, 0);
    if (size <= 0)
        loop_close(&router->loop, &router->pair);
    json_decref(router->suspended);
    router->suspended = size > 0 ? json_loadb(text, (size_t)size, 0, NULL) : NULL;
    channels_note_suspensions(router);
}

void pair_watch_start(struct router *router)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    if (fork() == 0) {
        closelog();
        dup2(ends[1], STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        follow(STDIN_FILENO);
        _exit(0);
    }
    close(ends[1]);
    router->pair = (struct watch){ends[0], 0, on_update, router};
    loop_want(&router->loop, &router->pair, EPOLLIN);
}
