/* When the core raises the alarm about a DNS name, and when it has the name published again. */
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

static void see_name(struct probe *probe, const char *trouble)
{
    static const struct marks none;
    probe_step(probe, (struct event){.kind = EVENT_QM, .qm = &QM1, .marks = &none, .dns_problem = trouble});
}

static struct probe *alarmed(void)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    see_name(probe, "silent");
    probe_wait(probe, 4999);
    see_name(probe, "refused");
    CHECK_NEW(probe->notices, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->notices, "MQHA1080E");
    return probe;
}

TEST(a_passing_failure_is_not_told)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    see_name(probe, "silent");
    probe_wait(probe, 4000);
    see_name(probe, "");
    probe_wait(probe, 10000);
    CHECK_NEW(probe->notices, "");
}

TEST(a_lasting_failure_is_told_once_and_moves_nothing)
{
    struct probe *probe = alarmed();
    see_name(probe, "silent again");
    probe_wait(probe, 60000);
    CHECK_NEW(probe->notices, "");
    CHECK_NEW(probe->orders, "");
    see_name(probe, "");
    CHECK_NEW(probe->notices, "MQHA1081I");
}

TEST(the_alarm_ends_when_the_queue_manager_leaves)
{
    struct probe *probe = alarmed();
    see_name(probe, NULL);
    CHECK_NEW(probe->notices, "MQHA1081I");

    probe = alarmed();
    probe_step(probe, (struct event){.kind = EVENT_QM_GONE});
    CHECK(text_ends(probe->notices, "MQHA1081I, MQHA1003I"));
}

TEST(the_name_is_reclaimed_when_the_other_side_of_a_partition_stops)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    struct placement *there = &probe->cib.qms[0].on[PEER];
    see_name(probe, "");
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_replica(probe, PRIMARY_ALONE);
    there->promoted = there->broker_running = true;
    see_cib(probe);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    CHECK_NEW(probe->jobs, "");
    there->promoted = there->broker_running = false;
    see_cib(probe);
    probe_wait(probe, 60000);
    CHECK_NEW(probe->jobs, "republish");
}

TEST(the_name_is_reclaimed_when_the_peer_is_back_as_secondary)
{
    for (int named = 0; named <= 1; named++) {
        struct probe *probe = probe_pair(PRIMARY_ALONE, (struct marks){0});
        see_name(probe, named ? "" : NULL);
        probe_replica(probe, PRIMARY_IN_SYNC);
        probe_wait(probe, 60000);
        CHECK_NEW(probe->jobs, named ? "republish" : "");
    }
}
