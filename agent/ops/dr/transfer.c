#include "ops/dr/transfer.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"

/* The link finds a dead network much sooner. This is for another site that hangs. */
#define IDLE_S 600
#define END_WAIT_MS 30000
/* Its disk priority follows. Not the idle class: a write to the volume waits for any read of its chunk. */
#define GENTLY 19

static bool work(int fd, pid_t parent, transfer_job_fn *job, const void *order, struct error *err)
{
    const struct timeval idle = {.tv_sec = IDLE_S};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    setpriority(PRIO_PROCESS, 0, GENTLY);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &idle, sizeof idle);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &idle, sizeof idle);
    return getppid() == parent && job(order, must(fdopen(fd, "r")), must(fdopen(fd, "w")), err);
}

bool transfer_run(struct link *link, transfer_job_fn *job, const void *order, link_watch_fn *watch,
                  void *context, bool *intact, struct error *err)
{
    struct error why = {FAULT_FAILED, "the process that carried the round was ended"};
    int ends[2];
    *intact = false;
    AUTO_CLOSE int told = memfd_create("error", MFD_CLOEXEC);
    if (told < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_ERRNO(err, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0];
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        close(ours);
        bool done = work(ends[1], parent, job, order, &why);
        _exit(!file_write_all(told, &why, sizeof why) || !done);
    }
    close(ends[1]);
    if (child < 0)
        return FAIL_ERRNO(err, "cannot start a process");
    *intact = link_relay(link, ours, watch, context, err);
    int status = spawn_wait(child, *intact ? END_WAIT_MS : 0);
    if (!*intact || status == 0)
        return *intact;
    return pread(told, &why, sizeof why, 0) >= 0 ? FAIL(err, why.kind, "%s", why.text)
                                                 : FAIL_ERRNO(err, "the round has failed");
}
