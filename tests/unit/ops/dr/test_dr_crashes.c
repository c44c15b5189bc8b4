/* A round or a change of role that is killed at each change that it makes to a file. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "ops/dr/site.h"
#include "state/paths.h"
#include "tests/unit/ops/dr/sites.h"

static bool changes_files(long call)
{
    return call == SYS_renameat2 || call == SYS_renameat || call == SYS_unlinkat || call == SYS_linkat ||
           call == SYS_rename || call == SYS_unlink || call == SYS_ftruncate || call == SYS_symlinkat ||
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

static bool receiver_killed(void)
{
    /* Each step is tried twice: before a promotion, and before another round. */
    for (int step = 0, killed = true; killed; step++) {
        int ends[2];
        make_sites();
        NEED(one_round() && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        put("main/data/log", "two");
        put("main/password", "two");
        NEED(file_remove(at("main/data/base").s, &problem));
        put("main/data/base/inner", "new");
        pid_t sender = fork();
        close(ends[sender == 0]);
        if (sender == 0)
            _exit(send_one(ends[0], &problem) ? 0 : 1);
        pid_t far = fork_traced();
        if (far == 0)
            receive_one(ends[1]);
        close(ends[1]);
        killed = kill_at(far, step / 2);
        bool confirmed = spawn_wait(sender, PATIENCE_MS) == 0;
        be("far");
        bool newer = !text_is(copy_ticket(&QM).id, memory.offered.id);
        NEED((newer || !confirmed) && (killed || (confirmed && step > 5)));
        if (step % 2 == 0) {
            NEED(copy_promote(&QM, NULL, DR_NO_ERRAND, &problem));
            HOLDS("far/data/log", newer ? "two" : "one");
            HOLDS("far/password", newer ? "two" : "secret");
            HOLDS("far/data/base/inner", newer ? "new" : "missing");
        } else {
            put("main/data/log", "3rd");
            NEED(one_round() && far_is_like_snapshot());
        }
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
