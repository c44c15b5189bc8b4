#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "tests/unit/check.h"

TEST(arguments_meet_no_shell)
{
    AUTO_FREE char *output = NULL;
    CHECK_OK(RUN_OUTPUT(&output, &problem, "printf", "[%s]", "a b", "$HOME;*", ""));
    CHECK_TEXT(output, "[a b][$HOME;*][]");
}

TEST(input_and_output_larger_than_a_pipe)
{
    enum {
        SIZE = 1 << 20
    };
    AUTO_FREE char *input = must(calloc(1, SIZE + 1));
    memset(input, 'x', SIZE);
    AUTO_FREE char *output = NULL;
    CHECK_OK(spawn_run(ARGV("cat"), input, SPAWN_DEADLINE_MS, &output, &problem));
    CHECK(text_is(output, input));
}

TEST(failures_say_why)
{
    CHECK(!RUN(&problem, "sh", "-c", "printf ' no\\n\\tluck\\n' >&2; exit 3"));
    CHECK_TEXT(problem.text, "sh failed with status 3: no luck");
    CHECK(!RUN(&problem, "false"));
    CHECK_TEXT(problem.text, "false failed with status 1");
    CHECK_FAILS(RUN(&problem, "sh", "-c", "kill -TERM $$"), FAULT_FAILED, "sh was ended by signal 15");
    CHECK_FAILS(RUN(&problem, "mqha-absent"), FAULT_NOT_FOUND, "mqha-absent is not installed");
}

TEST(a_program_past_its_deadline_is_killed)
{
    int never[2];
    REQUIRE(CHECK(pipe(never) == 0));
    pid_t child = spawn_start(ARGV("cat"), never[0], -1, -1, &problem);
    REQUIRE(CHECK_OK(child > 0));
    CHECK_INT(spawn_wait(child, 1), -1);
    CHECK(kill(child, 0) != 0 && errno == ESRCH);
    file_close(&never[0]);
    file_close(&never[1]);
    CHECK_FAILS(spawn_run(ARGV("tail", "-f", "/dev/null"), NULL, 1, NULL, &problem), FAULT_TIMEOUT,
                "tail did not finish");
}

static void answer(const void *argument)
{
    char byte;
    if (read(SPAWN_KEPT_FD, &byte, 1) != 1 || write(SPAWN_KEPT_FD, argument, 1) != 1)
        _exit(1);
}

TEST(a_call_aside_is_awaited_but_outlives_the_wait)
{
    int ends[2];
    char byte = 0;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    AUTO_CLOSE int near = ends[0];
    AUTO_CLOSE int far = ends[1];
    CHECK(write(near, "?", 1) == 1);
    spawn_aside(answer, "a", far, 60000);
    CHECK(recv(near, &byte, 1, MSG_DONTWAIT) == 1 && byte == 'a');

    spawn_aside(answer, "b", far, 10);
    file_close(&far);
    CHECK(write(near, "?", 1) == 1);
    CHECK(read(near, &byte, 1) == 1 && byte == 'b');
}

TEST(children_get_default_signals)
{
    sigset_t blocked;
    sigset_t usual;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, &usual);
    CHECK_FAILS(RUN(&problem, "sh", "-c", "kill -USR1 $$"), FAULT_FAILED, text_of("signal %d", SIGUSR1).s);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    /* The runner ignores this one, as every mqha program does. */
    CHECK_FAILS(RUN(&problem, "sh", "-c", "kill -PIPE $$"), FAULT_FAILED, "signal 13");
}
