/* A pair without a witness, and the third machine that tells a node whether it is the one that is cut off. */
#include "ha/peer/neighbours.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "tests/sim/cases.h"

static void with_one_cable_each(void)
{
    know_neighbour();
    world.must_not_diverge = true;
    world.unmanaged = false;
}

static void expect_normal(void)
{
    rest();
    oracle_at_end();
}

CASE_WITHOUT_WITNESS(an_unplugged_primary_waits_and_rejoins)
{
    with_one_cable_each();
    set_plugged(alpha, false);
    UNTIL(serves(beta) && muted(alpha));
    pass_time(A_WHILE_MS);
    set_plugged(alpha, true);
    expect_normal();
}

CASE_WITHOUT_WITNESS(an_unplugged_secondary_is_not_promoted)
{
    with_one_cable_each();
    daemon_stop(beta, 2 * A_WHILE_MS);
    set_plugged(beta, false);
    UNTIL(writes_alone(alpha));
    pass_time(A_WHILE_MS);
    EXPECT(beta->role == ROLE_SECONDARY);
}

/* With no mqhad to notice the break, only the question before the silence does. */
CASE_WITHOUT_WITNESS(an_old_silence_and_a_fresh_answer_prove_nothing)
{
    with_one_cable_each();
    daemon_stop(alpha, PATIENCE_MS);
    const struct trap *hook = hold(alpha, "hook", CALL_drbd_state, false);
    set_plugged(alpha, false);
    UNTIL(hook->struck && serves(beta));
    traps_clear();
    const struct trap *silence = hold(alpha, "hook", CALL_peer_dial, true);
    UNTIL(silence->struck);
    set_plugged(alpha, true);
    traps_clear();
    pass_time(A_WHILE_MS);
}

CASE_WITHOUT_WITNESS(an_old_answer_and_a_fresh_silence_prove_nothing)
{
    with_one_cable_each();
    const struct trap *dial = hold(alpha, "hook", CALL_peer_dial, false);
    set_cable(CABLE_REPLICATION, true);
    UNTIL(dial->struck);
    set_plugged(alpha, false);
    UNTIL(serves(beta));
    traps_clear();
    pass_time(A_WHILE_MS);
}

CASE_WITHOUT_WITNESS(a_switch_may_bring_back_its_ports_one_by_one)
{
    with_one_cable_each();
    set_plugged(alpha, false);
    set_plugged(beta, false);
    pass_time(2 * A_WHILE_MS);
    set_plugged(beta, true);
    pass_time(NEIGHBOURS_SETTLE_MS / 2);
    EXPECT(beta->role == ROLE_SECONDARY && alpha->frozen);
    set_plugged(alpha, true);
    expect_normal();
}

CASE_WITHOUT_WITNESS(a_node_goes_on_once_the_network_is_back_without_its_peer)
{
    with_one_cable_each();
    set_plugged(beta, false);
    power_off(alpha);
    pass_time(2 * A_WHILE_MS);
    EXPECT(beta->role == ROLE_SECONDARY);
    set_plugged(beta, true);
    UNTIL(serves(beta));
}

static void serve_apart_and_meet(struct node *alpha, struct node *beta)
{
    world.unmanaged = false;
    set_cables(CABLE_REPLICATION, true);
    UNTIL(serves(alpha) && serves(beta));
    pass_time(A_WHILE_MS);
    set_cables(CABLE_REPLICATION, false);
    rest();
}

CASE_WITHOUT_WITNESS(of_two_that_served_the_one_that_clients_used_is_kept)
{
    serve_apart_and_meet(alpha, beta);
    EXPECT(alpha->marks.partition.keeper == beta->id && serves(beta) && !serves(alpha));
}

static int rejoin(struct task *task)
{
    bool loser = task->node->role != ROLE_PRIMARY;
    return (loser && !partition_yield(&world.qm, "it lost", NULL)) || !replica_reconnect(&world.qm, NULL);
}

CASE_WITHOUT_WITNESS(a_partition_ends_though_the_sources_hook_does_not_run)
{
    serve_apart_and_meet(alpha, beta);
    world.forced = true;
    const struct trap *hook = trap_set((struct trap){beta, CALL_file_lock, MISHAP_KILL, .process = "hook"});
    EXPECT(succeeded(call(alpha, rejoin)) && succeeded(call(beta, rejoin)));
    UNTIL(hook->struck && !beta->marks.partition.exists);
}

CASE_WITHOUT_WITNESS(a_target_whose_resync_ended_unheard_is_not_promoted)
{
    break_resync_at_its_end(alpha, beta, false);
    power_off(alpha);
    EXPECT(!run(beta, REPLICA, "promote"));
}
