#include "ops/drill/load.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/broker/probe.h"
#include "system/tls/tcp.h"

#define PERIOD_MS 20
#define DIAL_WAIT_MS 250
#define REPLY_WAIT_MS 5000
#define REPLY_GAP_MS 50
#define COUNT_WAIT_MS 30000
#define SOME 5

/* One command, and its reply of one line. "" if there is none. */
static struct text call(int fd, const char *command)
{
    struct text reply = text_of("%s\r\n", command);
    if (send(fd, reply.s, strlen(reply.s), MSG_NOSIGNAL) != (ssize_t)strlen(reply.s))
        return (struct text){""};
    int64_t deadline = clock_now() + REPLY_WAIT_MS;
    reply = (struct text){""};
    for (size_t used = 0; !text_ends(reply.s, "\r\n");) {
        ssize_t got = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, clock_left(deadline)) == 1
                          ? recv(fd, reply.s + used, sizeof reply.s - 1 - used, 0)
                          : -1;
        if (got <= 0)
            return (struct text){""};
        used += (size_t)got;
    }
    reply.s[strlen(reply.s) - 2] = '\0';
    return reply;
}

/* -1 unless the reply is a count. */
static int64_t call_for_count(int fd, const char *command)
{
    struct text reply = call(fd, command);
    return reply.s[0] == ':' ? text_int_or(reply.s + 1, -1) : -1;
}

/* A broker that wants no password refuses this one, and serves all the same. */
static int log_in(const struct load *load)
{
    int fd = tcp_dial(load->addresses, COUNT(load->addresses), load->plan->qm->port, DIAL_WAIT_MS);
    if (fd >= 0 && call(fd, text_of("AUTH %s", load->plan->launch.values.of[VAR_PASSWORD].s).s).s[0] == '\0')
        file_close(&fd);
    return fd;
}

static bool write_next(const struct load *load, int *fd)
{
    int64_t number = load->tally->acknowledged + 1;
    if (*fd < 0)
        *fd = log_in(load);
    if (*fd >= 0 && call_for_count(*fd, text_of("ZADD drill %" PRId64 " %" PRId64, number, number).s) < 0)
        file_close(fd);
    return *fd >= 0;
}

static bool probe_next(const struct load *load, int *node)
{
    const struct plan *plan = load->plan;
    bool tls = plan->tls;
    bool ready = probe_ready(&(struct probe){&plan->launch.profile, &plan->launch.values, plan->qm->port,
                                             REPLY_WAIT_MS, REPLY_GAP_MS, load->addresses[*node]},
                             &tls);
    *node = ready ? *node : 1 - *node;
    return ready;
}

static void run_client(const struct load *load, pid_t parent)
{
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct tally *tally = load->tally;
    for (int fd = -1, node = 0; getppid() == parent; clock_sleep(PERIOD_MS)) {
        if (!(load->writes ? write_next(load, &fd) : probe_next(load, &node)))
            continue;
        int64_t now = clock_now();
        int64_t gap = now - tally->last_at;
        if (gap > tally->longest_gap_ms)
            tally->longest_gap_ms = gap;
        tally->last_at = now;
        tally->acknowledged++;
    }
}

bool load_start(struct load *load, struct error *err)
{
    void *shared = mmap(NULL, sizeof *load->tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return FAIL_ERRNO(err, "cannot start the client");
    load->tally = shared;
    load->tally->last_at = clock_now();
    load->writes = text_starts(load->plan->launch.profile.probe_ready, "+PONG");
    pid_t parent = getpid();
    load->client = fork();
    if (load->client == 0) {
        run_client(load, parent);
        _exit(0);
    }
    return load->client > 0 || FAIL_ERRNO(err, "cannot start the client");
}

void load_stop(struct load *load)
{
    if (load->client > 0 && kill(load->client, SIGKILL) == 0)
        waitpid(load->client, NULL, 0);
    if (load->tally != NULL)
        munmap(load->tally, sizeof *load->tally);
    load->client = 0;
    load->tally = NULL;
}

bool load_await(const struct load *load, int wait_ms, struct error *err)
{
    int64_t deadline = clock_now() + wait_ms;
    for (int64_t enough = load->tally->acknowledged + SOME; load->tally->acknowledged < enough;)
        if (!clock_retry(deadline, PERIOD_MS))
            return FAIL(err, FAULT_TIMEOUT,
                        "the broker did not answer within %d s; if it runs, let TCP port %d pass between the "
                        "appliances",
                        wait_ms / 1000, load->plan->qm->port);
    return true;
}

int64_t load_take_outage(const struct load *load)
{
    int64_t open = clock_now() - load->tally->last_at;
    int64_t longest = atomic_exchange(&load->tally->longest_gap_ms, 0);
    return open > longest ? open : longest;
}

/* The client never goes back to a number that was acknowledged, so a lost one stays missing. */
bool load_count_lost(const struct load *load, int64_t *lost, struct error *err)
{
    int64_t acknowledged = load->tally->acknowledged;
    int64_t deadline = clock_now() + COUNT_WAIT_MS;
    do {
        AUTO_CLOSE int fd = log_in(load);
        int64_t held = fd >= 0 ? call_for_count(fd, text_of("ZCOUNT drill 1 %" PRId64, acknowledged).s) : -1;
        if (held >= 0) {
            *lost = acknowledged - held;
            return true;
        }
    } while (clock_retry(deadline, DIAL_WAIT_MS));
    return FAIL(err, FAULT_TIMEOUT, "the broker does not say which messages it has");
}
