#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ha/check/prober.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define PATIENCE_MS 30000

static struct text gate;

/* It counts its calls in this process, and hangs while the gate exists. */
static int count_calls(const struct qm *qm)
{
    static int calls;
    for (int64_t deadline = clock_now() + PATIENCE_MS; file_exists(gate.s) && clock_retry(deadline, 5);)
        continue;
    return qm->slot * 10 + ++calls;
}

static int die(const struct qm *qm)
{
    (void)qm;
    return raise(SIGKILL);
}

static int result_of(struct prober *prober)
{
    CHECK_INT(poll(&(struct pollfd){.fd = prober->fd, .events = POLLIN}, 1, PATIENCE_MS), 1);
    prober_collect(prober);
    return prober->result;
}

TEST(a_probe_that_hangs_gets_no_second_beside_it)
{
    AUTO_FREE char *directory = must(getcwd(NULL, 0));
    gate = text_of("%s/gate", directory);
    put_file(gate.s, "");
    struct prober prober = prober_of(count_calls, true);
    prober_ask(&prober, &QM1, 0);
    prober_ask(&prober, &QM1, 0);
    prober_rest(&prober);
    for (int64_t deadline = clock_now() + PATIENCE_MS;
         prober_wait_ms(&prober) < 20 && clock_retry(deadline, 5);)
        continue;
    unlink(gate.s);
    CHECK_INT(result_of(&prober), 31);
    CHECK(prober_wait_ms(&prober) >= 20);

    prober_ask(&prober, &QM1, PATIENCE_MS);
    CHECK_INT(prober.began, 0);
    prober_ask(&prober, &QM1, 0);
    CHECK_INT(result_of(&prober), 32);
    prober_rest(&prober);
    CHECK(prober.fd < 0 && prober_wait_ms(&prober) == 0);
}

TEST(a_prober_that_is_killed_leaves_no_result_and_is_replaced)
{
    struct prober prober = prober_of(die, true);
    prober_ask(&prober, &QM1, 0);
    CHECK(result_of(&prober) == 0 && prober.fd < 0);
    prober.probe = count_calls;
    prober_ask(&prober, &QM1, 0);
    CHECK_INT(result_of(&prober), 31);
    prober_rest(&prober);
}
