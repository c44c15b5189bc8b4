#include "core/score.h"
#include "core/status.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define NEVER (-1000000)
#define PRIMARY_DISKLESS "Primary/Secondary Diskless/UpToDate Connected Established"

TEST(scores)
{
    static const struct {
        const char *why;
        const char *replica;
        int conditions;
        int present;
        int score;
    } rows[] = {
        {"a tie moves nothing", PRIMARY_IN_SYNC, BROKER_RUNS, 100, 100},
        {"a tie moves nothing", SECONDARY_IN_SYNC, 0, 0, 100},
        {"steady through a takeover", SECONDARY_ALONE, PEER_GONE, 100, 100},
        {"steady through a takeover", SECONDARY_BOOTED, PEER_GONE, 100, 100},
        {"steady through a takeover", PRIMARY_ALONE, PEER_GONE | PREFERRED, 100, 100},
        {"the only current copy", PRIMARY_ALONE, BROKER_RUNS, 100, 200},
        {"a standby without heartbeats", PRIMARY_IN_SYNC, BROKER_RUNS | PEER_GONE, 100, 200},
        {"the keeper", PRIMARY_ALONE, BROKER_RUNS | PARTITION_KEPT, 100, 200},
        {"ailing", PRIMARY_DISKLESS, BROKER_RUNS | DISK_BROKEN, 100, 10},
        {"ailing, though preferred", PRIMARY_DISKLESS, BROKER_RUNS | DISK_BROKEN | PREFERRED, 1000, 10},
        {"ailing before the broker runs", PRIMARY_DISKLESS, DISK_BROKEN | PREFERRED, 1000, 10},
        {"ailing and suspending", PRIMARY_DISKLESS, DISK_BROKEN | SELF_SUSPENDING, 10, NEVER},
        {"beside an ailing primary", "Secondary/Primary UpToDate/Diskless Connected Established", 0, 100,
         100},
        {"a standby without its disk", "Secondary/Primary Diskless/UpToDate Connected Established",
         DISK_BROKEN, 100, NEVER},
        {"frozen", PRIMARY_FROZEN, BROKER_RUNS | PREFERRED, 1000, 100},
        {"thawed to let go", "Primary/None UpToDate/Unknown StandAlone Off", BROKER_RUNS | PREFERRED, 100,
         100},
        {"thawed to let go", "Primary/None UpToDate/Unknown StandAlone Off", BROKER_RUNS, 100, 100},
        {"wanted back", SECONDARY_IN_SYNC, PREFERRED, 100, 1000},
        {"wanted back until the broker runs", PRIMARY_IN_SYNC, PREFERRED, 1000, 1000},
        {"back", PRIMARY_IN_SYNC, PREFERRED | SETTLED | BROKER_RUNS, 1000, 100},
        {"moved away by an operator", SECONDARY_IN_SYNC, PREFERRED | SETTLED, 100, 100},
        {"not before Normal", SECONDARY_ALONE, PREFERRED, 100, 100},
        {"not while ended", SECONDARY_IN_SYNC, PREFERRED | ENDED, 100, 100},
        {"the newest copy after a boot", "Secondary/None UpToDate/Outdated Trying Off", PEER_GONE, 0, 100},
        {"no handshake since the boot", SECONDARY_BOOTED, PREFERRED, 0, NEVER},
        {"down", REPLICA_DOWN, PREFERRED, 100, NEVER},
        {"outdated", SECONDARY_OUTDATED, PREFERRED, 100, NEVER},
        {"fenced while down", SECONDARY_ALONE, FENCED, 100, NEVER},
        {"a sync target", "Secondary/Primary Inconsistent/UpToDate Connected Target", PREFERRED, 0, NEVER},
        {"the loser", PRIMARY_ALONE, BROKER_RUNS | PREFERRED | PARTITION_LOST, 1000, NEVER},
        {"the demoted loser", SECONDARY_ALONE, PEER_GONE | PARTITION_LOST, 100, NEVER},
        {"the peer serves", SECONDARY_IN_SYNC, PEER_GONE | PEER_PRIMARY_STILL, 100, NEVER},
        {"suspending", PRIMARY_IN_SYNC, BROKER_RUNS | SELF_SUSPENDING, 100, NEVER},
        {"suspended", SECONDARY_IN_SYNC, PREFERRED | SELF_STANDBY, 100, NEVER},
        {"a score from before a restart", SECONDARY_BOOTED, PEER_GONE | REFUSED, 100, NEVER},
        {"an old refusal", SECONDARY_ALONE, PEER_GONE | REFUSED, 100, 100},

        {"no cable", PRIMARY_IN_SYNC, BROKER_RUNS | CABLE_OUT | PREFERRED, 100, 10},
        {"no cable, and less than a primary without one", SECONDARY_IN_SYNC, CABLE_OUT | PREFERRED, 100, 5},
        {"no cable, but the only current copy", PRIMARY_ALONE, BROKER_RUNS | CABLE_OUT, 100, 200},
        {"not back to a copy that differs", SECONDARY_IN_SYNC, PREFERRED | DIFFERS, 100, 100},

        {"a lost witness moves nothing", PRIMARY_IN_SYNC, BROKER_RUNS | WITNESS_DOWN, 100, 100},
        {"a lost witness moves nothing", SECONDARY_IN_SYNC, WITNESS_DOWN, 100, 100},
        {"a lost record moves nothing", SECONDARY_IN_SYNC, NO_RECORD, 100, 100},
        {"wanted back without the witness", SECONDARY_IN_SYNC, PREFERRED | WITNESS_DOWN, 100, 1000},
        {"not back before the release", SECONDARY_IN_SYNC, PREFERRED | PEER_OWNS, 100, 100},
        {"behind", SECONDARY_IN_SYNC, PREFERRED | WITNESS_UP | BEHIND, 100, NEVER},
        {"a takeover by a claim", SECONDARY_ALONE, PEER_GONE | WITNESS_UP, 100, 100},
        {"a takeover by the owner", SECONDARY_ALONE, PEER_GONE | SELF_OWNS, 100, 100},
        {"no takeover from the owner", SECONDARY_ALONE, PEER_GONE | PEER_OWNS, 100, NEVER},
        {"no takeover without a record", SECONDARY_ALONE, PEER_GONE | NO_RECORD, 100, NEVER},
        {"no takeover by one of three", SECONDARY_ALONE, PEER_GONE | WITNESS_DOWN, 100, NEVER},
        {"the peer can confirm", SECONDARY_ALONE, WITNESS_DOWN, 100, 100},
        {"beside a lost disk, only by a claim", "Secondary/Primary UpToDate/Diskless Connected Established",
         WITNESS_DOWN, 100, NEVER},
        {"a primary needs no witness", PRIMARY_ALONE, BROKER_RUNS | PEER_GONE | WITNESS_DOWN, 200, 200},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s: %s", rows[i].why, rows[i].replica);
        CHECK_INT(score_derive(facts_of(rows[i].replica, rows[i].conditions, rows[i].present)),
                  rows[i].score);
    }
}

/* The facts of a row, with one more thing said of a node. */
static const struct qm_facts *with(const struct qm_facts *facts, enum side side, bool held, bool halting)
{
    static struct cib_node nodes[2];
    static struct qm_facts changed;
    nodes[SELF] = facts->nodes[SELF];
    nodes[PEER] = facts->nodes[PEER];
    nodes[side].held = held;
    nodes[side].halting = halting;
    changed = *facts;
    changed.nodes = nodes;
    return &changed;
}

TEST(a_held_node_can_take_over_and_pulls_only_once_released)
{
    const struct qm_facts *held =
        with(facts_of(SECONDARY_IN_SYNC, PREFERRED | SETTLED, 100), SELF, true, false);
    CHECK(status_fail_back_held(held));
    CHECK_INT(score_settled(held), 0);
    CHECK_INT(score_derive(with(facts_of(SECONDARY_IN_SYNC, PREFERRED, 100), SELF, true, false)), 100);
    CHECK_INT(score_derive(with(facts_of(SECONDARY_ALONE, PREFERRED | PEER_GONE, 100), SELF, true, false)),
              100);

    const struct qm_facts *other = with(facts_of(SECONDARY_IN_SYNC, PREFERRED, 100), PEER, true, false);
    CHECK_INT(score_derive(other), 1000);
    CHECK(!status_fail_back_held(other));
    CHECK(status_fail_back_held(with(facts_of(PRIMARY_IN_SYNC, BROKER_RUNS, 100), PEER, true, false)));
}

TEST(in_a_shutdown_the_primary_steps_down_only_after_the_standby)
{
    for (int side = SELF; side <= PEER; side++) {
        check_row("announced by side %d", side);
        CHECK_INT(score_derive(with(facts_of(SECONDARY_IN_SYNC, PREFERRED, 1000), side, false, true)), NEVER);
        CHECK_INT(
            score_derive(with(facts_of(PRIMARY_IN_SYNC, BROKER_RUNS | PEER_SCORED, 100), side, false, true)),
            100);
        CHECK_INT(score_derive(with(facts_of(PRIMARY_IN_SYNC, BROKER_RUNS, 100), side, false, true)), NEVER);
        CHECK_INT(
            score_settled(with(facts_of(SECONDARY_IN_SYNC, PREFERRED | SETTLED, 100), side, false, true)), 0);
    }
}

TEST(a_preference_is_settled_by_serving_and_unsettled_by_trouble)
{
    enum {
        HOME = PREFERRED | SETTLED | BROKER_RUNS
    };
    static const struct {
        const char *replica;
        int conditions;
        int settled;
    } rows[] = {
        {PRIMARY_IN_SYNC, PREFERRED | BROKER_RUNS, 77},
        {PRIMARY_IN_SYNC, PREFERRED | BROKER_RUNS | PEER_SCORED, 77},
        /* Settling now would lower this node's score to below the peer's, and send the queue manager back. */
        {PRIMARY_IN_SYNC, PREFERRED | BROKER_RUNS | PEER_SCORED_HIGH, 0},
        {PRIMARY_IN_SYNC, PREFERRED, 0},
        {SECONDARY_IN_SYNC, PREFERRED, 0},
        {SECONDARY_IN_SYNC, PREFERRED | SETTLED, 77},
        {PRIMARY_IN_SYNC, SETTLED | BROKER_RUNS, 0},
        {PRIMARY_ALONE, HOME, 0},
        {PRIMARY_IN_SYNC, HOME | PEER_GONE, 0},
        {PRIMARY_IN_SYNC, HOME | BARRED, 0},
        {PRIMARY_IN_SYNC, HOME | CABLE_OUT, 0},
        {PRIMARY_IN_SYNC, HOME | WITNESS_DOWN, 77},
        {PRIMARY_IN_SYNC, HOME | SELF_SUSPENDING, 0},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        CHECK_INT(score_settled(facts_of(rows[i].replica, rows[i].conditions, 100)), rows[i].settled);
    }
    CHECK_INT(score_settled(facts_of(SECONDARY_IN_SYNC, PREFERRED | SETTLED, SCORE_UNSET)), 0);
}
