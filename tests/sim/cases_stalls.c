/* Disks that hang, and a primary that resigns. */
#include "ha/replica/resignation.h"
#include "ha/replica/slow_peer.h"
#include "tests/sim/cases.h"

static int resign(struct task *task)
{
    (void)task;
    return !resignation_give(&world.qm, NULL);
}

static int drop(struct task *task)
{
    (void)task;
    return !slow_peer_drop(&world.qm, NULL);
}

static bool resigned(struct node *node)
{
    return node->marks.resigned;
}

static void drop_hung_peer(struct node *alpha, struct node *beta)
{
    set_disk_hung(beta, true);
    UNTIL(writes_alone(alpha));
    EXPECT(!beta->ram.commands_blocked);
}

CASE_WITHOUT_WITNESS(a_dropped_copy_waits_when_the_primary_is_lost)
{
    drop_hung_peer(alpha, beta);
    daemon_stop(beta, PATIENCE_MS);
    power_off(alpha);
    set_disk_hung(beta, false);
    pass_time(A_WHILE_MS);
    EXPECT(beta->disk == DISK_UP_TO_DATE && !run(beta, REPLICA, "promote"));
}

CASE_WITHOUT_WITNESS(a_promise_goes_onto_the_disk_once_that_answers)
{
    drop_hung_peer(alpha, beta);
    power_off(alpha);
    set_disk_hung(beta, false);
    UNTIL(beta->disk == DISK_OUTDATED && !marked(beta, MARK_MUST_OUTDATE));
}

CASE(a_dropped_peer_stays_out_until_it_works)
{
    drop_hung_peer(alpha, beta);
    world.unmanaged = false;
    pass_time(2 * PATIENCE_MS);
    EXPECT(alpha->connection == CONNECTION_STANDALONE && serves(alpha));
    set_disk_hung(beta, false);
    UNTIL(replica_in_sync(&alpha->ram.shown) && !marked(beta, MARK_MUST_OUTDATE));
}

CASE(a_primary_whose_own_disk_hangs_drops_no_peer)
{
    set_disk_hung(alpha, true);
    set_disk_hung(beta, true);
    pass_time(PATIENCE_MS);
    EXPECT(succeeded(call(alpha, drop)));
    EXPECT(connected(alpha) && !resigned(alpha) && process_alive(alpha->ram.broker));
}

static void take_over_from_hung(struct node *alpha, struct node *beta)
{
    set_disk_hung(alpha, true);
    UNTIL(resigned(alpha));
    step_down(alpha);
    EXPECT(run(beta, REPLICA, "promote") && run(beta, BROKER, "start") && serves(beta));
    EXPECT(alpha->role == ROLE_PRIMARY && !alpha->ram.commands_blocked);
}

CASE_WITHOUT_WITNESS(a_resigned_primary_does_not_go_on_when_its_disk_returns)
{
    take_over_from_hung(alpha, beta);
    power_off(beta);
    set_disk_hung(alpha, false);
    UNTIL(alpha->role == ROLE_SECONDARY);
    EXPECT(!run(alpha, REPLICA, "promote"));
}

CASE_WITHOUT_WITNESS(a_resigned_primary_serves_again_if_the_peer_never_took_over)
{
    set_disk_hung(alpha, true);
    UNTIL(resigned(alpha));
    step_down(alpha);
    power_off(beta);
    pass_time(A_WHILE_MS);
    set_disk_hung(alpha, false);
    UNTIL(alpha->role == ROLE_SECONDARY);
    EXPECT(run(alpha, REPLICA, "promote") && run(alpha, BROKER, "start"));
}

CASE_WITHOUT_WITNESS(a_resigned_primary_is_not_forced)
{
    set_disk_hung(alpha, true);
    UNTIL(resigned(alpha));
    power_off(beta);
    UNTIL(alpha->frozen);
    int64_t began = world.now;
    struct process forcing = force(alpha);
    UNTIL(!process_alive(forcing));
    EXPECT(world.now - began < A_WHILE_MS && alpha->frozen);
}

CASE(no_broker_starts_after_a_resignation)
{
    daemon_stop(alpha, PATIENCE_MS);
    EXPECT(succeeded(call(alpha, resign)) && !process_alive(alpha->ram.broker));
    EXPECT(!run(alpha, BROKER, "start") && !run(alpha, REPLICA, "promote"));
}

CASE(a_primary_that_loses_its_peer_while_it_resigns_takes_that_back)
{
    const struct trap *job = hold(alpha, "test", CALL_address, false);
    struct process resigning = call(alpha, resign);
    UNTIL(job->struck);
    set_cable(CABLE_REPLICATION, true);
    UNTIL(alpha->frozen);
    traps_clear();
    EXPECT(!succeeded(resigning) && !marked(alpha, MARK_RESIGNED));
}

/* Its link is dead, and it is slow to notice, so it still takes itself for in sync. */
CASE_WITHOUT_WITNESS(a_promise_ends_only_on_the_peers_word)
{
    const struct trap *demotion = hold(alpha, "job", CALL_drbd_secondary, false);
    EXPECT(succeeded(call(alpha, resign)));
    UNTIL(demotion->struck);
    alpha->slow_to_notice = true;
    set_cable(CABLE_REPLICATION, true);
    UNTIL(!connected(beta));
    EXPECT(run(beta, REPLICA, "promote") && run(beta, BROKER, "start"));
    traps_clear();
    UNTIL(alpha->role == ROLE_SECONDARY);
    pass_time(A_WHILE_MS);
    EXPECT(connected(alpha) && marked(alpha, MARK_MUST_OUTDATE));
}

static void hang_whole_machine(struct node *node)
{
    world.unmanaged = false;
    set_disk_hung(node, true);
    set_root_hung(node, true);
}

CASE_WITHOUT_WITNESS(a_primary_whose_root_disk_hangs_too_resets_itself)
{
    hang_whole_machine(alpha);
    UNTIL(serves(beta));
    EXPECT(!alpha->powered);
}

CASE(a_secondary_whose_root_disk_hangs_too_is_left_to_the_witness)
{
    hang_whole_machine(beta);
    UNTIL(writes_alone(alpha));
    EXPECT(beta->powered && world.witness.record.owner == alpha->id);
}

CASE_WITHOUT_WITNESS(a_secondary_that_cannot_confirm_leaves_the_primary_frozen)
{
    hang_whole_machine(beta);
    pass_time(PATIENCE_MS);
    EXPECT(alpha->frozen && beta->powered);
    oracle_reports_frozen(alpha);
    set_root_hung(beta, false);
    UNTIL(writes_alone(alpha));
}

CASE(no_machine_is_reset_while_the_disks_of_both_hang)
{
    hang_whole_machine(alpha);
    hang_whole_machine(beta);
    pass_time(PATIENCE_MS);
    EXPECT(alpha->powered && beta->powered);
}

CASE_WITHOUT_WITNESS(a_hook_that_is_killed_is_run_again)
{
    const struct trap *hook = trap_set((struct trap){alpha, CALL_peer_dial, MISHAP_KILL, .process = "hook"});
    set_cable(CABLE_REPLICATION, true);
    UNTIL(writes_alone(alpha));
    EXPECT(hook->struck == 1);
}
