#include "core/served.h"
#include "core/stall.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define FINE ((struct vitals){.broker = BROKER_ANSWERS})
#define PEER_WITH(...) ((struct peer_vitals){.known = true, __VA_ARGS__})
#define PEER_FINE PEER_WITH(.disk_ms = 0)
#define STALL_MS 4000

static struct probe *serving_pair(void)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[SELF].promoted = probe->cib.qms[0].on[SELF].broker_running = true;
    probe->cib.qms[0].on[PEER] = (struct placement){.replica_active = true, .score = SCORE_READY};
    see_cib(probe);
    see_vitals(probe, FINE, PEER_FINE);
    return probe;
}

static struct served judged(const struct probe *probe)
{
    struct qm_facts facts = core_facts(&probe->core, probe->core.qms);
    return served_judge(&probe->core, probe->core.qms, &facts);
}

static void see_marks(struct probe *probe, struct marks marks)
{
    probe_step(probe, (struct event){.kind = EVENT_QM, .qm = &QM1, .marks = &marks});
}

TEST(each_stall_gets_its_cause_and_its_remedy)
{
    enum {
        HUNG = 5000
    };
    const enum broker_answer silent = BROKER_SILENT;
    const struct {
        struct vitals own;
        int peer_disk_ms; /* -1 if the peer does not say */
        const char *cause, *job;
    } rows[] = {
        {{.write_ms = 499, .drbd_ms = 499, .broker = BROKER_ANSWERS}, 450, "none", ""},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .broker = silent}, HUNG, "peer-disk", "drop-peer"},
        {{.write_ms = 600, .drbd_ms = 300, .disk_ms = 20, .broker = silent}, 300, "peer-disk", "drop-peer"},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .broker = silent}, 0, "link", "drop-peer"},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .broker = silent}, -1, "link", "drop-peer"},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .disk_ms = HUNG, .broker = silent}, 0, "disk", "resign"},
        {{.write_ms = 600, .drbd_ms = 300, .disk_ms = 300, .broker = silent}, 20, "disk", "resign"},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .disk_ms = HUNG, .broker = silent}, -1, "disk", ""},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .disk_ms = HUNG, .broker = silent}, HUNG, "both-disks", ""},
        {{.write_ms = 900, .drbd_ms = 450, .disk_ms = 200, .broker = silent}, 450, "both-disks", ""},
        {{.write_ms = 900, .drbd_ms = 450, .disk_ms = 450, .broker = silent}, 200, "both-disks", ""},
        {{.write_ms = 60000, .drbd_ms = 60000, .disk_ms = 1000, .broker = silent}, 60000, "both-disks", ""},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .volume_busy = true, .broker = BROKER_ANSWERS}, 0, "none", ""},
        {{.write_ms = HUNG, .drbd_ms = HUNG, .volume_busy = true, .broker = silent}, 0, "both-disks", ""},
        {{.write_ms = 900, .drbd_ms = 450, .disk_ms = 450, .broker = BROKER_ANSWERS}, 450, "none", ""},
        {{.disk_ms = HUNG, .broker = BROKER_ABSENT}, 0, "disk", "resign"},
        {{.drbd_ms = HUNG, .broker = BROKER_ABSENT}, 0, "link", "drop-peer"},
        {{.drbd_ms = HUNG, .disk_ms = 20, .broker = BROKER_ABSENT}, HUNG, "peer-disk", "drop-peer"},
        {{.drbd_ms = HUNG, .volume_busy = true, .broker = BROKER_ABSENT}, 0, "starting", ""},
        {{.volume = VOLUME_DAMAGED, .broker = BROKER_ABSENT}, 0, "file-system-errors", ""},
        {{.write_ms = HUNG, .broker = silent}, 0, "file-system", "resign"},
        {{.write_ms = HUNG, .memory_short = true, .broker = silent}, 0, "memory", ""},
        {{.memory_short = true, .broker = silent}, 0, "memory", ""},
        {{.memory_short = true, .broker = BROKER_ANSWERS}, 0, "none", ""},
        {{.volume = VOLUME_FULL, .broker = silent}, 0, "space", ""},
        {{.volume = VOLUME_FULL, .broker = BROKER_ANSWERS}, 0, "space", ""},
        {{.root_ms = 600, .broker = silent}, 0, "root-disk", ""},
        {{.broker = silent}, 0, "broker", "kill-broker"},
        {{.broker = BROKER_BUSY}, 0, "broker", ""},
        {{.broker = BROKER_TURNS_AWAY}, 0, "none", ""},
        {{.broker = BROKER_UNREACHABLE}, 0, "loopback-only", ""},
        {{.broker = BROKER_ABSENT}, 0, "starting", ""},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("row %zu", i);
        struct probe *probe = serving_pair();
        int peer_ms = rows[i].peer_disk_ms;
        see_vitals(probe, rows[i].own,
                   peer_ms >= 0 ? PEER_WITH(.disk_ms = peer_ms) : (struct peer_vitals){0});
        probe_wait(probe, STALL_MS - 1);
        CHECK_NEW(probe->jobs, "");
        probe_wait(probe, 1);
        CHECK_NEW(probe->jobs, rows[i].job);
        CHECK_TEXT(outage_name(judged(probe).outage), rows[i].cause);
    }
}

TEST(writes_that_queue_behind_a_verification_drop_no_peer)
{
    struct probe *probe = serving_pair();
    struct replica replica = replica_of(PRIMARY_IN_SYNC);
    replica.verifying = true;
    probe_step(probe, (struct event){.kind = EVENT_REPLICA, .replica = &replica});
    struct vitals slow = {.write_ms = 900, .drbd_ms = 450, .disk_busy = true, .broker = BROKER_ANSWERS};
    see_vitals(probe, slow, PEER_FINE);
    probe_wait(probe, 2 * STALL_MS);
    CHECK_NEW(probe->jobs, "");

    slow.disk_busy = false;
    see_vitals(probe, slow, PEER_FINE);
    probe_wait(probe, STALL_MS);
    CHECK_NEW(probe->jobs, "drop-peer");
}

TEST(a_broker_on_a_damaged_file_system_is_ended_at_once)
{
    struct probe *probe = serving_pair();
    probe->cib.qms[0].unmanaged = true;
    see_cib(probe);
    see_vitals(probe, (struct vitals){.volume = VOLUME_DAMAGED, .broker = BROKER_ANSWERS}, PEER_FINE);
    CHECK_NEW(probe->jobs, "kill-broker");
    CHECK_INT(judged(probe).outage, OUTAGE_DAMAGE);
}

TEST(a_damaged_file_system_hides_no_stall_beneath_it)
{
    const struct {
        int disk_ms;
        const char *cause, *job;
    } rows[] = {{0, "link", "drop-peer"}, {5000, "disk", "resign"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].cause);
        struct probe *probe = serving_pair();
        struct vitals own = {.write_ms = 5000, .drbd_ms = 5000, .disk_ms = rows[i].disk_ms};
        own.volume = VOLUME_DAMAGED;
        own.broker = BROKER_SILENT;
        see_vitals(probe, own, PEER_FINE);
        CHECK_NEW(probe->jobs, "kill-broker");
        probe_wait(probe, STALL_MS);
        CHECK_HAS(probe->jobs, rows[i].job);
        CHECK_TEXT(outage_name(judged(probe).outage), rows[i].cause);
    }
}

TEST(a_write_without_a_broker_stalls_the_volume_unless_that_is_being_made)
{
    const struct vitals waiting = {.drbd_ms = 5000, .broker = BROKER_ABSENT};
    struct probe *probe = serving_pair();
    see_vitals(probe, waiting, PEER_FINE);
    CHECK_NEW(probe->orders, "volume-stalled 1");

    probe = serving_pair();
    probe->core.qms[0].def.phase = PHASE_CREATING;
    see_vitals(probe, waiting, PEER_FINE);
    probe_wait(probe, 2 * STALL_MS);
    CHECK_LACKS(probe->jobs, "drop-peer");
}

TEST(errors_that_come_from_a_failed_disk_are_blamed_on_the_disk)
{
    struct probe *probe = serving_pair();
    probe_replica(probe, "Primary/Secondary Diskless/UpToDate Connected Established");
    see_vitals(probe, (struct vitals){.broker = BROKER_ANSWERS}, PEER_FINE);
    CHECK_INT(judged(probe).outage, OUTAGE_NONE);
    probe_replica(probe, "Primary/None Diskless/Unknown StandAlone Off");
    see_vitals(probe, (struct vitals){.volume = VOLUME_DAMAGED, .broker = BROKER_ANSWERS}, PEER_FINE);
    CHECK_INT(judged(probe).outage, OUTAGE_DISK_FAILED);
}

TEST(a_remedy_waits_for_its_own_evidence)
{
    struct probe *probe = serving_pair();
    probe_replica(probe, PRIMARY_FROZEN);
    see_vitals(probe, (struct vitals){.write_ms = 9000, .drbd_ms = 9000, .broker = BROKER_SILENT}, PEER_FINE);
    probe_wait(probe, 2 * STALL_MS);
    probe->jobs[0] = '\0';
    probe_replica(probe, PRIMARY_IN_SYNC);
    probe_wait(probe, 1000);
    see_vitals(probe, (struct vitals){.broker = BROKER_SILENT}, PEER_FINE);
    probe_wait(probe, STALL_MS - 1);
    CHECK_NEW(probe->jobs, "");
}

TEST(nothing_gives_way_or_is_dropped_without_a_current_copy)
{
    const struct vitals own_disk = {.write_ms = 5000, .drbd_ms = 5000, .disk_ms = 5000};
    const struct vitals beyond = {.write_ms = 5000, .drbd_ms = 5000};
    const struct {
        const char *replica;
        struct vitals own;
    } rows[] = {{PRIMARY_ALONE, own_disk},
                {"Primary/Secondary UpToDate/Inconsistent Connected Source", own_disk},
                {"Primary/Secondary Diskless/UpToDate Connected Established", beyond},
                {"Primary/Secondary Inconsistent/UpToDate Connected Target", beyond}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].replica);
        struct probe *probe = serving_pair();
        probe_replica(probe, rows[i].replica);
        see_vitals(probe, rows[i].own, PEER_FINE);
        probe_wait(probe, 3 * STALL_MS);
        CHECK_NEW(probe->jobs, "");
    }
}

TEST(the_back_off_doubles_up_to_a_minute_and_waits_for_the_disk)
{
    static const int back_offs_ms[] = {5000, 10000, 20000, 40000, 60000, 60000};
    struct probe *probe = serving_pair();
    for (size_t i = 0; i < COUNT(back_offs_ms); i++) {
        check_row("drop %zu", i);
        see_marks(probe, (struct marks){.dropped = true});
        probe_wait(probe, back_offs_ms[i] - 1);
        CHECK_NEW(probe->jobs, "");
        probe_wait(probe, 1);
        CHECK_NEW(probe->jobs, "rejoin-peer");
        see_marks(probe, (struct marks){0});
        CHECK_NEW(probe->notices, "MQHA1172E, MQHA1173I");
    }
    see_vitals(probe, FINE, PEER_WITH(.disk_ms = 300));
    see_marks(probe, (struct marks){.dropped = true});
    probe_wait(probe, 120000);
    CHECK_NEW(probe->jobs, "");
    see_vitals(probe, FINE, PEER_FINE);
    CHECK_NEW(probe->jobs, "rejoin-peer");
}

TEST(an_outage_is_one_alarm_with_its_cause_on_both_nodes)
{
    static const char alarm[] =
        "Clients of queue manager QM1 are not served: its volume is full; run 'mqha grow QM1 SIZE'; ";
    struct probe *probe = serving_pair();
    see_vitals(probe, (struct vitals){.volume = VOLUME_FULL}, PEER_FINE);
    probe_wait(probe, 9999);
    CHECK_NEW(probe->outages, "");
    probe_wait(probe, 60000);
    CHECK_NEW(probe->outages, alarm);
    struct peer_vitals told = served_vitals(&probe->core, probe->core.qms);
    see_vitals(probe, FINE, PEER_FINE);
    CHECK_NEW(probe->outages, "The outage of queue manager QM1 is over; ");

    probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[PEER] = (struct placement){.promoted = true, .broker_running = true};
    see_cib(probe);
    json_auto_t *sent = vitals_of_peer_to_json(&told);
    see_vitals(probe, (struct vitals){0}, vitals_of_peer_from_json(sent));
    probe_wait(probe, 10000);
    CHECK_NEW(probe->outages, alarm);
    CHECK_INT(judged(probe).side, PEER);
}

TEST(an_ended_queue_manager_is_no_alarm)
{
    struct probe *probe =
        probe_pair("Secondary/Secondary UpToDate/UpToDate Connected Established", (struct marks){0});
    probe->cib.qms[0].ended = true;
    see_cib(probe);
    probe_wait(probe, 60000);
    CHECK_INT(judged(probe).outage, OUTAGE_ENDED);
    CHECK_NEW(probe->outages, "");
}

TEST(a_failure_during_a_stall_is_not_announced_and_clears_itself)
{
    struct probe *probe = serving_pair();
    see_vitals(probe, (struct vitals){.write_ms = 5000, .disk_ms = 5000}, PEER_WITH(.disk_ms = 5000));
    probe->cib.qms[0].on[SELF].broker_failures = 1000000;
    probe->cib.qms[0].on[SELF].barred_by_failures = true;
    see_cib(probe);
    probe_wait(probe, 30000);
    CHECK_NEW(probe->notices, "MQHA1174E");
    CHECK_NEW(probe->orders, "disk-stalled 1, volume-stalled 1");
    see_vitals(probe, FINE, PEER_FINE);
    CHECK_NEW(probe->orders, "disk-stalled 0, volume-stalled 0, clear 0");
}

TEST(a_machine_is_reset_only_if_that_stops_nothing_that_the_peer_cannot_serve)
{
    const struct vitals all_hung = {.write_ms = 5000, .drbd_ms = 5000, .disk_ms = 5000, .root_ms = 5000};
    struct probe *probe = serving_pair();
    see_vitals(probe, all_hung, PEER_FINE);
    probe_wait(probe, STALL_MS);
    CHECK(stall_reset_due(&probe->core));

    struct core_qm *other = &probe->core.qms[probe->core.qm_count++];
    *other = (struct core_qm){.def = {.id = "QM2"},
                              .replica = replica_of(PRIMARY_ALONE),
                              .stall = {.own = {.known = true, .root_ms = 5000}, .cause = OUTAGE_NONE}};
    CHECK(!stall_reset_due(&probe->core));
    other->replica = replica_of(SECONDARY_ALONE);
    CHECK(stall_reset_due(&probe->core));
    probe->core.qms[0].stall.own.root_ms = 0;
    CHECK(!stall_reset_due(&probe->core));
}

TEST(a_primary_that_has_resigned_gives_the_peer_time_before_it_resets)
{
    const struct vitals frozen = {.write_ms = 5000, .root_ms = 5000};
    struct probe *probe = serving_pair();
    see_marks(probe, (struct marks){.resigned = true, .resigning = true});
    see_vitals(probe, frozen, PEER_FINE);
    probe_wait(probe, STALL_MS - 1);
    CHECK(!stall_reset_due(&probe->core));
    probe_wait(probe, 1);
    CHECK(stall_reset_due(&probe->core));
    see_vitals(probe, frozen, PEER_WITH(.outage = OUTAGE_NONE));
    CHECK(!stall_reset_due(&probe->core));
    see_vitals(probe, frozen, PEER_WITH(.disk_stalled = true));
    CHECK(!stall_reset_due(&probe->core));
}

TEST(a_write_that_drbd_holds_for_no_reason_resets_a_machine_that_serves_nothing_else)
{
    const struct vitals stuck = {.write_ms = 5000, .drbd_ms = 5000};
    struct probe *probe = serving_pair();
    see_vitals(probe, stuck, PEER_FINE);
    probe_wait(probe, 3 * STALL_MS);
    CHECK(!stall_stuck(&probe->core, probe->core.qms));
    probe_replica(probe, PRIMARY_FROZEN);
    probe_wait(probe, 3 * STALL_MS);
    CHECK(!stall_stuck(&probe->core, probe->core.qms));
    see_vitals(probe, (struct vitals){.write_ms = 5000, .drbd_ms = 5000, .disk_ms = 5000}, PEER_FINE);
    probe_replica(probe, PRIMARY_ALONE);
    probe_wait(probe, 3 * STALL_MS);
    CHECK(!stall_stuck(&probe->core, probe->core.qms));
    CHECK_LACKS(probe->notices, "MQHA1179S");

    see_vitals(probe, stuck, PEER_FINE);
    probe_wait(probe, STALL_MS);
    CHECK_HAS(probe->notices, "MQHA1179S");
    CHECK_INT(stall_reset_due(&probe->core), RESET_NONE);
    probe_wait(probe, 2 * STALL_MS);
    CHECK_INT(stall_reset_due(&probe->core), RESET_STUCK_WRITE);
    probe->core.qms[probe->core.qm_count++] =
        (struct core_qm){.def = {.id = "QM2"}, .drbd = replica_of(PRIMARY_IN_SYNC)};
    CHECK_INT(stall_reset_due(&probe->core), RESET_NONE);
}

TEST(vitals_cross_a_pipe_whole_and_any_number_is_bounded)
{
    struct vitals sent = {true, 1, 2, 3, 4, true, false, true, VOLUME_FULL, BROKER_BUSY};
    json_auto_t *json = vitals_to_json(&sent);
    struct vitals got = vitals_from_json(json);
    CHECK(got.known && got.write_ms == 1 && got.drbd_ms == 2 && got.disk_ms == 3 && got.root_ms == 4);
    CHECK(got.volume_busy && !got.disk_busy && got.memory_short);
    CHECK(got.volume == VOLUME_FULL && got.broker == BROKER_BUSY);
    json_auto_t *wild =
        must(json_pack("{sI ss}", "disk_ms", (json_int_t)INT64_MAX, "outage", "a later release's"));
    CHECK_INT(vitals_of_peer_from_json(wild).disk_ms, 86400000);
    CHECK_INT(vitals_of_peer_from_json(wild).outage, OUTAGE_UNKNOWN);
    CHECK(!vitals_from_json(NULL).known && !vitals_of_peer_from_json(json_null()).known);
}

TEST(each_outage_has_a_name_of_its_own_and_says_what_to_do)
{
    for (enum outage outage = 0; outage < OUTAGE_KINDS; outage++) {
        check_row("%s", outage_name(outage));
        CHECK_INT(outage_find(outage_name(outage)), outage);
        CHECK((outage_fix(outage, "QM1", "alpha").s[0] == '\0') == (outage == OUTAGE_NONE));
        CHECK_LACKS(outage_reason(outage, "QM1", "alpha").s, "{");
    }
}
