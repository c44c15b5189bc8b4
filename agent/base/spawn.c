#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"

#define RAISED_NICE (-15)

void spawn_prepare_process(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            abort();
    setenv("PATH", SYSTEM_PATH, 1);
    setenv("LC_ALL", "C", 1);
    setenv("LVM_SUPPRESS_FD_WARNINGS", "1", 1);
    umask(022);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
}

void spawn_raise_priority(void)
{
    setpriority(PRIO_PROCESS, 0, RAISED_NICE);
}

void spawn_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, 0);
}

void spawn_shield_from_oom(bool shielded)
{
    file_tell_kernel("/proc/self/oom_score_adj", shielded ? "-500" : "0", NULL);
}

static pid_t start(const char *const *argv, int in, int out, int errors, short flags, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const int sources[] = {in, out, errors};
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (sources[fd] < 0)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, sources[fd], fd);
    }

    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | flags);

    pid_t child;
    int cause = posix_spawnp(&child, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (cause == 0)
        return child;
    if (cause == ENOENT)
        error_set(err, FAULT_NOT_FOUND, "%s is not installed; install the package that has it", argv[0]);
    else
        error_set(err, FAULT_FAILED, "cannot run %s: %s", argv[0], strerror(cause));
    return -1;
}

pid_t spawn_start(const char *const *argv, int in, int out, int errors, struct error *err)
{
    return start(argv, in, out, errors, 0, err);
}

pid_t spawn_start_group(const char *const *argv, int in, int out, int errors, struct error *err)
{
    return start(argv, in, out, errors, POSIX_SPAWN_SETPGROUP, err);
}

pid_t spawn_detach(int keep)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    closelog();
    spawn_lower_priority();
    setsid();
    if (keep >= 0 && (dup2(keep, SPAWN_KEPT_FD) < 0 || fcntl(SPAWN_KEPT_FD, F_SETFD, FD_CLOEXEC) != 0))
        _exit(1);
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    closefrom(SPAWN_KEPT_FD + (keep >= 0));
    if (chdir("/") != 0)
        _exit(1);
    return 0;
}

static bool reap(pid_t child, int wait_ms, int *status)
{
    /* Where the kernel gives no process descriptor, poll() ignores the -1 and this polls instead. */
    AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, child, 0);
    struct pollfd ended = {.fd = fd, .events = POLLIN};
    int64_t deadline = clock_now() + wait_ms;
    while (waitpid(child, status, WNOHANG) != child) {
        if (clock_left(deadline) == 0)
            return false;
        poll(&ended, 1, fd >= 0 ? clock_left(deadline) : 5);
    }
    return true;
}

int spawn_wait(pid_t child, int deadline_ms)
{
    int status;
    if (reap(child, deadline_ms, &status))
        return status;
    kill(child, SIGKILL);
    reap(child, 1000, &status); /* one that is stuck in the kernel is left behind */
    return -1;
}

void spawn_aside(void (*call)(const void *argument), const void *argument, int keep, int wait_ms)
{
    pid_t child = spawn_detach(keep);
    if (child == 0) {
        call(argument);
        _exit(0);
    }
    if (child > 0)
        reap(child, wait_ms, NULL);
}

bool spawn_streams_open(struct spawn_streams *streams, const char *input)
{
    return (streams->in = memfd_create("in", MFD_CLOEXEC)) >= 0 &&
           (streams->out = memfd_create("out", MFD_CLOEXEC)) >= 0 &&
           (streams->errors = memfd_create("errors", MFD_CLOEXEC)) >= 0 &&
           (input == NULL || file_write_all(streams->in, input, strlen(input))) &&
           lseek(streams->in, 0, SEEK_SET) == 0;
}

void spawn_streams_close(struct spawn_streams *streams)
{
    file_close(&streams->in);
    file_close(&streams->out);
    file_close(&streams->errors);
}

char *spawn_read_back(int fd, const char *name, struct error *err)
{
    lseek(fd, 0, SEEK_SET);
    return file_read_fd(fd, name, err);
}

static void describe_failure(const char *const *argv, int status, int errors, struct error *err)
{
    AUTO_FREE char *said = spawn_read_back(errors, argv[0], NULL);
    char *reason = said != NULL ? text_trim(said) : "";
    size_t length = 0;
    for (const char *c = reason; *c != '\0'; c++) {
        bool blank = (unsigned char)*c <= ' ';
        if (!blank || (length > 0 && reason[length - 1] != ' '))
            reason[length++] = (char)(blank ? ' ' : *c);
    }
    error_set(err, FAULT_FAILED, "%s %s %d%s%.*s", argv[0],
              WIFEXITED(status) ? "failed with status" : "was ended by signal",
              WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), length > 0 ? ": " : "",
              (int)(length < 400 ? length : 400), reason);
}

bool spawn_run(const char *const *argv, const char *input, int deadline_ms, char **output, struct error *err)
{
    SPAWN_STREAMS(streams);
    if (!spawn_streams_open(&streams, input))
        return FAIL_ERRNO(err, "cannot run %s", argv[0]);
    pid_t child = spawn_start(argv, streams.in, streams.out, streams.errors, err);
    if (child < 0)
        return false;
    int status = spawn_wait(child, deadline_ms);
    if (status < 0)
        return FAIL(err, FAULT_TIMEOUT, "%s did not finish within %d s", argv[0], deadline_ms / 1000);
    if (status != 0) {
        describe_failure(argv, status, streams.errors, err);
        return false;
    }
    if (output != NULL)
        *output = spawn_read_back(streams.out, argv[0], err);
    return output == NULL || *output != NULL;
}
