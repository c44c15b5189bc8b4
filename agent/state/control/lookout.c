#include "state/control/lookout.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"

#define ANSWER_MAX (1 << 20)

/* A byte on the socket asks. The child puts the answer in the shared memory, and sends its size. */
struct lookout {
    lookout_ask_fn *ask;
    int patience_ms;
    char *answer;
    pid_t child;
    int fd; /* -1 without a child */
    bool overdue;
};

struct lookout *lookout_open(lookout_ask_fn *ask, int patience_ms)
{
    void *shared = mmap(NULL, ANSWER_MAX, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct lookout *lookout = must(malloc(sizeof *lookout));
    *lookout = (struct lookout){ask, patience_ms, must(shared != MAP_FAILED ? shared : NULL), .fd = -1};
    return lookout;
}

static _Noreturn void answer_questions(const struct lookout *lookout)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (char question; recv(SPAWN_KEPT_FD, &question, 1, 0) == 1;) {
        json_auto_t *answer = lookout->ask(NULL);
        size_t size = answer != NULL ? json_dumpb(answer, lookout->answer, ANSWER_MAX, JSON_COMPACT) : 0;
        if (size == 0 || send(SPAWN_KEPT_FD, &size, sizeof size, MSG_NOSIGNAL) < 0)
            break;
    }
    _exit(0);
}

static bool hire(struct lookout *lookout)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    lookout->child = spawn_detach(ends[1]);
    if (lookout->child == 0)
        answer_questions(lookout);
    close(ends[1]);
    lookout->fd = ends[0];
    if (lookout->child < 0)
        file_close(&lookout->fd);
    return lookout->fd >= 0;
}

static void dismiss(struct lookout *lookout)
{
    if (lookout->fd >= 0)
        spawn_wait(lookout->child, 0);
    file_close(&lookout->fd);
}

/* The size of the answer, or 0 if there is none. */
static size_t collect(struct lookout *lookout, int wait_ms)
{
    size_t size;
    lookout->overdue = poll(&(struct pollfd){.fd = lookout->fd, .events = POLLIN}, 1, wait_ms) != 1;
    if (lookout->overdue)
        return 0;
    if (recv(lookout->fd, &size, sizeof size, 0) == sizeof size && size <= ANSWER_MAX)
        return size;
    dismiss(lookout);
    return 0;
}

json_t *lookout_ask(struct lookout *lookout)
{
    if (lookout->overdue)
        collect(lookout, 0); /* nobody knows how old a late answer is */
    if (lookout->overdue || (lookout->fd < 0 && !hire(lookout)))
        return NULL;
    send(lookout->fd, "?", 1, MSG_NOSIGNAL);
    size_t size = collect(lookout, lookout->patience_ms);
    return size > 0 ? json_loadb(lookout->answer, size, 0, NULL) : NULL;
}

void lookout_close(struct lookout *lookout)
{
    dismiss(lookout);
    munmap(lookout->answer, ANSWER_MAX);
    free(lookout);
}
