#include <string.h>

#include "core/ahead.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define BOTH_SECONDARY "Secondary/Secondary UpToDate/UpToDate Connected Established"

static void lose_peer(struct probe *probe)
{
    see_cib(probe);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    probe_replica(probe, SECONDARY_ALONE);
}

static void see_marks(struct probe *probe, struct marks marks)
{
    probe_step(probe, (struct event){.kind = EVENT_QM, .qm = &QM1, .marks = &marks});
}

TEST(a_lost_peer_is_succeeded_once)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    lose_peer(probe);
    probe_wait(probe, 20000);
    CHECK_NEW(probe->ahead, "go; ");

    probe = probe_pair(SECONDARY_BOOTED, (struct marks){0});
    lose_peer(probe);
    CHECK_NEW(probe->ahead, "");
}

TEST(whatever_else_steers_pacemaker_takes_the_permit_away)
{
    for (size_t i = 0;; i++) {
        struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
        struct cib_qm *qm = &probe->cib.qms[0];
        struct cib_node *self = &probe->cib.nodes[SELF];
        bool *const bars[] = {&probe->cib.known,
                              &probe->cib.stonith,
                              &qm->unmanaged,
                              &qm->ended,
                              &qm->steered,
                              &qm->on[SELF].replica_active,
                              &qm->on[SELF].barred_by_failures,
                              &self->standby,
                              &self->suspending,
                              &self->shutting_down,
                              &probe->cib.nodes[PEER].halting};
        if (i == COUNT(bars))
            break;
        check_row("%zu", i);
        *bars[i] = !*bars[i];
        lose_peer(probe);
        CHECK_NEW(probe->ahead, "");
    }
}

TEST(a_cleanup_that_pacemaker_has_not_followed_up_leaves_the_permit)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[SELF] = (struct placement){.replica_unprobed = true, .score = SCORE_READY};
    lose_peer(probe);
    CHECK_NEW(probe->ahead, "go; ");
}

TEST(both_nodes_see_a_planned_move_in_the_cib)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    struct cib_qm *qm = &probe->cib.qms[0];
    qm->on[PEER] = (struct placement){.replica_active = true, .score = SCORE_READY};
    see_cib(probe);
    CHECK_NEW(probe->ahead, "");
    qm->on[PEER].score = SCORE_PREFERRED;
    see_cib(probe);
    qm->moving = qm->on[SELF].called = true;
    see_cib(probe);
    CHECK_NEW(probe->ahead, "hand over 1; hand over 0; ");

    probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    probe->cib.qms[0].on[PEER].score = SCORE_READY;
    see_cib(probe);
    probe_replica(probe, BOTH_SECONDARY);
    CHECK_NEW(probe->ahead, "");
    probe->cib.qms[0].moving = probe->cib.qms[0].on[SELF].called = true;
    see_cib(probe);
    CHECK_NEW(probe->ahead, "go; ");
}

TEST(many_take_turns_and_a_slow_one_gives_up_its_turn)
{
    struct probe *probe = probe_pair(SECONDARY_IN_SYNC, (struct marks){0});
    for (int i = 1; i < 13; i++) {
        probe->core.qms[i] = probe->core.qms[0];
        TEXT_FORMAT(probe->core.qms[i].def.id, "MORE%d", i);
        probe->core.qms[i].replica = replica_of(SECONDARY_ALONE);
        probe->cib.qms[i] = probe->cib.qms[0];
        probe->cib.qms[i].def = probe->core.qms[i].def;
    }
    probe->core.qm_count = probe->cib.qm_count = 13;
    see_cib(probe);
    probe_replica(probe, SECONDARY_ALONE);
    see_members(probe, PRESENCE_DOWN, PRESENCE_DOWN, PRESENCE_DOWN);
    CHECK_NEW(probe->ahead, "go; go; go; go; go; go; ");
    probe_replica(probe, PRIMARY_ALONE);
    CHECK_NEW(probe->ahead, "go; ");
    probe_wait(probe, 3000);
    CHECK_NEW(probe->ahead, "go; go; go; go; go; go; ");
}

TEST(a_slow_start_gives_way_once_the_cib_shows_that_it_loads)
{
    for (int steered = 0; steered <= 1; steered++) {
        struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){.starting = true});
        probe->cib.qms[0].steered = steered;
        probe->cib.qms[0].on[SELF].start_pending = true;
        see_cib(probe);
        probe_wait(probe, 500);
        CHECK_NEW(probe->ahead, "");
        probe_wait(probe, 500);
        CHECK_NEW(probe->ahead, steered ? "" : "loading 1; ");
        if (steered)
            continue;
        probe->cib.qms[0].on[SELF] =
            (struct placement){.replica_active = true, .loading = true, .score = 100};
        see_cib(probe);
        CHECK_NEW(probe->ahead, "give way 1; ");
        see_marks(probe, (struct marks){.may_give_way = true});
        CHECK_NEW(probe->ahead, "loading 0; give way 0; ");
    }
}

TEST(status_does_not_fall_back_between_the_confirmation_and_the_cib)
{
    struct probe *probe =
        probe_pair(PRIMARY_ALONE, (struct marks){.replica_ahead = true, .broker_ahead = true});
    see_vitals(probe, (struct vitals){.broker = BROKER_ANSWERS}, (struct peer_vitals){0});
    see_marks(probe, (struct marks){0});
    struct qm_facts facts = core_facts(&probe->core, &probe->core.qms[0]);
    struct placement here = ahead_placement(&probe->core.qms[0], &facts);
    CHECK(here.promoted && here.broker_running && !facts.cib->on[SELF].promoted);
}

TEST(a_score_that_pacemaker_is_slow_to_show_is_not_sent_again_and_again)
{
    struct probe *probe = probe_pair(PRIMARY_IN_SYNC, (struct marks){0});
    probe->core.qm_count = 32;
    probe->cib.qms[0].on[SELF].broker_running = true;
    see_cib(probe);
    probe_replica(probe, PRIMARY_ALONE);
    CHECK(text_ends(probe->orders, "score 200"));
    probe_wait(probe, 30000);
    CHECK(strstr(probe->orders, "rewrite") == NULL);
    probe_wait(probe, 60000);
    CHECK(strstr(probe->orders, "rewrite") != NULL);
}
