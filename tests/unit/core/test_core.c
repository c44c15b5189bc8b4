#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(one_heartbeat_changes_no_status)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_DOWN);
    probe_wait(probe, 10000);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    CHECK_NEW(probe->notices, "eth17 unavailable, eth17 available");
    CHECK_NEW(probe->orders, "");
}

TEST(a_takeover_is_told_in_order_and_changes_no_score)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe_wait(probe, 250);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_NEW(probe->notices, "eth13 unavailable, eth17 unavailable, peer unavailable, "
                              "Secondary appliance unavailable, replication unavailable, role primary");
    CHECK_NEW(probe->orders, "in-sync 1000250");
}

TEST(a_lost_source_is_unknown_and_not_down)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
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
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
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
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_replica(probe, "Primary/Secondary Failed/UpToDate Connected Established");
    CHECK_NEW(probe->notices, "Disk failed");

    probe = probe_pair(SECONDARY_ALONE, (struct marks){0});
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
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    for (size_t i = 0; i < COUNT(steps); i++) {
        probe_step(probe, (struct event){.kind = EVENT_USAGE, .percent = steps[i].percent});
        CHECK_NEW(probe->notices, steps[i].notices);
    }
}

TEST(a_score_is_sent_until_the_cib_has_it)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[SELF].score = SCORE_LAST_RESORT;
    see_cib(probe);
    probe_wait(probe, 3000);
    CHECK_NEW(probe->orders, "score 100, rewrite 0, score 100");
    probe->cib.qms[0].on[SELF].score = 100;
    see_cib(probe);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->orders, "");
}

TEST(a_score_that_is_erased_is_written_again_at_once)
{
    static const char *const replicas[] = {PRIMARY_IN_SYNC, SECONDARY_IN_SYNC};
    for (size_t i = 0; i < COUNT(replicas); i++) {
        struct probe *probe = probe_pair(replicas[i], (struct marks){0});
        for (int again = 0; again < 2; again++) {
            probe->cib.qms[0].on[SELF].score = SCORE_UNSET;
            see_cib(probe);
            probe_wait(probe, 100);
            CHECK_NEW(probe->orders, "rewrite 0, score 100");
            probe->cib.qms[0].on[SELF].score = SCORE_READY;
            see_cib(probe);
        }
    }
}

TEST(a_daemon_that_starts_on_a_primary_without_a_score_has_it_written)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe->core.qms[0].score_shown = false;
    probe->cib.qms[0].on[SELF].score = SCORE_UNSET;
    see_cib(probe);
    CHECK_NEW(probe->orders, "rewrite 0, score 100");
}

TEST(the_attributes_are_written_again_once_after_the_peer_has_joined)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.nodes[PEER].online = false;
    see_cib(probe);
    probe_wait(probe, 10000);
    probe->cib.nodes[PEER].online = true;
    see_cib(probe);
    probe_wait(probe, 2000);
    CHECK_LACKS(probe->orders, "rewrite");
    probe->orders[0] = '\0';
    probe_wait(probe, 60000);
    CHECK_NEW(probe->orders, "rewrite 0");
}

TEST(a_standby_drops_its_score_when_replication_outlasts_the_heartbeats)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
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
    struct probe *probe = probe_pair(SECONDARY_ALONE, (struct marks){.refused = true});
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

TEST(a_block_caused_by_a_refusal_is_an_alarm_only_if_it_stays)
{
    for (int primary = 0; primary <= 1; primary++) {
        struct probe *probe =
            probe_pair(primary ? PRIMARY_IN_SYNC : SECONDARY_IN_SYNC, (struct marks){.refused = true});
        probe->cib.qms[0].on[SELF].broker_failures = BROKER_FAILURE_LIMIT;
        probe->cib.qms[0].on[SELF].barred_by_failures = true;
        see_cib(probe);
        CHECK_NEW(probe->notices, primary ? "MQHA1021S" : "");
        CHECK_NEW(probe->orders, primary ? "" : "clear 0");
    }
}

TEST(an_upgrade_that_rewords_a_standing_alarm_does_not_repeat_it)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    last_notice_record(&probe->core.last_notices, NOTICE_BLOCKED, "failures:QM1", "an earlier wording");
    last_notice_record(&probe->core.last_notices, NOTICE_CLIENTS_BACK, "clients:QM1", "an earlier wording");
    probe->cib.qms[0].on[SELF].broker_failures = BROKER_FAILURE_LIMIT;
    probe->cib.qms[0].on[SELF].barred_by_failures = true;
    see_cib(probe);
    CHECK_NEW(probe->notices, "");
}

TEST(failures_are_cleared_unless_they_block_the_node)
{
    for (int barred = 0; barred <= 1; barred++) {
        struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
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
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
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
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    TEXT_COPY(probe->cib.qms[0].def.uid, "other");
    probe->cib.qms[0].on[SELF].score = 0;
    see_cib(probe);
    CHECK_NEW(probe->orders, "");
}

TEST(a_queue_manager_that_leaves_closes_its_subjects)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_step(probe, (struct event){.kind = EVENT_QM_GONE});
    probe_replica(probe, SECONDARY_ALONE);
    CHECK_NEW(probe->notices, "replication unavailable, role none, MQHA1005I, MQHA1003I");
}

/* The agent leaves its mark before it exits, and so before Pacemaker counts the failure. */
TEST(a_refusal_is_kept_until_its_failure_has_reached_the_cib)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe_step(probe,
               (struct event){.kind = EVENT_QM, .qm = &QM1, .marks = &(struct marks){.refused = true}});
    probe_wait(probe, 500);
    probe->cib.qms[0].on[SELF].replica_failures = 1;
    see_cib(probe);
    CHECK_NEW(probe->orders, "clear 0");
}

TEST(a_primary_that_loses_its_disk_lowers_its_score)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_replica(probe, "Primary/Secondary Failed/UpToDate Connected Established");
    CHECK(text_ends(probe->orders, "score 10"));
}

TEST(waiting_is_said_once_though_its_reason_changes)
{
    struct probe *probe = probe_pair(SECONDARY_BOOTED, (struct marks){0});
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

static void see_marks(struct probe *probe, struct marks marks)
{
    probe_step(probe, (struct event){.kind = EVENT_QM, .qm = &QM1, .marks = &marks});
}

static void see_witness(struct probe *probe, enum presence presence)
{
    probe_step(probe, (struct event){.kind = EVENT_WITNESS,
                                     .witness = &(struct witness_facts){true, "gamma", presence, false}});
}

static void see_record(struct probe *probe, int64_t epoch, int owner)
{
    probe_step(probe, (struct event){.kind = EVENT_RECORD, .record = &(struct witness_record){epoch, owner}});
}

static struct probe *pair_with_witness(const char *replica)
{
    struct probe *probe = probe_pair(replica, (struct marks){0});
    see_record(probe, 5, 0);
    see_witness(probe, PRESENCE_UP);
    CHECK_NEW(probe->notices, "MQHA1051I");
    return probe;
}

TEST(a_lost_witness_is_an_alarm_once_it_lasts_and_nothing_more)
{
    struct probe *probe = pair_with_witness(SECONDARY_IN_SYNC);
    see_witness(probe, PRESENCE_DOWN);
    probe_wait(probe, 4999);
    see_witness(probe, PRESENCE_UP);
    see_witness(probe, PRESENCE_UNKNOWN);
    probe_wait(probe, 10000);
    see_witness(probe, PRESENCE_DOWN);
    probe_wait(probe, 4999);
    CHECK_NEW(probe->notices, "");
    probe_wait(probe, 10000);
    see_witness(probe, PRESENCE_UP);
    CHECK_NEW(probe->notices, "MQHA1050E, MQHA1051I");
    CHECK_NEW(probe->orders, "");
    CHECK_NEW(probe->jobs, "");
}

TEST(having_no_witness_is_news_only_after_having_one)
{
    const struct event none = {.kind = EVENT_WITNESS, .witness = &(struct witness_facts){0}};
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_step(probe, none);
    CHECK_NEW(probe->notices, "");
    probe = pair_with_witness(PRIMARY_IN_SYNC);
    probe_step(probe, none);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->notices, "MQHA1052I");
}

TEST(the_record_is_tended_until_it_is_right)
{
    struct probe *probe = pair_with_witness(PRIMARY_IN_SYNC);
    probe_replica(probe, PRIMARY_ALONE);
    probe_wait(probe, 500);
    CHECK_NEW(probe->jobs, "tend-witness, tend-witness");
    see_record(probe, 6, 1);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->jobs, "");

    probe_replica(probe, PRIMARY_IN_SYNC);
    CHECK_NEW(probe->jobs, "tend-witness");
    CHECK_LACKS(probe->notices, "Normal");
    see_record(probe, 7, 0);
    CHECK(text_ends(probe->notices, "Normal"));

    see_record(probe, 0, 0);
    CHECK_NEW(probe->jobs, "tend-witness");
    see_witness(probe, PRESENCE_DOWN);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->jobs, "");
}

TEST(a_record_that_went_back_counts_as_lost)
{
    struct probe *probe = pair_with_witness(PRIMARY_IN_SYNC);
    CHECK_INT(probe->epoch, 5);
    see_record(probe, 4, 2);
    CHECK_INT(probe->core.qms[0].record.epoch, 0);
    CHECK_NEW(probe->jobs, "tend-witness");
    see_record(probe, 6, 0);
    CHECK_INT(probe->epoch, 6);
    see_record(probe, 7, 1);
    CHECK_INT(probe->epoch, 6);
}

TEST(the_primary_renews_a_record_at_rest)
{
    struct probe *probe = pair_with_witness(PRIMARY_IN_SYNC);
    probe_wait(probe, WITNESS_RENEW_MS - 1);
    CHECK_NEW(probe->jobs, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->jobs, "renew-record");
    see_record(probe, 6, 0);
    probe_wait(probe, WITNESS_RENEW_MS - 1);
    CHECK_NEW(probe->jobs, "");
}

TEST(a_copy_that_has_caught_up_needs_no_witness_to_drop_its_mark)
{
    struct probe *probe = pair_with_witness(SECONDARY_ALONE);
    see_witness(probe, PRESENCE_DOWN);
    see_marks(probe, (struct marks){.behind = true});
    CHECK_NEW(probe->jobs, "");
    CHECK_NEW(probe->orders, "score -1000000");
    probe_replica(probe, SECONDARY_IN_SYNC);
    CHECK_NEW(probe->jobs, "tend-witness");
    see_marks(probe, (struct marks){0});
    CHECK_NEW(probe->orders, "score 100");
    CHECK(text_ends(probe->notices, "Normal"));
}

TEST(an_owner_that_cannot_release_leaves_no_stale_status)
{
    struct probe *probe = pair_with_witness(SECONDARY_IN_SYNC);
    see_record(probe, 6, 2);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    CHECK(text_ends(probe->notices, "peer available, Synchronization in progress"));
}

static void see_carrier(struct probe *probe, const char *dead_interface)
{
    probe_step(probe, (struct event){.kind = EVENT_CARRIER, .interface = dead_interface});
}

TEST(a_client_cable_is_held_down_both_ways)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    for (int flaps = 0; flaps < 5; flaps++) {
        see_carrier(probe, "");
        see_carrier(probe, "eth10");
        probe_wait(probe, 1999);
    }
    CHECK_NEW(probe->notices, "");
    CHECK_NEW(probe->orders, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->notices, "MQHA1060E");
    CHECK_NEW(probe->orders, "score 10");

    probe->cib.qms[0].on[SELF].score = 10;
    see_cib(probe);
    for (int flaps = 0; flaps < 5; flaps++) {
        see_carrier(probe, "eth10");
        see_carrier(probe, "");
        probe_wait(probe, 4999);
    }
    CHECK_NEW(probe->notices, "");
    CHECK_NEW(probe->orders, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->notices, "MQHA1061I");
    CHECK_NEW(probe->orders, "score 100");
}

TEST(addresses_are_announced_once_after_a_separation)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].address_count = 1;
    see_cib(probe);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    CHECK_NEW(probe->jobs, "");
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->jobs, "announce");
    see_carrier(probe, "eth10");
    see_carrier(probe, "");
    CHECK_NEW(probe->jobs, "announce");
}

#define SYNC_SOURCE "Primary/Secondary UpToDate/Inconsistent Connected Source"
#define SYNC_TARGET "Secondary/Primary Inconsistent/UpToDate Connected Target"

static void see_traffic(struct probe *probe, int64_t left_kb, int64_t moved_kb)
{
    struct replica counters = {.out_of_sync_kb = left_kb, .moved_kb = moved_kb};
    probe_step(probe, (struct event){.kind = EVENT_PROGRESS, .replica = &counters});
}

static void see_progress(struct probe *probe, int64_t left_kb)
{
    see_traffic(probe, left_kb, 0);
}

TEST(a_resync_that_clients_outrun_is_no_stall)
{
    static const struct {
        int left_grows, moved_grows;
        const char *notices;
    } rows[] = {{100, 100, ""}, {100, 0, "MQHA1070E"}, {0, 100, "MQHA1070E"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        struct probe *probe = probe_pair(SYNC_SOURCE, (struct marks){0});
        for (int step = 1; step <= 6; step++) {
            see_traffic(probe, 500 + step * rows[i].left_grows, step * rows[i].moved_grows);
            probe_wait(probe, 10000);
        }
        CHECK_NEW(probe->notices, rows[i].notices);
    }
}

TEST(a_stall_is_one_alarm_however_many_connections_it_takes)
{
    struct probe *probe = probe_pair(SYNC_SOURCE, (struct marks){0});
    for (int left = 900; left >= 500; left -= 100) {
        see_progress(probe, left);
        probe_wait(probe, left == 900 ? 2000 : 29999);
    }
    see_progress(probe, 500);
    CHECK_NEW(probe->notices, "");
    CHECK_NEW(probe->jobs, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->notices, "MQHA1070E");
    CHECK_NEW(probe->jobs, "");
    probe_wait(probe, 5000);
    CHECK_NEW(probe->jobs, "reconnect");

    probe_replica(probe, PRIMARY_ALONE);
    probe_replica(probe, SYNC_SOURCE);
    see_progress(probe, 600);
    probe_wait(probe, 34999);
    CHECK_NEW(probe->jobs, "");
    probe_wait(probe, 1);
    CHECK_NEW(probe->jobs, "reconnect");
    CHECK_LACKS(probe->notices, "MQHA107");
    see_progress(probe, 599);
    CHECK(text_ends(probe->notices, "MQHA1071I"));
}

TEST(neither_a_target_nor_an_unmanaged_source_reconnects)
{
    for (int target = 0; target <= 1; target++) {
        struct probe *probe = probe_pair(target ? SYNC_TARGET : SYNC_SOURCE, (struct marks){0});
        probe->cib.qms[0].unmanaged = !target;
        see_cib(probe);
        probe_wait(probe, 60000);
        CHECK(text_ends(probe->notices, "MQHA1070E"));
        CHECK_NEW(probe->jobs, "");
        probe_replica(probe, target ? SECONDARY_IN_SYNC : PRIMARY_IN_SYNC);
        CHECK(text_ends(probe->notices, "Normal, MQHA1071I"));
    }
}

TEST(a_snapshot_is_kept_until_the_copies_are_in_sync)
{
    for (int taken = 0; taken <= 1; taken++) {
        struct probe *probe = probe_pair(SYNC_TARGET, (struct marks){0});
        see_marks(probe, (struct marks){.fallback = taken ? 1000 : FALLBACK_NONE});
        probe_wait(probe, 10000);
        CHECK_NEW(probe->notices, taken ? "" : "MQHA1072W");
        CHECK_NEW(probe->jobs, "");
        probe_replica(probe, SECONDARY_IN_SYNC);
        probe_wait(probe, 10000);
        CHECK_NEW(probe->jobs, "drop-fallback, drop-fallback");
        see_marks(probe, (struct marks){0});
        probe_wait(probe, 10000);
        CHECK_NEW(probe->notices, taken ? "Normal" : "Normal, MQHA1073I");
        CHECK_NEW(probe->jobs, "");
    }
}

TEST(copies_that_differ_are_an_alarm_that_moves_nothing)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    see_marks(probe, (struct marks){.differs = true});
    see_marks(probe, (struct marks){0});
    CHECK_NEW(probe->notices, "Copies differ, Normal");
    CHECK_NEW(probe->orders, "");
}

TEST(a_shutdown_is_remembered_while_pacemaker_is_stopped)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.nodes[PEER].halting = true;
    see_cib(probe);
    CHECK_NEW(probe->notices, "MQHA1160W");
    probe->cib.nodes[PEER].halting = false;
    probe->cib.nodes[SELF].shutting_down = true;
    see_cib(probe);
    probe->cib.known = false;
    see_cib(probe);
    CHECK(core_halted(&probe->core));
    probe->cib.known = true;
    probe->cib.nodes[SELF].shutting_down = false;
    see_cib(probe);
    CHECK_NEW(probe->notices, "MQHA1161I");
    CHECK(!core_halted(&probe->core));
}

TEST(an_older_broker_is_said_once)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    struct marks marks = {.must_outdate = false};
    struct event event = {.kind = EVENT_QM, .qm = &QM1, .marks = &marks, .older_broker = "7 after 8"};
    probe_step(probe, event);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->notices, "MQHA1150W");
    event.older_broker = "";
    probe_step(probe, event);
    CHECK_NEW(probe->notices, "MQHA1151I");
}

TEST(the_time_left_of_a_resync_comes_from_its_last_two_readings)
{
    static const int64_t readings[][2] = {{9000, -1}, {7000, 7}, {7000, -1}, {1000, 1}};
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe_replica(probe, SYNC_SOURCE);
    for (size_t i = 0; i < COUNT(readings); i++) {
        probe_wait(probe, 2000);
        probe_step(probe, (struct event){.kind = EVENT_PROGRESS,
                                         .replica = &(struct replica){.out_of_sync_kb = readings[i][0]}});
        CHECK_INT(probe->core.qms[0].seconds_left, readings[i][1]);
    }
}
