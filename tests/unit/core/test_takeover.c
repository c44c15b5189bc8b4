#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(only_the_loss_of_the_last_heartbeat_sounds_out_the_peer)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    see_members(probe, PRESENCE_UP, PRESENCE_DOWN, PRESENCE_UP);
    see_members(probe, PRESENCE_UNKNOWN, PRESENCE_UNKNOWN, PRESENCE_UNKNOWN);
    CHECK_NEW(probe->haste, "");
    see_members(probe, PRESENCE_UP, PRESENCE_DOWN, PRESENCE_DOWN);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_wait(probe, 10000);
    CHECK_NEW(probe->haste, "hang up; ");

    probe_replica(probe, SECONDARY_ALONE);
    see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    CHECK_NEW(probe->haste, "");
}

TEST(so_does_an_overdue_token_and_no_notice_tells_of_it)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    struct membership late = {PRESENCE_UP, {PRESENCE_UP, PRESENCE_UP}, PRESENCE_DOWN};
    probe_step(probe, (struct event){.kind = EVENT_MEMBERSHIP, .membership = &late});
    CHECK_NEW(probe->haste, "hang up; ");
    CHECK_NEW(probe->notices, "");
}

static void start_broker(struct probe *probe)
{
    probe->cib.qms[0].on[SELF].broker_running = true;
    see_cib(probe);
}

TEST(a_restart_is_permitted_only_where_pacemaker_would_make_one)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    struct cib_qm *qm = &probe->cib.qms[0];
    CHECK_NEW(probe->haste, "");
    start_broker(probe);
    CHECK_NEW(probe->haste, "may restart; ");

    bool *const bars[] = {&qm->unmanaged, &qm->ended, &qm->on[SELF].broker_running, &probe->cib.known};
    for (size_t i = 0; i < 2 * COUNT(bars); i++) {
        *bars[i / 2] = !*bars[i / 2];
        see_cib(probe);
        CHECK_NEW(probe->haste, i % 2 == 0 ? "may not restart; " : "may restart; ");
    }
    probe_replica(probe, PRIMARY_FROZEN);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_NEW(probe->haste, "may not restart; may restart; ");

    /* The supervisor uses the permit up, and the failure that bars the node gets none. */
    for (int failures = 1; failures < BROKER_FAILURE_LIMIT; failures++) {
        qm->on[SELF].broker_failures = failures;
        qm->on[SELF].last_failure = probe->core.wall;
        probe->core.qms[0].marks.may_restart = false;
        see_cib(probe);
        CHECK_NEW(probe->haste, failures + 1 < BROKER_FAILURE_LIMIT ? "may restart; " : "");
    }
}

TEST(a_takeover_is_recorded_once_when_the_broker_serves)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe_wait(probe, 250);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_wait(probe, 500);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_NEW(probe->haste, "hang up; ");
    start_broker(probe);
    probe_wait(probe, 5000);
    CHECK_NEW(probe->haste, "peer-lost since 250; may restart; ");
}

TEST(a_return_keeps_its_score_and_its_cause_while_the_cib_is_read_late)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].def.preferred = probe->core.group.self.id;
    probe->cib.qms[0].def.preferred_since = 1;
    see_cib(probe);
    CHECK(text_ends(probe->orders, "score 1000"));
    probe->orders[0] = '\0';
    probe_replica(probe, PRIMARY_IN_SYNC);
    CHECK_NEW(probe->orders, "");
    start_broker(probe);
    CHECK(text_starts(probe->haste, "preferred "));
}

TEST(a_first_start_and_a_move_while_ended_are_no_takeovers)
{
    struct probe *probe = probe_pair(SECONDARY_BOOTED, (struct marks){0});
    probe_replica(probe, PRIMARY_IN_SYNC);
    start_broker(probe);
    CHECK_NEW(probe->haste, "may restart; ");

    probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].ended = true;
    see_cib(probe);
    probe_replica(probe, PRIMARY_IN_SYNC);
    probe->cib.qms[0].ended = false;
    start_broker(probe);
    CHECK_NEW(probe->haste, "may restart; ");
}

static const char *cause_now(const struct probe *probe)
{
    struct qm_facts facts = core_facts(&probe->core, &probe->core.qms[0]);
    return cause_name(takeover_cause(&facts));
}

TEST(the_weightiest_cause_is_given)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    struct cib_qm *qm = &probe->core.cib.qms[0];
    CHECK_TEXT(cause_now(probe), "other");
    qm->on[SELF].score = SCORE_PREFERRED;
    CHECK_TEXT(cause_now(probe), "preferred");
    qm->constraint_count = 1;
    CHECK_TEXT(cause_now(probe), "constraint");
    qm->on[PEER].score = SCORE_LAST_RESORT;
    CHECK_TEXT(cause_now(probe), "client-link");
    qm->on[PEER].barred_by_failures = true;
    CHECK_TEXT(cause_now(probe), "failures");
    qm->moving = true;
    CHECK_TEXT(cause_now(probe), "moved");
    probe->core.cib.nodes[PEER].suspending = true;
    CHECK_TEXT(cause_now(probe), "suspended");
    probe->core.qms[0].replica.peer_disk = DISK_DISKLESS;
    CHECK_TEXT(cause_now(probe), "disk-failed");
    probe->core.qms[0].marks.partition.exists = true;
    CHECK_TEXT(cause_now(probe), "chosen");
    probe->core.membership.peer = PRESENCE_DOWN;
    CHECK_TEXT(cause_now(probe), "peer-lost");
}

TEST(a_peer_that_has_shut_down_was_not_lost)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.nodes[PEER].shutting_down = true;
    see_cib(probe);
    probe->cib.nodes[PEER] = (struct cib_node){0};
    see_cib(probe);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    CHECK_TEXT(cause_now(probe), "shutdown");
    probe->cib.nodes[PEER].online = true;
    see_cib(probe);
    CHECK_TEXT(cause_now(probe), "peer-lost");
}

TEST(causes_are_found_by_name)
{
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_KINDS; cause++)
        CHECK_INT(cause_find(cause_name((enum cause)cause)), cause);
    CHECK_INT(cause_find("from-a-later-version"), CAUSE_NONE);
}

static struct text phases_of(struct steps steps, enum cause cause)
{
    struct timing timing = timing_of(TIMING_DEFAULT);
    struct phases phases = takeover_phases(&steps, cause, &timing);
    struct text text = {""};
    for (int i = 0; i < phases.count; i++)
        TEXT_APPEND(text.s, "%s %d ", phases.each[i].name, (int)phases.each[i].ms);
    return text;
}

TEST(phases_leave_out_the_steps_of_other_occasions)
{
#define REST "promote 1 mount 2 dispatch 3 start 4 announce 5 "
    struct steps steps = {{9000, 9010, 9030, 8000, 9100, 9200, 9201, 9203, 9206, 9210, 9215}};
    CHECK_TEXT(phases_of(steps, CAUSE_MOVED).s, "stop 10 demote 20 decide 170 " REST);
    CHECK_TEXT(phases_of(steps, CAUSE_PEER_LOST).s, "detect 1100 decide 100 " REST);
    steps.at[STEP_PEER_HEARD] = 1;
    CHECK_TEXT(phases_of(steps, CAUSE_PEER_LOST).s, "decide 100 " REST);
    steps.at[STEP_PEER_LOST] = 0;
    CHECK_TEXT(phases_of(steps, CAUSE_PEER_LOST).s, REST);
    steps.at[STEP_STOP_BEGAN] = steps.at[STEP_STOPPED] = 9500;
    CHECK_TEXT(phases_of(steps, CAUSE_MOVED).s, "decide 170 " REST);
    CHECK_TEXT(phases_of((struct steps){0}, CAUSE_MOVED).s, "");
}

TEST(no_score_rises_until_every_queue_manager_is_taken_over_or_the_peer_is_back)
{
    for (int ending = 0; ending < 3; ending++) {
        struct probe *probe = probe_pair(SECONDARY_ALONE, (struct marks){0});
        struct cib_qm *other = &probe->cib.qms[probe->cib.qm_count++];
        *other = probe->cib.qms[0];
        qm_set_name(&other->def, "OTHER", NULL);
        see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
        probe_replica(probe, PRIMARY_ALONE);
        start_broker(probe);
        probe_wait(probe, TAKEOVER_OF_ALL_MS - 1000);
        CHECK_NEW(probe->orders, "");
        other->on[SELF].broker_running = ending == 0;
        see_cib(probe);
        if (ending == 1)
            see_members(probe, PRESENCE_UP, PRESENCE_UP, PRESENCE_UP);
        if (ending == 2)
            probe_wait(probe, 1000);
        CHECK_NEW(probe->orders, "score 200");
    }
}

TEST(a_resync_that_is_put_off_gets_its_snapshot_once_it_is_disconnected)
{
    struct probe *probe = probe_pair("Secondary/Primary Outdated/UpToDate Connected BeforeTarget",
                                     (struct marks){.fallback_wanted = true});
    CHECK_NEW(probe->jobs, "");
    probe_replica(probe, SECONDARY_OUTDATED);
    CHECK_NEW(probe->jobs, "take-fallback");
}
