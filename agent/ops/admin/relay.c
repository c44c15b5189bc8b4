#include "ops/admin/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

struct terminals {
    int own;    /* one of the caller's streams that is a terminal, or -1 */
    int master; /* of the child's */
    int slave;
    bool raw;
    struct termios before;
};

static void terminals_close(struct terminals *terminals)
{
    if (terminals->raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &terminals->before);
    file_close(&terminals->master);
    file_close(&terminals->slave);
}

static void copy_size(const struct terminals *terminals)
{
    struct winsize size;
    if (ioctl(terminals->own, TIOCGWINSZ, &size) == 0)
        ioctl(terminals->master, TIOCSWINSZ, &size);
}

/* Keys are passed on one by one only while the output is the terminal's too. In a pipeline, the next program
 * shares the terminal and needs it as it is. */
static bool terminals_open(struct terminals *terminals)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        terminals->own = isatty(fd) ? fd : terminals->own;
    if (terminals->own < 0)
        return true;
    if (tcgetattr(terminals->own, &terminals->before) != 0)
        return false;
    bool raw = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    struct termios inner = terminals->before;
    struct termios outer = terminals->before;
    cfmakeraw(&outer);
    if (!raw)
        inner.c_lflag &= ~(tcflag_t)ECHO;
    if (openpty(&terminals->master, &terminals->slave, NULL, &inner, NULL) != 0)
        return false;
    copy_size(terminals);
    terminals->raw = raw && tcsetattr(STDIN_FILENO, TCSADRAIN, &outer) == 0;
    return fcntl(terminals->master, F_SETFL, O_NONBLOCK) == 0;
}

static bool enter(const struct terminals *terminals, struct error *err)
{
    bool done = setsid() >= 0 && (terminals->own < 0 || ioctl(terminals->slave, TIOCSCTTY, 0) == 0);
    for (int fd = STDIN_FILENO; done && fd <= STDERR_FILENO; fd++)
        done = !isatty(fd) || dup2(terminals->slave, fd) >= 0;
    closefrom(STDERR_FILENO + 1);
    return done || FAIL_ERRNO(err, "cannot leave the terminal");
}

static bool pass_on(int from, int to)
{
    char bytes[4096];
    ssize_t got = read(from, bytes, sizeof bytes);
    return got > 0 && file_write_all(to, bytes, (size_t)got);
}

/* Keys are taken only when the child's terminal has room for them, so that its output is never held up. */
static int relay(const struct terminals *terminals, pid_t child, int signals)
{
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN},
                               {.fd = terminals->master, .events = POLLIN},
                               {.fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1}};
    int status;
    while (waitpid(child, &status, WNOHANG) != child) {
        bool room = poll(&(struct pollfd){.fd = terminals->master, .events = POLLOUT}, 1, 0) == 1;
        sources[1].events = room ? POLLIN : POLLIN | POLLOUT;
        sources[2].events = room ? POLLIN : 0;
        poll(sources, COUNT(sources), -1);
        struct signalfd_siginfo got = {.ssi_signo = SIGCHLD};
        if (sources[0].revents != 0 && read(signals, &got, sizeof got) > 0 && got.ssi_signo == SIGWINCH)
            copy_size(terminals);
        else if (got.ssi_signo != SIGCHLD)
            kill(-child, (int)got.ssi_signo);
        if ((sources[1].revents & POLLIN) != 0)
            pass_on(terminals->master, terminals->own);
        if (sources[2].revents != 0 && !pass_on(STDIN_FILENO, terminals->master))
            sources[2].fd = -1;
    }
    while (terminals->own >= 0 && pass_on(terminals->master, terminals->own))
        continue;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int relay_run(bool (*become)(void *context, struct error *err), void *context, struct error *err)
{
    static const int relayed[] = {SIGCHLD, SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    __attribute__((cleanup(terminals_close))) struct terminals terminals = {
        .own = -1, .master = -1, .slave = -1};
    sigset_t taken, before;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT(relayed); i++)
        sigaddset(&taken, relayed[i]);
    sigprocmask(SIG_BLOCK, &taken, &before);
    AUTO_CLOSE int signals = signalfd(-1, &taken, SFD_CLOEXEC);
    pid_t child = signals >= 0 && terminals_open(&terminals) ? fork() : -1;
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        if (enter(&terminals, err))
            become(context, err);
        fprintf(stderr, "%s\n", err->text);
        _exit((int)err->kind);
    }
    if (child < 0)
        error_set_errno(err, "cannot start the tool");
    int code = child > 0 ? relay(&terminals, child, signals) : -1;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return code;
}
