#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "programs/mqhad/child_pipe.h"
#include "tests/unit/check.h"

static bool take(void *context, char *line)
{
    struct text *taken = context;
    TEXT_APPEND(taken->s, "[%s]", line);
    return !text_is(line, "stop");
}

static bool add(struct child_pipe *feed, const char *text, struct text *taken)
{
    for (const char *c = text; *c != '\0'; c++)
        feed->buffer[feed->used++] = *c;
    return child_pipe_lines(feed, take, taken);
}

TEST(only_whole_lines_are_taken)
{
    static struct child_pipe storage;
    struct child_pipe *feed = &storage;
    struct text taken = {""};
    CHECK(add(feed, "one\n\ntw", &taken));
    CHECK_TEXT(taken.s, "[one][]");
    CHECK(add(feed, "o\n", &taken) && feed->used == 0);
    CHECK(!add(feed, "stop\nmore\n", &taken));
    CHECK_TEXT(taken.s, "[one][][two][stop]");
}

TEST(a_line_must_fit_the_buffer)
{
    static struct child_pipe feed;
    struct text taken = {""};
    memset(feed.buffer, 'x', sizeof feed.buffer);
    feed.used = sizeof feed.buffer - 1;
    CHECK(child_pipe_lines(&feed, take, &taken));
    CHECK(!add(&feed, "x", &taken));
    feed.used--;
    CHECK(add(&feed, "\n", &taken) && feed.used == 0);
}

TEST(a_stopped_child_is_reaped_later_and_a_long_pause_is_kept)
{
    static struct child_pipe feed = {.fd = -1};
    qb_loop_t *loop = must(qb_loop_create());
    child_pipe_start(&feed, loop, ARGV("sleep", "60"), NULL, NULL);
    pid_t child = feed.pid;
    REQUIRE(CHECK(child > 0));
    feed.retry_at = clock_now() + CHILD_PIPE_LONG_RETRY_MS;
    child_pipe_stop(&feed, loop);
    siginfo_t ended;
    CHECK(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT) == 0);
    CHECK(!child_pipe_due(&feed) && clock_left(feed.retry_at) > CHILD_PIPE_LONG_RETRY_MS / 2);
    CHECK(waitpid(child, NULL, WNOHANG) < 0);
    feed.retry_at = 0;
    CHECK(child_pipe_due(&feed));
    qb_loop_destroy(loop);
}
