/* A primary that has been replaced, and pairs without a witness. */
#include "ha/replica/replica.h"
#include "tests/sim/cases.h"

CASE(a_loser_is_muted_and_then_rejoins)
{
    replace(alpha, beta);
    UNTIL(muted(alpha));
    mend_all();
    UNTIL(replica_in_sync(&alpha->ram.shown));
}

CASE(a_primary_whose_hook_gives_up_is_muted)
{
    const struct trap *hook = hold(alpha, "hook", CALL_drbd_state, false);
    cut_off(alpha);
    UNTIL(hook->struck);
    break_disk(alpha);
    traps_clear();
    UNTIL(muted(alpha));
}

/* Without the mark "thawed", as when /run is full, only the lock tells that it is letting go. */
static void begin_to_let_go(struct node *alpha, struct node *beta)
{
    always_fail(alpha, CALL_file_write, ".thawed");
    replace(alpha, beta);
    const struct trap *thaw = hold(alpha, "hook", CALL_drbd_resume_io, true);
    witness_set_cable(alpha, false);
    UNTIL(thaw->struck);
}

CASE(no_broker_starts_while_it_lets_go)
{
    begin_to_let_go(alpha, beta);
    EXPECT(!run(alpha, BROKER, "start"));
}

CASE(no_promotion_succeeds_while_it_lets_go)
{
    begin_to_let_go(alpha, beta);
    EXPECT(!run(alpha, REPLICA, "promote") && marked(alpha, MARK_YIELDED));
}

CASE(a_let_go_that_is_killed_after_the_thaw_leaves_no_writer)
{
    replace(alpha, beta);
    const struct trap *thaw = trap_set((struct trap){alpha, CALL_drbd_resume_io, MISHAP_KILL, .after = true});
    witness_set_cable(alpha, false);
    UNTIL(thaw->struck);
    EXPECT(!run(alpha, BROKER, "start") && !run(alpha, REPLICA, "promote"));
    EXPECT(!run(alpha, REPLICA, "monitor") && last_status == OCF_FAILED_PROMOTED);
    step_down(alpha);
    EXPECT(!marked(alpha, MARK_THAWED));
}

static int let_go(struct task *task)
{
    (void)task;
    struct context context = context_of(&world.qm);
    return !replica_let_go(&context, NULL);
}

/* A hook may act on a decision from before the last connection. */
CASE(a_late_let_go_keeps_the_only_current_copy)
{
    split(alpha);
    mend_all();
    UNTIL(connected(alpha));
    cut_off(alpha);
    UNTIL(alpha->frozen);
    EXPECT(succeeded(call(alpha, let_go)) && alpha->role == ROLE_SECONDARY && alpha->disk == DISK_UP_TO_DATE);
}

CASE(a_refused_copy_is_not_outdated)
{
    split(alpha);
    EXPECT(!run(beta, REPLICA, "promote") && beta->disk == DISK_UP_TO_DATE && marked(beta, MARK_BEHIND));
}

/* Without a witness */

CASE_WITHOUT_WITNESS(a_node_that_boots_alone_is_not_promoted)
{
    power_off(beta);
    UNTIL(writes_alone(alpha));
    power_off(alpha);
    pass_time(A_WHILE_MS);
    power_on(beta);
    EXPECT(run(beta, REPLICA, "start") && !run(beta, REPLICA, "promote"));
}

CASE_WITHOUT_WITNESS(a_peer_that_was_only_silent_is_outdated_later)
{
    split(alpha);
    UNTIL(!connected(beta));
    set_cables(CABLE_HEARTBEAT_1, false);
    run(alpha, REPLICA, "monitor");
    EXPECT(beta->disk == DISK_OUTDATED);
}
