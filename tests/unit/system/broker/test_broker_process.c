/* A broker's first store, its children, and the connections that it may open. */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "system/broker/dial_out.h"
#include "system/broker/first_store.h"
#include "system/broker/process.h"
#include "tests/unit/check.h"

#define WAIT_MS 30000

static int makings;

static bool make_two_files(const void *works, const char *draft, struct error *err)
{
    makings++;
    return CHECK(file_directory_empty(draft)) && file_write(text_of("%s/a", draft).s, "", 0600, err) &&
           (works != NULL || FAIL(err, FAULT_FAILED, "cut short")) &&
           file_write(text_of("%s/b", draft).s, "", 0600, err);
}

TEST(a_first_store_is_whole_or_made_again)
{
    makings = 0;
    CHECK(mkdir("data", 0700) == 0);
    CHECK_FAILS(first_store_ensure("data", make_two_files, NULL, &problem), FAULT_FAILED, "cut short");
    CHECK(file_missing("data/a"));
    CHECK_OK(first_store_ensure("data", make_two_files, "", &problem));
    CHECK(makings == 2 && file_exists("data/a") && file_exists("data/b"));

    /* Cut between two moves. */
    CHECK(mkdir("data/.mqha-made", 0700) == 0 && rename("data/b", "data/.mqha-made/b") == 0);
    CHECK_OK(first_store_ensure("data", make_two_files, "", &problem));
    CHECK(makings == 2 && file_exists("data/b") && file_missing("data/.mqha-made"));
}

TEST(a_store_beside_a_draft_is_left_alone)
{
    makings = 0;
    CHECK_OK(file_write("data/.mqha-draft/a", "", 0600, &problem));
    CHECK_OK(file_write("data/messages", "", 0600, &problem));
    CHECK_OK(first_store_ensure("data", make_two_files, "", &problem));
    CHECK(makings == 0 && file_exists("data/messages") && file_missing("data/.mqha-draft"));
}

TEST(a_kill_reaches_a_child_that_left_the_group)
{
    int ends[2];
    REQUIRE(CHECK(pipe(ends) == 0));
    pid_t parent = fork();
    if (parent == 0) {
        setsid();
        if (fork() == 0 && (setsid() < 0 || write(ends[1], "", 1) != 1))
            _exit(1);
        alarm(2 * WAIT_MS / 1000);
        pause();
        _exit(0);
    }
    close(ends[1]);
    AUTO_CLOSE int open_in_both = ends[0];
    char byte;
    CHECK(read(open_in_both, &byte, 1) == 1);
    CHECK(process_kill(process_identify(parent)));
    CHECK(poll(&(struct pollfd){.fd = open_in_both, .events = POLLIN}, 1, WAIT_MS) == 1);
    waitpid(parent, NULL, 0);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(fd, (struct sockaddr *)address, sizeof *address) == 0 && listen(fd, 4) == 0 &&
          getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}) == 0);
    return fd;
}

/* The number of the first step that went wrong, or 0. */
static int dial_while_blocked(const struct sockaddr_in *own, const struct sockaddr_in *other)
{
    static const struct profile profile;
    struct values values = {.of[VAR_PORT] = text_of("%d", ntohs(own->sin_port))};
    close(STDERR_FILENO);
    if (!dial_out_block(&profile, &values, NULL))
        return 1;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (const struct sockaddr *)other, sizeof *other) == 0 || errno != ENETUNREACH)
        return 2;
    if (sendto(socket(AF_INET, SOCK_DGRAM, 0), "", 1, 0, (const struct sockaddr *)other, sizeof *other) == 1)
        return 3;
    return connect(fd, (const struct sockaddr *)own, sizeof *own) != 0 ? 4 : send(fd, "", 1, 0) != 1 ? 5 : 0;
}

TEST(a_blocked_broker_reaches_only_itself)
{
    struct sockaddr_in own, other;
    AUTO_CLOSE int first = listen_on_loopback(&own);
    AUTO_CLOSE int second = listen_on_loopback(&other);
    pid_t child = fork();
    if (child == 0)
        _exit(dial_while_blocked(&own, &other));
    CHECK_INT(spawn_wait(child, WAIT_MS), 0);
    CHECK(poll(&(struct pollfd){.fd = first, .events = POLLIN}, 1, WAIT_MS) == 1);
    CHECK(poll(&(struct pollfd){.fd = second, .events = POLLIN}, 1, 0) == 0);
}
