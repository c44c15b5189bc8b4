#include "ops/dr/rsync.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ops/dr/copy.h"

/* Not the idle class: a write to the volume waits for any read of its chunk that is under way. */
#define GENTLY "nice", "-n", "19", "ionice", "-t", "-c2", "-n7"
/* The link finds a dead network much sooner. This is for an rsync that hangs. */
#define IDLE_S "600"
#define END_WAIT_MS 30000
#define CHECKSUM_ROOM (32 << 20)

/* Runs rsync until the stream ends in both directions. Takes over `theirs`. */
static bool run(struct link *link, const char *const *argv, int ours, int *theirs, bool as_streams,
                link_watch_fn *watch, void *context, bool *intact, struct error *err)
{
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    int stream = as_streams ? *theirs : -1;
    pid_t child = spawn_start_group(argv, stream, stream, errors, err);
    file_close(theirs);
    if (child < 0)
        return false;
    *intact = link_relay(link, ours, watch, context, err);
    /* At the end of its input, rsync keeps or removes the file that it was writing, and ends. */
    shutdown(ours, SHUT_RDWR);
    if (!*intact)
        kill(-child, SIGTERM);
    int status = spawn_wait(child, END_WAIT_MS);
    if (status < 0)
        kill(-child, SIGKILL);
    if (!*intact || status == 0)
        return *intact;
    lseek(errors, 0, SEEK_SET);
    AUTO_FREE char *said = file_read_fd(errors, "rsync", NULL);
    struct text reason = text_of("%.250s", said != NULL ? said : "");
    text_blank_controls(reason.s);
    return FAIL(err, FAULT_FAILED, "rsync failed with status %d: %s",
                WIFEXITED(status) ? WEXITSTATUS(status) : -1, text_trim(reason.s));
}

bool rsync_send(struct link *link, const struct rsync_order *order, link_watch_fn *watch, void *context,
                bool *intact, struct error *err)
{
    static const char *const own[] = {COPY_OWN_NAMES};
    int ends[2];
    *intact = false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_ERRNO(err, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0];
    fcntl(ends[1], F_SETFD, 0);
    /* The far site sends the checksums of later files while rsync is busy with a large one. Unread, they
     * would shut TCP's window, which after a while counts as a dead link. */
    setsockopt(ours, SOL_SOCKET, SO_SNDBUFFORCE, &(int){CHECKSUM_ROOM}, sizeof(int));
    struct text shell = text_of("--rsh='%s' pipe %d", order->pipe_program, ends[1]);
    struct text rate = text_of("--bwlimit=%lld", (long long)order->rate_kb);
    struct text source = text_of("%s/", order->source), excluded[COUNT(own)];
    /* Never --inplace or --append: the files that arrive are linked to those of the committed round. */
    const char *argv[32] = {GENTLY,
                            "rsync",
                            "-rlptgoS",
                            "--numeric-ids",
                            "--delete",
                            "--modify-window=-1",
                            ("--timeout=" IDLE_S),
                            "--link-dest=/current",
                            shell.s,
                            rate.s};
    size_t count = 0;
    while (argv[count] != NULL)
        count++;
    for (size_t i = 0; i < COUNT(own); i++) {
        excluded[i] = text_of("--exclude=/%s", own[i]);
        argv[count++] = excluded[i].s;
    }
    /* With nothing to compare with, this only costs time, unless an earlier try has left some files. */
    if (order->compare)
        argv[count++] = "--checksum";
    if (order->first)
        argv[count++] = "--partial";
    argv[count++] = source.s;
    argv[count] = "far::dr/incoming/";
    return run(link, argv, ours, &ends[1], false, watch, context, intact, err);
}

bool rsync_receive(struct link *link, const struct qm *qm, link_watch_fn *watch, void *context, bool *intact,
                   struct error *err)
{
    char text[1024];
    struct text config = dr_runtime(qm, "rsyncd.conf");
    TEXT_FORMAT(
        text,
        "log file = /dev/null\nreverse lookup = no\n[dr]\npath = %s\nuse chroot = yes\nnumeric ids = yes\n"
        "munge symlinks = no\nread only = no\nwrite only = yes\nuid = 0\ngid = 0\ntimeout = " IDLE_S "\n"
        "refuse options = inplace append devices specials\n",
        copy_path(qm, "").s);
    int ends[2];
    *intact = false;
    if (!file_write(config.s, text, 0600, err))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_ERRNO(err, "cannot make a socket");
    AUTO_CLOSE int ours = ends[0];
    return run(link, ARGV(GENTLY, "rsync", "--server", "--daemon", text_of("--config=%s", config.s).s, "."),
               ours, &ends[1], true, watch, context, intact, err);
}

static void pass(int from, int to)
{
    static char buffer[1 << 16];
    fcntl(from, F_SETFL, 0);
    fcntl(to, F_SETFL, 0);
    for (ssize_t got;
         (got = read(from, buffer, sizeof buffer)) > 0 && file_write_all(to, buffer, (size_t)got);)
        continue;
}

int rsync_pipe(const char *descriptor)
{
    int fd = (int)text_int_or(descriptor, -1);
    pid_t child = fork();
    if (child == 0) {
        close(STDOUT_FILENO);
        pass(STDIN_FILENO, fd);
        shutdown(fd, SHUT_WR);
        _exit(0);
    }
    close(STDIN_FILENO);
    if (child > 0)
        pass(fd, STDOUT_FILENO);
    return child > 0 ? 0 : FAULT_FAILED;
}
