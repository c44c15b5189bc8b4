#include "tests/unit/namespaces.h"

#include <CUnit/Basic.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"

#define NOT_POSSIBLE 77
#define TEST_DEADLINE_MS 120000
#define STATE_DEADLINE_MS 10000

static int machines[2];

static bool put(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && file_write_all(fd, text, strlen(text));
}

void set_network_option(const char *name, const char *value)
{
    CHECK(put(text_of("/proc/sys/net/%s", name).s, value));
}

void go_to(enum machine machine)
{
    if (setns(machines[machine], CLONE_NEWNET) != 0)
        abort();
}

struct text ip(const char *format, ...)
{
    struct text command;
    va_list args;
    va_start(args, format);
    vsnprintf(command.s, sizeof command.s, format, args);
    va_end(args);
    AUTO_FREE char *output = NULL;
    bool done = spawn_run(ARGV("ip", "-oneline", "-batch", "-"), text_of("%s\n", command.s).s,
                          SPAWN_DEADLINE_MS, &output, &problem);
    check_that(done, __FILE__, __LINE__, "ip %s: %s", command.s, problem.text);
    return text_of("%s", done ? output : "");
}

bool ip_shows(const char *command, const char *part)
{
    int64_t deadline = clock_now() + STATE_DEADLINE_MS;
    struct text output = ip("%s", command);
    while (strstr(output.s, part) == NULL && clock_retry(deadline, 10))
        output = ip("%s", command);
    return CHECK_HAS(output.s, part);
}

static bool become_root(void)
{
    struct text user = text_of("0 %u 1", geteuid());
    return geteuid() == 0 || (unshare(CLONE_NEWUSER) == 0 && put("/proc/self/uid_map", user.s));
}

static bool make_machines(void)
{
    for (int machine = NODE; machine <= CLIENT; machine++)
        if (unshare(CLONE_NEWNET) != 0 ||
            (machines[machine] = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)) < 0 ||
            !put("/proc/sys/net/ipv6/conf/default/disable_ipv6", "0") ||
            !RUN(NULL, "ip", "link", "set", "lo", "up"))
            return false;
    return true;
}

/* The process is on CLIENT, which was made last. */
static void join_machines(void)
{
    ip("link add eth0 type veth peer name eth0 address " NODE_MAC " netns /proc/%d/fd/%d", getpid(),
       machines[NODE]);
    for (int machine = NODE; machine <= CLIENT; machine++) {
        go_to(machine);
        ip("address add 192.0.2.%d/24 dev eth0", machine + 1);
        ip("address add 2001:db8::%d/64 dev eth0 nodad", machine + 1);
        ip("link set eth0 up");
    }
    for (int machine = CLIENT; machine >= NODE; machine--) {
        go_to(machine);
        ip_shows("address show dev eth0 scope link", "inet6 fe80::"); /* the link works */
    }
}

static int run_child(void (*body)(void))
{
    if (!become_root() || !make_machines())
        return NOT_POSSIBLE;
    unsigned earlier = CU_get_number_of_failure_records();
    join_machines();
    unsigned checked = CU_get_number_of_asserts();
    body();
    CHECK(CU_get_number_of_asserts() > checked);
    unsigned seen = 0;
    for (CU_pFailureRecord failure = CU_get_failure_list(); failure != NULL; failure = failure->pNext)
        if (seen++ >= earlier)
            printf("\n%s:%u: %s\n", failure->strFileName, failure->uiLineNumber, failure->strCondition);
    return seen > earlier;
}

void namespaces_run(const char *name, void (*body)(void))
{
    pid_t child = fork();
    if (child == 0)
        exit(run_child(body));
    REQUIRE(CHECK(child > 0));
    int status = spawn_wait(child, TEST_DEADLINE_MS);
    if (status > 0 && WIFEXITED(status) && WEXITSTATUS(status) == NOT_POSSIBLE)
        check_skip("it needs network namespaces with IPv6, and iproute2");
    else
        check_that(status == 0, __FILE__, __LINE__, "%s failed, as printed above", name);
}
