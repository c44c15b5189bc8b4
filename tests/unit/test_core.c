#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

/* Checks what has come out since the last such check. */
#define CHECK_NEW(log, expected) (CHECK_TEXT(log, expected), (log)[0] = '\0')

static void see_members(struct probe *probe, enum presence peer, enum presence first, enum presence second)
{
    probe_step(probe, (struct event){.kind = EVENT_MEMBERSHIP,
                                     .membership = &(struct membership){peer, {first, second}}});
}

static void see_cib(struct probe *probe)
{
    probe_step(probe, (struct event){.kind = EVENT_CIB, .cib = &probe->cib});
}

/* A healthy pair about which all has been said. */
static struct probe *pair(const char *replica, struct marks marks)
{
    struct probe *probe = probe_start(&QM1, marks);
    probe->cib.known = probe->cib.nodes[SELF].online = probe->cib.nodes[PEER].online = true;
    probe->cib.qm_count = 1;
    probe->cib.qms[0] = (struct cib_qm){.def = QM1, .has_resources = true};
    probe->cib.qms[0].on[SELF] = (struct placement){.replica_active = true, .score = 100};
    see_cib(probe);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    probe_replica(probe, replica);
    probe_step(probe, (struct event){.kind = EVENT_DRBD_KNOWN});
    probe->notices[0] = probe->orders[0] = '\0';
    return probe;
}

TEST(one_heartbeat_changes_no_status)
{
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_DOWN);
    probe_wait(probe, 10000);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    CHECK_NEW(probe->notices, "eth17 unavailable, eth17 available");
    CHECK_NEW(probe->orders, "");
}

TEST(a_takeover_is_told_in_order_and_changes_no_score)
{
    struct probe *probe = pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe_wait(probe, 250);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_NEW(probe->notices, "eth13 unavailable, eth17 unavailable, peer unavailable, "
                              "Secondary appliance unavailable, replication unavailable, role primary");
    CHECK_NEW(probe->orders, "in-sync 1000250");
}

TEST(a_lost_source_is_unknown_and_not_down)
{
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    see_members(probe, PRESENCE_UNKNOWN, PRESENCE_UNKNOWN, PRESENCE_UNKNOWN);
    probe->cib.known = false;
    see_cib(probe);
    probe_step(probe, (struct event){.kind = EVENT_DRBD_LOST});
    probe_wait(probe, 10000);
    probe_replica(probe, PRIMARY_IN_SYNC);
    probe_step(probe, (struct event){.kind = EVENT_DRBD_KNOWN});
    CHECK_NEW(probe->notices, "");
    CHECK_NEW(probe->orders, "");
}

TEST(a_freeze_is_an_alarm_only_once_it_lasts)
{
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_replica(probe, PRIMARY_FROZEN);
    probe_wait(probe, 4999);
    CHECK_NEW(probe->notices, "replication unavailable, Remote appliance unavailable");
    probe_wait(probe, 1);
    CHECK_NEW(probe->notices, "MQHA1010S");
    probe_wait(probe, 10000);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_NEW(probe->notices, "MQHA1011I");
}

TEST(a_disk_in_use_fails_at_once_and_an_idle_one_after_a_while)
{
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_replica(probe, "Primary/Secondary Failed/UpToDate Connected Established");
    CHECK_NEW(probe->notices, "Disk failed");

    probe = pair(SECONDARY_ALONE, (struct marks){0});
    probe->cib.qms[0].on[PEER].promoted = true;
    see_cib(probe);
    probe_replica(probe, "Secondary/None Diskless/Unknown StandAlone Off");
    probe_wait(probe, 4999);
    CHECK_NEW(probe->notices, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->notices, "Disk failed");
}

TEST(a_full_volume_has_hysteresis)
{
    static const struct {
        int percent;
        const char *notices;
    } steps[] = {{84, ""}, {85, "MQHA1030W"}, {80, ""}, {99, ""}, {79, "MQHA1031I"}, {84, ""}};
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    for (size_t i = 0; i < COUNT(steps); i++) {
        probe_step(probe, (struct event){.kind = EVENT_USAGE, .percent = steps[i].percent});
        CHECK_NEW(probe->notices, steps[i].notices);
    }
}

TEST(a_score_is_sent_until_the_cib_has_it)
{
    struct probe *probe = pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[SELF].score = 0;
    see_cib(probe);
    probe_wait(probe, 3000);
    CHECK_NEW(probe->orders, "score 100, score 100");
    probe->cib.qms[0].on[SELF].score = 100;
    see_cib(probe);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->orders, "");
}

TEST(a_standby_drops_its_score_when_replication_outlasts_the_heartbeats)
{
    struct probe *probe = pair(SECONDARY_IN_SYNC, (struct marks){0});
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_wait(probe, 2499);
    CHECK_NEW(probe->orders, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->orders, "score -1000000");
    probe_replica(probe, SECONDARY_ALONE);
    CHECK_HAS(probe->orders, "score 100");
}

TEST(a_refusal_is_cleared_without_an_operator)
{
    struct probe *probe = pair(SECONDARY_ALONE, (struct marks){.refused = true});
    probe->cib.qms[0].on[SELF].replica_failures = 1;
    see_cib(probe);
    CHECK_NEW(probe->orders, "");
    probe_replica(probe, SECONDARY_IN_SYNC);
    CHECK_NEW(probe->orders, "clear 0");
    probe->cib.qms[0].on[SELF].replica_failures = 0;
    see_cib(probe);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->orders, "forget 0");
}

TEST(failures_are_forgiven_unless_they_bar_the_node)
{
    for (int barred = 0; barred <= 1; barred++) {
        struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
        struct placement *here = &probe->cib.qms[0].on[SELF];
        here->broker_running = true;
        here->broker_failures = barred ? 3 : 1;
        here->barred_by_failures = barred;
        here->last_failure = 1000000;
        see_cib(probe);
        probe_wait(probe, 599999);
        CHECK_NEW(probe->notices, barred ? "MQHA1021S" : "MQHA1020E");
        CHECK_NEW(probe->orders, "");
        probe_wait(probe, 1);
        CHECK_NEW(probe->orders, barred ? "" : "clear 0");
    }
}

TEST(suspension_and_preference)
{
    struct probe *probe = pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].def.preferred = 2;
    probe->cib.nodes[SELF].suspending = true;
    see_cib(probe);
    CHECK_NEW(probe->notices, "AMQ3911W, AMQ3912I");
    CHECK_NEW(probe->orders, "preferred 2, score -1000000");
    probe->cib.nodes[SELF].suspending = false;
    probe->cib.nodes[PEER].standby = true;
    see_cib(probe);
    CHECK_NEW(probe->notices, "AMQ3909I, AMQ3910W");
}

TEST(a_namesake_in_the_cib_steers_nothing)
{
    struct probe *probe = pair(SECONDARY_IN_SYNC, (struct marks){0});
    TEXT_COPY(probe->cib.qms[0].def.uid, "other");
    probe->cib.qms[0].on[SELF].score = 0;
    see_cib(probe);
    CHECK_NEW(probe->orders, "");
}

TEST(a_queue_manager_that_leaves_closes_its_subjects)
{
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_step(probe, (struct event){.kind = EVENT_QM_GONE});
    probe_replica(probe, SECONDARY_ALONE);
    CHECK_NEW(probe->notices, "replication unavailable, role none, MQHA1005I, MQHA1003I");
}

/* The agent leaves its mark before it exits, and so before Pacemaker counts the failure. */
TEST(a_refusal_is_kept_until_its_failure_has_reached_the_cib)
{
    struct probe *probe = pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe_step(probe,
               (struct event){.kind = EVENT_QM, .qm = &QM1, .marks = &(struct marks){.refused = true}});
    probe_wait(probe, 500);
    probe->cib.qms[0].on[SELF].replica_failures = 1;
    see_cib(probe);
    CHECK_NEW(probe->orders, "clear 0");
}

TEST(a_primary_that_loses_its_disk_lowers_its_score)
{
    struct probe *probe = pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_replica(probe, "Primary/Secondary Failed/UpToDate Connected Established");
    CHECK(text_ends(probe->orders, "score 10"));
}

TEST(waiting_is_said_once_though_its_reason_changes)
{
    struct probe *probe = pair(SECONDARY_BOOTED, (struct marks){0});
    probe_wait(probe, 5000);
    CHECK_NEW(probe->notices, "MQHA1012S");
    probe_replica(probe, SECONDARY_OUTDATED);
    probe->cib.qms[0].on[PEER].replica_active = true;
    see_cib(probe);
    probe_wait(probe, 10000);
    CHECK_LACKS(probe->notices, "MQHA1012S");

    probe_replica(probe, SECONDARY_IN_SYNC);
    CHECK_HAS(probe->notices, "MQHA1013I");
    probe_replica(probe, SECONDARY_OUTDATED);
    probe_wait(probe, 5000);
    CHECK_HAS(probe->notices, "MQHA1012S");
}
