/* Why a broker failed, and when a failure is cleared. */
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static void fail(struct probe *probe, int count)
{
    probe->cib.qms[0].on[SELF].broker_running = true;
    probe->cib.qms[0].on[SELF].broker_failures = count;
    see_cib(probe);
}

TEST(the_cause_belongs_to_the_failure_that_is_counted_next)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){.out_of_memory = true});
    fail(probe, 1);
    CHECK_NEW(probe->notices, "MQHA1020E");
    CHECK(probe->core.qms[0].failed_for_memory);
    probe->core.qms[0].marks.out_of_memory = false;
    probe_wait(probe, 500);
    CHECK_NEW(probe->notices, "");
    fail(probe, 2);
    CHECK_NEW(probe->notices, "MQHA1020E");
    CHECK(!probe->core.qms[0].failed_for_memory);
}

TEST(a_failure_expires_by_no_wall_clock)
{
    static const int64_t stamps[] = {1, INT64_MAX / 2};
    for (size_t i = 0; i < COUNT(stamps); i++) {
        struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
        probe->cib.qms[0].on[SELF].last_failure = stamps[i];
        fail(probe, 1);
        probe_wait(probe, BROKER_FAILURES_EXPIRE_MS - 1);
        CHECK_LACKS(probe->orders, "clear");
        probe_wait(probe, 1);
        CHECK_HAS(probe->orders, "clear");
    }
}

TEST(a_start_is_tried_again_only_if_it_lacked_something)
{
    for (int lacking = 0; lacking <= 1; lacking++) {
        struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){.lacking = lacking});
        CHECK_LACKS(probe->jobs, "retry-start");
        probe->jobs[0] = '\0';
        probe->cib.qms[0].on[SELF].barred_by_failures = true;
        see_cib(probe);
        CHECK_NEW(probe->jobs, lacking ? "retry-start" : "");
    }
}

TEST(the_move_of_a_killed_command_is_ended)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].moving = true;
    see_cib(probe);
    probe_wait(probe, 599999);
    CHECK_LACKS(probe->jobs, "end-move");
    probe_wait(probe, 1);
    CHECK_HAS(probe->jobs, "end-move");
}
