/* Acting ahead of Pacemaker. Here it runs, and is held up where a case needs the time. */
#include "tests/sim/cases.h"

static void hold_up_pacemaker(void)
{
    world.unmanaged = false;
    world.held_up = true;
    pass_time(1000);
}

static void go_ahead(struct node *alpha, struct node *beta)
{
    hold_up_pacemaker();
    power_off(alpha);
    UNTIL(serves(beta) && !beta->marks.starting);
    EXPECT(!beta->ram.entry.promoted);
}

static bool blameless(const struct node *node)
{
    return node->ram.entry.failures[REPLICA] + node->ram.entry.failures[BROKER] == 0;
}

static void expect_confirmed(struct node *node)
{
    struct process broker = node->ram.broker;
    world.held_up = false;
    rest();
    EXPECT(serves(node) && process_alive(broker) && node->ram.entry.broker_running && blameless(node));
    EXPECT(!node->marks.replica_ahead && !node->marks.broker_ahead);
}

static void expect_no_permit(struct node *alpha, struct node *beta)
{
    hold_up_pacemaker();
    power_off(alpha);
    pass_time(A_WHILE_MS);
    EXPECT(beta->role == ROLE_SECONDARY);
}

/* Lets Pacemaker stop the broker for a move, and nothing more. */
static void hand_over(struct node *alpha)
{
    hold_up_pacemaker();
    set_client_cable(alpha, true);
    UNTIL(alpha->marks.may_hand_over);
    world.held_up = false;
    UNTIL(process_alive(alpha->ram.action));
    world.held_up = true;
    UNTIL(alpha->role == ROLE_SECONDARY);
}

static void use_fast_timing(void)
{
    world.timing = timing_of(TIMING_FAST);
    FOR_EACH_NODE (node)
        node->group.timing = node->core->group.timing = TIMING_FAST;
    pass_time(1000);
}

CASE_WITHOUT_WITNESS(pacemaker_confirms_a_takeover_and_its_monitors_see_nothing_before)
{
    go_ahead(alpha, beta);
    pass_time(A_WHILE_MS + MONITOR_MS);
    EXPECT(!run(beta, BROKER, "monitor") && last_status == OCF_NOT_RUNNING);
    expect_confirmed(beta);
}

CASE(a_move_waits_for_pacemaker_only_once)
{
    hand_over(alpha);
    UNTIL(serves(beta));
    pass_time(A_WHILE_MS);
    EXPECT(alpha->ram.entry.promoted && blameless(alpha));
    expect_confirmed(beta);
}

CASE(maintenance_gives_no_permit)
{
    world.maintenance = true;
    expect_no_permit(alpha, beta);
}

CASE(a_constraint_gives_no_permit)
{
    world.banned = alpha;
    expect_no_permit(alpha, beta);
}

CASE(a_fence_device_gives_no_permit)
{
    world.fence_device = true;
    expect_no_permit(alpha, beta);
}

CASE(maintenance_that_begins_while_ahead_changes_nothing)
{
    go_ahead(alpha, beta);
    world.maintenance = world.ended = true;
    UNTIL(text_is(journal_last_id(beta, "ahead:QM1"), "MQHA1190W"));
    EXPECT(serves(beta));
    world.maintenance = world.ended = false;
    expect_confirmed(beta);
    EXPECT(text_is(journal_last_id(beta, "ahead:QM1"), "MQHA1191I"));
}

CASE(an_operator_overrules_a_takeover)
{
    go_ahead(alpha, beta);
    world.banned = beta;
    UNTIL(beta->role == ROLE_SECONDARY && !beta->ram.address_up && !beta->marks.replica_ahead);
}

CASE(an_undoing_ends_a_start_that_is_under_way)
{
    hold_up_pacemaker();
    const struct trap *last_step =
        trap_set((struct trap){beta, CALL_file_read, MISHAP_HOLD, .process = "take-over", .path = ".wanted"});
    power_off(alpha);
    UNTIL(last_step->struck > 0);
    world.ended = true;
    UNTIL(beta->role == ROLE_SECONDARY);
    traps_clear();
    pass_time(A_WHILE_MS);
    EXPECT(!beta->ram.address_up);
}

CASE(the_only_owner_serves_until_its_peer_could)
{
    world.shunned = beta;
    go_ahead(alpha, beta);
    world.held_up = false;
    pass_time(A_WHILE_MS);
    EXPECT(serves(beta));
    power_on(alpha);
    UNTIL(serves(alpha));
    EXPECT(beta->role == ROLE_SECONDARY);
}

CASE(a_takeover_that_pacemaker_never_confirms_is_undone)
{
    hand_over(alpha);
    UNTIL(serves(beta));
    world.shunned = beta;
    alpha->ram.entry.failures[BROKER] = 20; /* so Pacemaker promotes neither */
    world.held_up = false;
    UNTIL(beta->role == ROLE_SECONDARY && !beta->marks.replica_ahead);
}

CASE(a_hand_over_that_nobody_follows_is_taken_back)
{
    daemon_stop(beta, 4 * PATIENCE_MS);
    hand_over(alpha);
    world.shunned = beta;
    world.held_up = false;
    UNTIL(serves(alpha));
    EXPECT(blameless(alpha));
}

CASE(a_peer_that_stalls_for_less_than_the_token_lets_go)
{
    use_fast_timing();
    world.timing.token_ms = 10 * A_WHILE_MS;
    world.unmanaged = false;
    set_paused(alpha, true);
    UNTIL(serves(beta));
    struct process broker = beta->ram.broker;
    pass_time(A_WHILE_MS);
    set_paused(alpha, false);
    UNTIL(beta->ram.entry.broker_running);
    EXPECT(process_alive(broker));
}

CASE(without_the_witness_there_is_no_early_hang_up)
{
    use_fast_timing();
    witness_set_power(false);
    alpha->slow_to_notice = beta->slow_to_notice = true;
    set_paused(beta, true);
    pass_time(world.timing.hang_up_ms / 2 - STEP_MS);
    EXPECT(connected(alpha));
}

CASE_WITHOUT_WITNESS(an_idle_link_is_not_taken_for_a_dead_one)
{
    use_fast_timing();
    alpha->slow_to_notice = beta->slow_to_notice = true;
    set_paused(beta, true);
    UNTIL(!connected(alpha));
    EXPECT(replication_quiet_ms() >= world.timing.hang_up_ms);
}

CASE_WITHOUT_WITNESS(without_a_witness_a_takeover_waits_for_corosync)
{
    use_fast_timing();
    world.timing.token_ms = 10 * A_WHILE_MS;
    world.saw[SAW_AHEAD] = false;
    expect_no_permit(alpha, beta);
    EXPECT(!world.saw[SAW_AHEAD]);
}

CASE(the_agents_finish_what_a_killed_worker_began)
{
    hold_up_pacemaker();
    const struct trap *trap =
        trap_set((struct trap){beta, CALL_address, MISHAP_KILL, .process = "take-over"});
    power_off(alpha);
    UNTIL(trap->struck > 0);
    daemon_stop(beta, 4 * PATIENCE_MS);
    world.held_up = false;
    UNTIL(serves(beta) && beta->ram.entry.broker_running);
    pass_time(2 * MONITOR_MS);
    EXPECT(serves(beta) && blameless(beta));
}

CASE(a_worker_that_comes_after_pacemaker_leaves_no_mark)
{
    hold_up_pacemaker();
    const struct trap *worker = hold(beta, "take-over", CALL_file_lock, false);
    power_off(alpha);
    UNTIL(worker->struck > 0);
    world.held_up = false;
    UNTIL(beta->ram.entry.broker_running);
    traps_clear();
    expect_confirmed(beta);
}

CASE(a_slow_start_gives_way_and_its_failure_still_counts)
{
    world.unmanaged = false;
    world.load_ms = PATIENCE_MS; /* twice its limit */
    power_off(alpha);
    UNTIL(beta->ram.entry.broker_running);
    EXPECT(beta->ram.entry.loading && !beta->ram.address_up);
    pass_time(2 * MONITOR_MS);
    EXPECT(blameless(beta));
    world.held_up = true;
    UNTIL(!blameless(beta));
    EXPECT(run(beta, BROKER, "stop") && !run(beta, BROKER, "start"));
    EXPECT(!process_alive(beta->ram.broker));
}

CASE_WITHOUT_WITNESS(the_loser_of_a_partition_steps_down_without_pacemaker)
{
    hold_up_pacemaker();
    set_cables(CABLE_REPLICATION, true);
    UNTIL(beta->role == ROLE_PRIMARY && writes_alone(alpha));
    set_cable(CABLE_REPLICATION, false);
    UNTIL(beta->marks.partition.keeper == alpha->id);
    UNTIL(beta->role == ROLE_SECONDARY && !beta->ram.address_up);
}
