#include "system/broker/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/proc.h"

#define TREE_DEPTH_MAX 64

/* Columns of /proc/PID/stat, counted from 1. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_RESIDENT = 24
};

struct proc_stat {
    bool ended;
    pid_t parent;
    int64_t started;
    int64_t resident_pages;
};

static struct proc_stat read_stat(pid_t pid)
{
    struct proc_stat stat = {.ended = true};
    AUTO_FREE char *text = pid > 0 ? file_read(text_of("/proc/%d/stat", pid).s, NULL) : NULL;
    char *name_end = text != NULL ? strrchr(text, ')') : NULL;
    if (name_end == NULL)
        return stat;
    char *rest;
    int column = STAT_STATE;
    for (char *word = strtok_r(name_end + 1, " ", &rest); word != NULL;
         word = strtok_r(NULL, " ", &rest), column++) {
        if (column == STAT_STATE)
            stat.ended = word[0] == 'Z' || word[0] == 'X';
        else if (column == STAT_PARENT)
            stat.parent = (pid_t)text_int_or(word, 0);
        else if (column == STAT_THREADS && text_int_or(word, 1) > 1)
            stat.ended = false; /* the first thread shows as a zombie while others still run */
        else if (column == STAT_STARTED)
            stat.started = text_int_or(word, 0);
        else if (column == STAT_RESIDENT)
            stat.resident_pages = text_int_or(word, 0);
    }
    return stat;
}

struct process process_identify(pid_t pid)
{
    return (struct process){pid, read_stat(pid).started};
}

bool process_read(const char *path, struct process *process, struct error *err)
{
    struct error why;
    json_auto_t *object = json_read_file(path, &why);
    *process = (struct process){(pid_t)json_int(object, "pid"), json_int(object, "started")};
    return object != NULL || why.kind == FAULT_NOT_FOUND ||
           FAIL(err, FAULT_FAILED, "%s, so the broker may still run; end it, and remove that file", why.text);
}

struct process process_load(const char *path)
{
    struct process process;
    process_read(path, &process, NULL);
    return process;
}

int64_t process_record_age_ms(const char *path)
{
    json_auto_t *object = json_read_file(path, NULL);
    int64_t saved = json_int(object, "saved");
    return saved != 0 ? clock_now() - saved : 0;
}

bool process_save(const char *path, struct process process, struct error *err)
{
    json_auto_t *object = must(json_pack("{si sI sI}", "pid", (int)process.pid, "started",
                                         (json_int_t)process.started, "saved", (json_int_t)clock_now()));
    return json_write_file(path, object, 0644, err);
}

bool process_same(struct process one, struct process other)
{
    return one.pid == other.pid && one.started == other.started;
}

struct process process_parent(struct process process)
{
    return process_identify(read_stat(process.pid).parent);
}

bool process_alive(struct process process)
{
    struct proc_stat stat = read_stat(process.pid);
    return !stat.ended && stat.started == process.started;
}

static void signal_group(pid_t leader, int signal_number)
{
    if (kill(-leader, signal_number) != 0)
        kill(leader, signal_number);
}

/* PostgreSQL serves each client from a child with a process group of its own. */
static void signal_children(pid_t parent, int signal_number)
{
    AUTO_FREE char *list = file_read(text_of("/proc/%d/task/%d/children", parent, parent).s, NULL);
    for (char *rest = list, *word; list != NULL && (word = strtok_r(rest, " ", &rest)) != NULL;) {
        int64_t child;
        if (text_to_int(word, 2, INT32_MAX, &child))
            signal_group((pid_t)child, signal_number);
    }
}

void process_signal(struct process process, int signal_number)
{
    if (process.pid <= 1 || !process_alive(process))
        return;
    /* While the parent is halted it starts no child, and reaps none whose id could be used again. */
    if (signal_number == SIGKILL || signal_number == SIGSTOP)
        kill(process.pid, SIGSTOP);
    if (signal_number == SIGKILL || signal_number == SIGSTOP || signal_number == SIGCONT)
        signal_children(process.pid, signal_number);
    signal_group(process.pid, signal_number);
}

void process_abort(struct process process)
{
    if (process.pid > 1 && process_alive(process))
        signal_group(process.pid, SIGKILL);
}

void process_calm(struct process process)
{
    if (process.pid > 1 && process_alive(process))
        setpriority(PRIO_PGRP, (id_t)process.pid, 0);
}

bool process_await_end(struct process process, int wait_ms)
{
    /* Where the kernel gives no process descriptor, poll() ignores the -1 and only pauses. */
    AUTO_CLOSE int fd = process.pid > 0 ? (int)syscall(SYS_pidfd_open, process.pid, 0) : -1;
    int64_t deadline = clock_now() + wait_ms;
    while (process_alive(process)) {
        if (clock_left(deadline) == 0)
            return false;
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, fd >= 0 ? clock_left(deadline) : 10);
    }
    return true;
}

bool process_kill(struct process process)
{
    process_signal(process, SIGKILL);
    return process_await_end(process, PROCESS_KILL_PATIENCE_MS);
}

static bool descends(pid_t pid, pid_t ancestor)
{
    for (int depth = 0; pid > 1 && depth < TREE_DEPTH_MAX; depth++)
        if ((pid = read_stat(pid).parent) == ancestor)
            return true;
    return false;
}

static bool childless(void)
{
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped < 0 && errno == ECHILD;
}

bool process_kill_descendants(int wait_ms)
{
    int64_t deadline = clock_now() + wait_ms;
    for (int round = 0; !childless(); round++) {
        PROC_WALK(all);
        for (pid_t pid; (pid = proc_next(all)) != 0;)
            if (descends(pid, getpid()))
                kill(pid, SIGKILL);
        if (!clock_retry(deadline, round < 10 ? 2 : 100))
            return childless();
    }
    return true;
}

bool process_usage(struct process process, struct process_usage *usage)
{
    clockid_t clock;
    struct timespec used;
    if (!process_alive(process) || clock_getcpuclockid(process.pid, &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
        return false;
    *usage = (struct process_usage){.memory = (uint64_t)read_stat(process.pid).resident_pages *
                                              (uint64_t)sysconf(_SC_PAGESIZE),
                                    .cpu_ms = (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6,
                                    .at = clock_now()};
    return true;
}
