#include "system/tls/tcp_server.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/crowd.h"
#include "base/file.h"
#include "base/ip.h"
#include "system/tls/link.h"

#define REAP_MS 5000

/* In memory that the children share. Whoever clears the ticket first decides: the child that it is trusted,
 * or the server that it ends. */
struct stranger {
    _Atomic int64_t ticket; /* counts the connections; 0 in a free place */
    pid_t pid;
    struct in6_addr source;
};

static struct stranger *own_place;
static int64_t own_ticket;

void tcp_server_trust(void)
{
    if (!atomic_compare_exchange_strong(&own_place->ticket, &own_ticket, 0))
        _exit(0);
}

static int reap(struct stranger *strangers)
{
    int count = 0;
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0; count++)
        for (int i = 0; i < TCP_STRANGER_MAX; i++)
            if (strangers[i].pid == pid)
                strangers[i].ticket = 0;
    return count;
}

static int count_strangers(const struct stranger *strangers)
{
    int count = 0;
    for (int i = 0; i < TCP_STRANGER_MAX; i++)
        count += strangers[i].ticket != 0;
    return count;
}

static struct stranger *make_room(struct stranger *strangers)
{
    struct crowd_member members[TCP_STRANGER_MAX];
    for (int i = 0; i < TCP_STRANGER_MAX; i++) {
        members[i] = (struct crowd_member){strangers[i].source, strangers[i].ticket, &strangers[i]};
        if (members[i].since == 0)
            return &strangers[i];
    }
    struct stranger *loser = crowd_loser(members, TCP_STRANGER_MAX);
    if (atomic_exchange(&loser->ticket, 0) != 0)
        kill(loser->pid, SIGKILL);
    return loser;
}

static void serve(const struct tcp_server *service, struct lobby *lobby, struct stranger *strangers)
{
    for (int children = 0;;) {
        char from[16];
        AUTO_CLOSE int fd = lobby_next(lobby, REAP_MS, from);
        children -= reap(strangers);
        if (fd < 0 || children - count_strangers(strangers) >= service->connection_max)
            continue;
        own_place = make_room(strangers);
        own_place->source = ip_of(from);
        own_place->ticket = ++own_ticket;
        pid_t child = fork();
        if (child == 0) {
            lobby_close(&lobby);
            service->converse(fd, from);
            _exit(0);
        }
        own_place->pid = child;
        if (child > 0)
            children++;
        else
            own_place->ticket = 0;
    }
}

void tcp_server_run(const struct tcp_server *service, struct error *err)
{
    AUTO_LOBBY struct lobby *lobby = lobby_open(service->port, service->admits, NULL, err);
    if (lobby == NULL)
        return;
    struct stranger *strangers = mmap(NULL, TCP_STRANGER_MAX * sizeof *strangers, PROT_READ | PROT_WRITE,
                                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (strangers == MAP_FAILED) {
        error_set_errno(err, "cannot map memory");
        return;
    }
    link_preload();
    sd_notify(0, "READY=1");
    serve(service, lobby, strangers);
}
