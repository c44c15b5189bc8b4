/* Copies that may be stale: the mark "behind", disks and forced starts. */
#include "ha/replica/hook.h"
#include "ha/replica/ownership.h"
#include "tests/sim/cases.h"

CASE(a_marked_copy_is_not_promoted)
{
    break_resync_at_its_end(alpha, beta, false);
    UNTIL(!connected(beta));
    EXPECT(beta->disk == DISK_UP_TO_DATE && !run(beta, REPLICA, "promote"));
}

CASE(one_nodes_view_does_not_clear_the_mark)
{
    always_fail(beta, CALL_drbd_disconnect, NULL);
    break_resync_at_its_end(alpha, beta, true);
    pass_time(A_WHILE_MS);
    EXPECT(replica_in_sync(&beta->ram.shown) && marked(beta, MARK_BEHIND));
}

CASE(a_target_is_marked)
{
    split(alpha);
    EXPECT(!marked(beta, MARK_BEHIND));
    mend_all();
    UNTIL(beta->replication == REPLICATION_TARGET);
    EXPECT(marked(beta, MARK_BEHIND));
}

CASE(a_disk_that_may_be_stale_is_marked)
{
    EXPECT(run(beta, REPLICA, "stop"));
    set_cables(CABLE_REPLICATION, true);
    EXPECT(run(beta, REPLICA, "start") && marked(beta, MARK_BEHIND));
}

CASE(a_disk_that_returns_is_marked_first)
{
    break_disk(beta);
    beta->disk_broken = false;
    const struct trap *attach = hold(beta, "replica", CALL_drbd_attach, false);
    begin(beta, REPLICA, "start");
    UNTIL(attach->struck);
    EXPECT(marked(beta, MARK_BEHIND));
}

CASE(a_confirmation_is_durable)
{
    set_cable(CABLE_REPLICATION, true);
    witness_set_power(false);
    UNTIL(writes_alone(alpha));
    power_off(beta);
    EXPECT(beta->stored_disk == DISK_OUTDATED && marked(beta, MARK_BEHIND));
}

CASE(a_slow_clearing_does_not_undo_a_new_mark)
{
    split(alpha);
    mend_all();
    UNTIL(replica_in_sync(&beta->ram.shown));
    daemon_stop(beta, 2000);
    const struct trap *clearing = hold(beta, "job", CALL_peer_reply, false);
    UNTIL(clearing->struck);
    witness_set_power(false);
    set_cable(CABLE_REPLICATION, true);
    pass_time(4000);
    traps_clear();
    UNTIL(writes_alone(alpha));
    pass_time(1000);
    EXPECT(marked(beta, MARK_BEHIND));
}

static int fall_behind(struct task *task)
{
    (void)task;
    return !ownership_fall_behind(&world.qm, "a test asks", NULL);
}

CASE(the_mark_waits_for_a_promotion)
{
    step_down(alpha);
    const struct trap *promotion = hold(beta, "replica", CALL_drbd_primary, false);
    begin(beta, REPLICA, "promote");
    UNTIL(promotion->struck);
    daemon_stop(beta, FOREVER_MS);
    call(beta, fall_behind);
    pass_time(2000);
    EXPECT(!marked(beta, MARK_BEHIND));
}

/* Disks */

CASE(a_node_without_its_disk_does_not_confirm)
{
    witness_set_power(false);
    break_disk(beta);
    set_cable(CABLE_REPLICATION, true);
    pass_time(A_WHILE_MS);
    EXPECT(alpha->frozen);
}

CASE(a_secondary_without_its_disk_stays_apart)
{
    split(alpha);
    UNTIL(!connected(beta));
    break_disk(beta);
    EXPECT(run(beta, REPLICA, "monitor") && beta->connection == CONNECTION_STANDALONE);
}

CASE_WITHOUT_WITNESS(a_node_that_lost_the_only_current_copy_does_not_connect_to_the_outdated_one)
{
    set_cable(CABLE_REPLICATION, true);
    UNTIL(writes_alone(alpha));
    pass_time(1000);
    break_disk(alpha);
    step_down(alpha);
    EXPECT(run(alpha, REPLICA, "monitor"));
    set_cable(CABLE_REPLICATION, false);
    pass_time(A_WHILE_MS);
    EXPECT(beta->disk == DISK_OUTDATED && !run(beta, REPLICA, "promote"));
}

CASE_WITHOUT_WITNESS(an_outdated_copy_is_not_promoted_after_a_peer_without_a_disk_has_connected)
{
    set_cable(CABLE_REPLICATION, true);
    UNTIL(writes_alone(alpha));
    pass_time(1000);
    step_down(alpha);
    break_disk(alpha);
    set_cable(CABLE_REPLICATION, false);
    UNTIL(connected(beta));
    EXPECT(beta->disk == DISK_UP_TO_DATE && !run(beta, REPLICA, "promote"));
}

static int forget_witness(struct task *task)
{
    (void)task;
    return !ownership_set_witness(NULL, NULL);
}

CASE(a_copy_stays_behind_when_the_witness_is_removed)
{
    set_cable(CABLE_REPLICATION, true);
    UNTIL(writes_alone(alpha));
    UNTIL(marked(beta, MARK_BEHIND));
    call(beta, forget_witness);
    pass_time(A_WHILE_MS);
    EXPECT(marked(beta, MARK_BEHIND));
}

CASE(a_primary_attaches_no_disk)
{
    break_disk(alpha);
    alpha->disk_broken = false;
    run(alpha, REPLICA, "start");
    EXPECT(!attached(alpha));
}

static bool promote_while_disk_fails(struct node *node, struct node *failing)
{
    daemon_stop(node, FOREVER_MS);
    const struct trap *promotion = hold(node, "replica", CALL_drbd_primary, false);
    struct process agent = begin(node, REPLICA, "promote");
    UNTIL(promotion->struck);
    break_disk(failing);
    traps_clear();
    return succeeded(agent);
}

CASE(a_promotion_checks_its_disk_again)
{
    step_down(alpha);
    EXPECT(!promote_while_disk_fails(beta, beta) && !beta->ram.mounted);
}

CASE(a_promotion_claims_if_the_peers_disk_fails_meanwhile)
{
    step_down(alpha);
    EXPECT(promote_while_disk_fails(beta, alpha) && world.witness.record.owner == beta->id);
}

/* DRBD's stored flag, and forced starts */

CASE(a_promotion_asks_where_drbd_skips_the_hook)
{
    EXPECT(run(beta, REPLICA, "stop"));
    power_off(alpha);
    EXPECT(run(beta, REPLICA, "start"));
    force(beta);
    UNTIL(beta->ram.mounted);
    set_cables(CABLE_REPLICATION, true);
    power_on(alpha);
    EXPECT(run(alpha, REPLICA, "start") && replica_ahead(&alpha->ram.shown) &&
           !run(alpha, REPLICA, "promote"));
}

/* Leaves the command held, just after DRBD has promoted beta. */
static struct process force_beta_slowly(struct node *alpha, struct node *beta)
{
    power_off(alpha);
    UNTIL(!connected(beta));
    const struct trap *promotion = hold(beta, "make-primary", CALL_drbd_primary, true);
    struct process command = force(beta);
    UNTIL(promotion->struck);
    return command;
}

CASE(a_force_ends_with_the_next_resync)
{
    force_beta_slowly(alpha, beta);
    power_on(alpha);
    EXPECT(run(alpha, REPLICA, "start"));
    UNTIL(replica_in_sync(&beta->ram.shown));
    expect_frozen_when_cut_off(beta);
}

static int idle(struct task *task)
{
    task_await(task->process, FOREVER_MS);
    return 0;
}

CASE(a_killed_force_is_not_revived_by_its_process_id)
{
    cut_off(alpha);
    UNTIL(muted(alpha));
    const struct trap *order =
        trap_set((struct trap){alpha, CALL_file_write, MISHAP_KILL, true, .path = ".forcing"});
    struct process command = force(alpha);
    while (judging() && !order->struck)
        tasks_run_until(world.now + 1);
    while (call(alpha, idle).pid < command.pid)
        continue;
    pass_time(A_WHILE_MS);
    EXPECT(process_identify(command.pid).pid != 0 && marked(alpha, MARK_FORCING) && alpha->frozen);
}

static int report_failed_disk(struct task *task)
{
    task->argument = "local-io-error";
    return hook_run(&world.qm, task->argument);
}

/* In one task, because mqhad clears the mark of a source as soon as it looks. */
static int report_failed_disk_while_behind(struct task *task)
{
    return fall_behind(task) || report_failed_disk(task);
}

static void fail_disk_as_resync_begins(struct node *alpha, struct node *beta, int (*report)(struct task *))
{
    split(alpha);
    hold(alpha, "hook", CALL_file_read, false);
    mend_all();
    UNTIL(connected(alpha) && connected(beta));
    EXPECT(succeeded(call(alpha, report)));
    break_disk(alpha);
    traps_clear();
    pass_time(A_WHILE_MS);
    run(alpha, REPLICA, "monitor");
    pass_time(A_WHILE_MS);
    EXPECT(!connected(beta) && !serves(alpha));
}

CASE(a_source_whose_disk_fails_as_a_resync_begins_hangs_up_first)
{
    fail_disk_as_resync_begins(alpha, beta, report_failed_disk);
}

CASE(a_source_that_is_still_marked_behind_hangs_up_too)
{
    fail_disk_as_resync_begins(alpha, beta, report_failed_disk_while_behind);
}
