#include "system/broker/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/spawn.h"
#include "system/broker/cgroup.h"
#include "system/broker/deadman.h"

#define NAME "mqha-supervisor"
#define START_DEADLINE_MS 30000

struct lines {
    size_t used;
    char text[2048];
};

/* False when there is no more for now. */
static bool pass_on(int fd, struct lines *lines)
{
    ssize_t got = read(fd, lines->text + lines->used, sizeof lines->text - lines->used);
    if (got <= 0)
        return false;
    lines->used += (size_t)got;
    for (;;) {
        const char *end = memchr(lines->text, '\n', lines->used);
        if (end == NULL && lines->used < sizeof lines->text)
            return true;
        size_t length = end != NULL ? (size_t)(end - lines->text) : lines->used;
        log_info("%.*s", (int)length, lines->text);
        length += end != NULL;
        lines->used -= length;
        memmove(lines->text, lines->text + length, lines->used);
    }
}

static int watch(pid_t broker, int output, int signals)
{
    struct lines lines = {0};
    struct pollfd sources[] = {{.fd = output, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    struct signalfd_siginfo signal_info;
    siginfo_t end = {0};
    /* The broker is not reaped before its group is killed, so that its id cannot be reused in between. */
    while (waitid(P_PID, (id_t)broker, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0) {
        poll(sources, 2, -1);
        if (sources[0].revents != 0 && !pass_on(output, &lines) && (sources[0].revents & POLLHUP) != 0)
            sources[0].fd = -1;
        if (sources[1].revents != 0 && read(signals, &signal_info, sizeof signal_info) < 0)
            sources[1].fd = -1;
    }
    kill(-broker, SIGKILL);
    while (pass_on(output, &lines))
        continue;
    int status = 0;
    waitpid(broker, &status, 0);
    return status;
}

/* A broker without a cgroup is better than none. */
static void leave_daemons(const char *id)
{
    struct error err;
    spawn_shield_from_oom(false);
    if (!cgroup_enter(CGROUP_TREE, id, &err))
        dprintf(STDERR_FILENO, "no cgroup of its own (%s); see 'systemctl status mqha-brokers'\n", err.text);
}

static void run_broker(const struct supervision *supervision, int output, int started)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (!process_save(supervision->record, process_identify(getpid()), NULL) || write(started, "", 1) != 1)
        return;
    if (supervision->cgroup != NULL)
        leave_daemons(supervision->cgroup);
    supervision->run(supervision->context);
}

static void supervise(const struct supervision *supervision, int started)
{
    prctl(PR_SET_NAME, NAME);
    log_open(supervision->tag);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    int signals = signalfd(-1, &child, SFD_CLOEXEC);
    int output[2];
    pid_t broker = signals >= 0 && pipe2(output, O_CLOEXEC) == 0 ? fork() : -1;
    if (broker == 0)
        run_broker(supervision, output[1], started);
    if (broker <= 0)
        return;
    close(started);
    close(output[1]);
    fcntl(output[0], F_SETFL, O_NONBLOCK);

    struct process process = process_identify(broker);
    int tie = -1;
    if (supervision->deadman != NULL && (tie = deadman_tie_group(supervision->deadman, broker, NULL)) < 0)
        kill(broker, SIGKILL);
    int status = watch(broker, output[0], signals);
    file_close(&tie);
    log_info("the broker %s %d", WIFEXITED(status) ? "exited with status" : "was ended by signal",
             WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    bool for_memory =
        supervision->cgroup != NULL && cgroup_ran_out_of_memory(CGROUP_TREE, supervision->cgroup, broker);
    if (for_memory)
        log_error("the kernel killed it for lack of memory");
    supervision->ended(supervision->context, process, for_memory);
    if (supervision->cgroup != NULL)
        cgroup_sweep(CGROUP_TREE);
}

struct process supervisor_of(struct process broker)
{
    struct process parent = process_parent(broker);
    return text_is(proc_name(parent.pid).s, NAME) ? parent : (struct process){0};
}

bool supervisor_start(const struct supervision *supervision, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL_ERRNO(err, "cannot start the broker");
    if (spawn_detach(ends[1]) == 0) {
        supervise(supervision, SPAWN_KEPT_FD);
        _exit(1);
    }
    close(ends[1]);
    AUTO_CLOSE int started = ends[0];
    char byte;
    return (poll(&(struct pollfd){.fd = started, .events = POLLIN}, 1, START_DEADLINE_MS) == 1 &&
            read(started, &byte, 1) == 1) ||
           FAIL(err, FAULT_FAILED, "cannot start the broker's process, or write %s", supervision->record);
}
