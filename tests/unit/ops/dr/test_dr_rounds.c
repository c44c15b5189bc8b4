/* Two sites in two directories, with real TLS and real rsync between them. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/tenancy.h"
#include "ops/dr/round.h"
#include "ops/dr/rsync.h"
#include "state/paths.h"
#include "tests/unit/check.h"

#define PATIENCE_MS 120000

static const struct qm QM = {"Q", "Q", "0123456789abcdef", "valkey", .size_mb = 64, .port = 6379};
static const struct link_key KEY = {"site-1", {1, 2, 3}};
static struct text home;
static bool snapshot_overflows;

/* rsync runs this program as its pipe. */
__attribute__((constructor)) static void be_the_pipe(int argc, char **argv)
{
    if (argc >= 3 && text_is(argv[1], "pipe"))
        _exit(rsync_pipe(argv[2]));
}

static struct text at(const char *path)
{
    return text_of("%s/%s", home.s, path);
}

static void be(const char *site)
{
    tenancy_set(&(struct tenancy){at(site), .runtime = at(text_of("%s-run", site).s)});
}

static void put(const char *path, const char *text)
{
    CHECK_OK(file_write(at(path).s, text, 0644, &problem));
}

static struct text got(const char *path)
{
    AUTO_FREE char *text = file_read(at(path).s, NULL);
    return text_of("%s", text != NULL ? text : "missing");
}

static void make_sites(void)
{
    static const char *const roles[][2] = {{"main", "primary"}, {"far", "secondary"}};
    CHECK(RUN(NULL, "rm", "-rf", at("main").s, at("main-run").s, at("far").s, at("far-run").s));
    for (size_t i = 0; i < COUNT(roles); i++) {
        put(text_of("%s/" CONTENTS_MARKER, roles[i][0]).s, "{\"format\": 1, \"uid\": \"0123456789abcdef\"}");
        put(text_of("%s/" DR_STATE_FILE, roles[i][0]).s,
            text_of("{\"format\": 1, \"role\": \"%s\", \"errand\": \"none\", \"epoch\": 1}", roles[i][1]).s);
    }
    put("main/data/log", "one");
    put("main/data/base", "base");
    put("main/password", "secret");
    put("far/data/stale", "from its making");
    put("far/password", "its own");
}

/* In a process of its own, which keeps its tenancy and its mounts to itself. On a tmpfs, a sync costs
 * nothing. */
static void in_a_world(bool (*body)(void))
{
    if (geteuid() != 0) {
        check_skip("rsync's chroot needs root");
        return;
    }
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGPIPE, SIG_IGN);
        bool made = getcwd(home.s, sizeof home.s) != NULL && unshare(CLONE_NEWNS) == 0 &&
                    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                    mount("tmpfs", home.s, "tmpfs", 0, NULL) == 0;
        if (made)
            make_sites();
        bool passed = made && body();
        fflush(NULL);
        _exit(!made ? 2 : !passed);
    }
    int status = spawn_wait(child, 5 * PATIENCE_MS);
    if (status > 0 && WEXITSTATUS(status) == 2)
        check_skip("it needs a mount namespace");
    else
        CHECK_INT(status, 0);
}

#define NEED(condition)                                                                                      \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            printf("%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, problem.text);                        \
            return false;                                                                                    \
        }                                                                                                    \
    } while (0)
#define HOLDS(path, text) NEED(text_is(got(path).s, text))

static bool take(const struct qm *qm, struct text *directory, int64_t *lag_ms, struct error *err)
{
    *directory = at("snapshot");
    *lag_ms = 7000;
    return RUN(err, "cp", "-a", path_mount(qm).s, directory->s);
}

static bool sound(const struct qm *qm, struct error *err)
{
    (void)qm;
    return !snapshot_overflows || FAIL(err, FAULT_FAILED, "it overflowed");
}

static bool drop(const struct qm *qm, struct error *err)
{
    (void)qm;
    return file_remove_tree(at("snapshot").s, err);
}

static bool changes_files(long call)
{
    return call == SYS_renameat2 || call == SYS_renameat || call == SYS_unlinkat || call == SYS_linkat ||
           call == SYS_mkdirat || call == SYS_write || call == SYS_syncfs || call == SYS_fsync;
}

static pid_t fork_traced(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0 && (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0))
        _exit(1);
    return child;
}

/* Kills it as it begins that change to a file. False if it ended before. */
static bool kill_at(pid_t child, int step)
{
    int status;
    waitpid(child, &status, 0);
    syscall(SYS_ptrace, PTRACE_SETOPTIONS, child, 0L, (long)PTRACE_O_TRACESYSGOOD);
    while (ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0 && waitpid(child, &status, 0) == child &&
           WIFSTOPPED(status)) {
        struct __ptrace_syscall_info info = {0};
        syscall(SYS_ptrace, PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info);
        if (info.op == PTRACE_SYSCALL_INFO_ENTRY && changes_files((long)info.entry.nr) && step-- == 0) {
            kill(child, SIGKILL);
            waitpid(child, &status, 0);
            return true;
        }
    }
    return false;
}

static void receive_one(int fd)
{
    be("far");
    struct link *link = link_accept(fd, &KEY, 1, PATIENCE_MS, NULL);
    json_t *request = link != NULL ? link_receive(link, PATIENCE_MS, NULL) : NULL;
    if (request != NULL && !round_receive(link, &QM, request, &problem))
        link_send_error(link, &problem);
    _exit(0);
}

static bool send_one(int fd, struct error *err)
{
    struct text program = {""};
    struct round_outcome outcome;
    be("main");
    AUTO_LINK struct link *link = link_connect(fd, &KEY, PATIENCE_MS, err);
    return link != NULL && readlink("/proc/self/exe", program.s, TEXT_MAX) > 0 &&
           round_send(link, &QM, &(struct round_source){take, sound, drop, program.s}, &outcome, err);
}

static bool one_round(void)
{
    int ends[2];
    NEED(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    fflush(NULL);
    pid_t far = fork();
    close(ends[far == 0]);
    if (far == 0)
        receive_one(ends[0]);
    bool sent = send_one(ends[1], &problem);
    return spawn_wait(far, PATIENCE_MS) == 0 && sent;
}

static ino_t inode_of(const char *path)
{
    struct stat info;
    return stat(at(path).s, &info) == 0 ? info.st_ino : 0;
}

static bool copies_follow(void)
{
    struct dr_state far;
    NEED(RUN(&problem, "dd", "if=/dev/urandom", text_of("of=%s", at("main/data/large").s).s, "bs=1M",
             "count=8"));
    NEED(symlink("../password", at("main/data/link").s) == 0 && one_round());
    NEED(RUN(&problem, "diff", "-r", "--no-dereference", at("main/data").s, at("far/dr/current/data").s));
    HOLDS("far/dr/current/" DR_STATE_FILE, "missing");
    be("far");
    NEED(copy_describe(&QM, &far, &problem) && far.round[0] != '\0' && far.age_ms >= 7000);

    /* The same size and time, as after fdatasync. */
    struct stat before;
    NEED(stat(at("main/data/log").s, &before) == 0);
    put("main/data/log", "two");
    NEED(utimensat(AT_FDCWD, at("main/data/log").s, (struct timespec[]){before.st_atim, before.st_mtim}, 0) ==
         0);
    NEED(file_remove(at("main/data/base").s, &problem) && one_round());
    HOLDS("far/dr/current/data/log", "two");
    HOLDS("far/dr/current/data/base", "missing");
    HOLDS("far/dr/incoming/password", "missing");

    /* A new sender compares the contents, and sends nothing of what is the same. */
    round_forget(&QM);
    NEED(one_round());
    ino_t large = inode_of("far/dr/current/data/large");
    put("main/data/log", "3rd");
    NEED(utimensat(AT_FDCWD, at("main/data/log").s, (struct timespec[]){before.st_atim, before.st_mtim}, 0) ==
         0);
    round_forget(&QM);
    NEED(one_round() && inode_of("far/dr/current/data/large") == large);
    HOLDS("far/dr/current/data/log", "3rd");
    return true;
}

TEST(the_far_copy_follows_even_a_write_that_changes_no_time)
{
    in_a_world(copies_follow);
}

static bool bad_rounds(void)
{
    NEED(one_round());
    put("main/data/log", "two");
    snapshot_overflows = true;
    NEED(!one_round() && text_is(problem.text, "it overflowed"));
    HOLDS("far/dr/current/data/log", "one");
    snapshot_overflows = false;
    NEED(file_remove(at("main/" CONTENTS_MARKER).s, &problem) && !one_round());
    HOLDS("far/dr/current/data/log", "one");

    /* The old primary's next round supersedes nothing at a promoted site. */
    be("far");
    NEED(copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && !one_round() && problem.kind == FAULT_REFUSED);
    HOLDS("far/data/log", "one");
    be("far");
    dr_note_asked(&QM, true);
    NEED(dr_may_serve(&QM, &problem));
    be("main");
    dr_hear(&QM, &(struct dr_state){DR_PRIMARY, .epoch = 2});
    NEED(RUN(&problem, "rm", "-r", at("main-run").s) && !dr_may_serve(&QM, &problem));
    return problem.kind == FAULT_REFUSED;
}

TEST(a_bad_snapshot_or_an_old_primary_commits_nothing)
{
    in_a_world(bad_rounds);
}

static bool voided_ticket(void)
{
    struct ticket first = ticket_issue(), second = ticket_issue();
    be("far");
    AUTO_CLOSE int lock = copy_claim(&QM, &first, &problem);
    NEED(lock >= 0 && copy_claimed(&QM, &first));
    file_close(&lock);
    lock = copy_claim(&QM, &second, &problem);
    NEED(!copy_claimed(&QM, &first) && copy_claimed(&QM, &second));
    file_close(&lock);
    NEED(!copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && !copy_claimed(&QM, &second));
    HOLDS("far/password", "its own");

    /* A link in place of a copy leads nowhere. */
    NEED(copy_open_incoming(&QM, &problem) && rmdir(at("far/dr/incoming").s) == 0);
    NEED(symlink(at("main").s, at("far/dr/incoming").s) == 0 && !copy_commit(&QM, &first, &problem));
    HOLDS("main/" COPY_STAMP, "missing");
    NEED(symlink("/etc", at("main/escape").s) == 0 && one_round());
    be("far");
    return copy_promote(&QM, NULL, DR_NO_ERRAND, &problem) && inode_of("far/escape") == 0;
}

TEST(only_the_newest_ticket_counts_and_no_link_is_followed)
{
    in_a_world(voided_ticket);
}

static bool receiver_killed(void)
{
    for (int step = 0, killed = true; killed; step++) {
        int ends[2];
        make_sites();
        NEED(one_round() && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        put("main/data/log", "two");
        put("main/password", "two");
        pid_t sender = fork();
        close(ends[sender == 0]);
        if (sender == 0)
            _exit(send_one(ends[0], &problem) ? 0 : 1);
        pid_t far = fork_traced();
        if (far == 0)
            receive_one(ends[1]);
        close(ends[1]);
        killed = kill_at(far, step);
        bool confirmed = spawn_wait(sender, PATIENCE_MS) == 0;
        bool newer = text_is(got("far/dr/current/data/log").s, "two");
        NEED((newer || !confirmed) && (killed || (confirmed && step > 5)));
        HOLDS("far/dr/current/data/log", newer ? "two" : "one");
        HOLDS("far/dr/current/password", newer ? "two" : "secret");
        put("main/data/log", "3rd");
        NEED(one_round() && RUN(&problem, "diff", "-r", at("main/data").s, at("far/dr/current/data").s));
    }
    return true;
}

TEST(a_receiver_that_is_killed_at_any_step_leaves_one_whole_round)
{
    in_a_world(receiver_killed);
}

static bool change_role(bool promote)
{
    be(promote ? "far" : "main");
    return promote ? copy_promote(&QM, NULL, DR_NO_ERRAND, &problem)
                   : copy_demote(&QM, &(struct ticket){"last", dr_now()}, &problem);
}

static bool role_change_killed(bool promote)
{
    const char *whole = promote ? "far" : "main/dr/current";
    put("main/" CONTENTS_DNS, "{\"format\": 1, \"name\": \"q.example\"}");
    NEED(one_round() && RUN(&problem, "cp", "-a", at(promote ? "far" : "main").s, at("before").s));
    for (int step = 0, killed = true; killed; step++) {
        struct dr_state state;
        struct text site = at(promote ? "far" : "main");
        NEED(file_remove_tree(site.s, &problem) && RUN(&problem, "cp", "-a", at("before").s, site.s));
        pid_t child = fork_traced();
        if (child == 0)
            _exit(!change_role(promote));
        killed = kill_at(child, step);
        NEED(killed || step > 5);

        /* No broker may start on half of the files. */
        be(promote ? "far" : "main");
        dr_note_asked(&QM, true);
        if (dr_may_serve(&QM, NULL)) {
            HOLDS(promote ? "far/data/log" : "main/data/log", "one");
            HOLDS(promote ? "far/password" : "main/password", "secret");
        }
        NEED((step % 2 == 0 || copy_finish_move(&QM, &problem)) && change_role(promote));
        NEED(copy_describe(&QM, &state, &problem) && !state.moving && state.epoch == 1 + promote);
        NEED(state.role == (promote ? DR_PRIMARY : DR_SECONDARY) &&
             text_is(state.round, promote ? "" : "last"));
        HOLDS(text_of("%s/data/log", whole).s, "one");
        HOLDS(text_of("%s/password", whole).s, "secret");
        HOLDS(text_of("%s/data/stale", whole).s, "missing");
        NEED(inode_of(text_of("%s/" CONTENTS_DNS, whole).s) != 0 && inode_of("main/" CONTENTS_DNS) != 0);
        NEED(inode_of(promote ? "far/dr" : "main/data") == 0);
    }
    return true;
}

static bool promotion_killed(void)
{
    return role_change_killed(true);
}

static bool demotion_killed(void)
{
    return role_change_killed(false);
}

TEST(a_promotion_that_is_killed_at_any_step_can_be_finished)
{
    in_a_world(promotion_killed);
}

TEST(a_demotion_that_is_killed_at_any_step_can_be_finished)
{
    in_a_world(demotion_killed);
}
