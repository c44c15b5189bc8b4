/* The witness's record. */
#include "tests/sim/cases.h"

CASE(silence_allows_no_write)
{
    expect_frozen_when_cut_off(alpha);
}

CASE(a_slow_claim_loses)
{
    const struct trap *claim = hold(alpha, "hook", CALL_witness_send_swap, false);
    set_cables(CABLE_REPLICATION, true);
    UNTIL(claim->struck && !connected(beta));
    EXPECT(run(beta, REPLICA, "promote"));
    traps_clear();
    UNTIL(alpha->role == ROLE_SECONDARY);
}

CASE(a_late_release_loses_to_the_owners_new_claim)
{
    split(alpha);
    const struct trap *release = hold(alpha, NULL, CALL_witness_swap, false);
    mend_all();
    UNTIL(release->struck);
    daemon_stop(alpha, FOREVER_MS);
    split(alpha);
    traps_clear();
    pass_time(1000);
    EXPECT(!run(beta, REPLICA, "promote"));
}

CASE(a_lost_record_allows_no_claim)
{
    split(alpha);
    witness_set_cable(alpha, true);
    witness_lose_records();
    EXPECT(!run(beta, REPLICA, "promote"));
}

CASE(a_slow_release_names_the_old_epoch)
{
    split(alpha);
    mend_all();
    UNTIL(replica_in_sync(&alpha->ram.shown));
    daemon_stop(alpha, 2000);
    const struct trap *release = hold(alpha, "job", CALL_peer_reply, false);
    UNTIL(release->struck);
    split(alpha);
    struct process job = release->victim;
    traps_clear();
    UNTIL(!process_alive(job));
    EXPECT(world.witness.record.owner == alpha->id);
}

CASE(a_stale_view_makes_no_record)
{
    alpha->slow_to_notice = true;
    always_fail(alpha, CALL_drbd_disconnect, NULL);
    replace(alpha, beta);
    witness_set_cable(beta, true);
    witness_lose_records();
    witness_set_cable(alpha, false);
    pass_time(A_WHILE_MS);
    EXPECT(world.witness.record.epoch == 0);
}

CASE(an_earlier_claim_allows_no_write)
{
    split(alpha);
    mend_all();
    UNTIL(world.witness.record.owner == 0);
    expect_frozen_when_cut_off(alpha);
}

CASE(a_primary_that_writes_alone_takes_the_record)
{
    set_cable(CABLE_REPLICATION, true);
    UNTIL(world.witness.record.owner == alpha->id);
}

/* Leaves alpha the sole owner, and beta with a stale copy of which it knows nothing. */
static void leave_behind(struct node *alpha, struct node *beta)
{
    cut_off(beta);
    UNTIL(writes_alone(alpha) && world.witness.record.owner == alpha->id && !connected(beta));
    pass_time(1000);
}

CASE(a_restored_record_allows_no_claim)
{
    struct witness_record backup = world.witness.record;
    pass_time(WITNESS_RENEW_MS + A_WHILE_MS);
    leave_behind(alpha, beta);
    power_off(alpha);
    witness_restore(backup);
    witness_set_cable(beta, false);
    EXPECT(!run(beta, REPLICA, "promote"));
}

CASE(a_restored_record_is_made_anew)
{
    pass_time(3 * WITNESS_RENEW_MS + A_WHILE_MS);
    int64_t newest = world.witness.record.epoch;
    witness_restore((struct witness_record){newest - 3, beta->id});
    UNTIL(world.witness.record.owner == 0);
    EXPECT(world.witness.record.epoch > newest);
    power_off(alpha);
    UNTIL(!connected(beta));
    EXPECT(run(beta, REPLICA, "promote"));
}

CASE(the_owner_is_first_at_a_witness_that_starts)
{
    struct witness_record backup = world.witness.record;
    leave_behind(alpha, beta);
    witness_set_power(false);
    witness_set_cable(alpha, true);
    witness_set_cable(beta, false);
    witness_restore(backup);
    witness_set_power(true);
    struct process promotion = begin(beta, REPLICA, "promote");
    pass_time(WITNESS_STARTING_MS / 2);
    witness_set_cable(alpha, false);
    EXPECT(!succeeded(promotion));
}
