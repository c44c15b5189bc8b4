/* Errors of the node itself. */
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "ha/witness/client.h"
#include "tests/sim/cases.h"

CASE(an_error_does_not_hide_the_witness)
{
    always_fail(alpha, CALL_file_missing, "witness.json");
    expect_frozen_when_cut_off(alpha);
}

CASE_WITHOUT_WITNESS(an_error_does_not_hide_stonith)
{
    struct visit before = visit_begin(alpha);
    file_write(STONITH_FILE, "", 0644, NULL);
    visit_end(before);
    always_fail(alpha, CALL_file_missing, "/fencing");
    expect_frozen_when_cut_off(alpha);
    world.stonith_works = true;
    UNTIL(writes_alone(alpha) && !beta->powered);
}

/* Leaves alpha with the only current copy, and its replica stopped. */
static void stop_ahead(struct node *alpha)
{
    split(alpha);
    step_down(alpha);
    EXPECT(run(alpha, REPLICA, "stop"));
    always_fail(alpha, CALL_file_read, ".fenced");
}

CASE(an_unreadable_mark_outdates_no_copy)
{
    stop_ahead(alpha);
    EXPECT(!run(alpha, REPLICA, "start") && alpha->stored_disk == DISK_CONSISTENT);
}

CASE(an_unreadable_mark_hides_no_writes)
{
    stop_ahead(alpha);
    set_cables(CABLE_HEARTBEAT_1, false);
    EXPECT(!run(beta, REPLICA, "promote"));
}

CASE(a_let_go_that_fails_is_tried_again)
{
    replace(alpha, beta);
    trap_set((struct trap){alpha, CALL_drbd_resume_io, MISHAP_FAIL, .process = "hook"});
    witness_set_cable(alpha, false);
    UNTIL(alpha->role == ROLE_SECONDARY);
}

CASE_WITHOUT_WITNESS(a_local_error_is_no_silence)
{
    always_fail(alpha, CALL_peer_dial, NULL);
    expect_frozen_when_cut_off(alpha);
    traps_clear();
    UNTIL(writes_alone(alpha));
}

CASE(a_broker_is_muted_and_continued_without_its_mark)
{
    always_fail(alpha, CALL_file_write, ".muted");
    cut_off(alpha);
    UNTIL(muted(alpha));
    witness_set_cable(alpha, false);
    UNTIL(writes_alone(alpha));
}

CASE(a_lock_that_fails_neither_spins_the_hook_nor_leaves_clients)
{
    const struct trap *lock =
        trap_set((struct trap){alpha, CALL_file_lock, MISHAP_FAIL, .path = ".release", .lasting = true});
    set_cables(CABLE_REPLICATION, true);
    pass_time(A_WHILE_MS);
    EXPECT(muted(alpha) && lock->struck < 100);
    traps_clear();
    UNTIL(writes_alone(alpha));
}

static int open_witness(struct task *task)
{
    struct error err;
    AUTO_LINK struct link *link = witness_open_own(&task->node->group, &err);
    return link != NULL || err.kind != FAULT_UNAVAILABLE ||
           strstr(err.text, "dropped the connection") == NULL;
}

CASE(a_dropped_handshake_is_no_wrong_key)
{
    always_fail(alpha, CALL_witness_handshake, NULL);
    EXPECT(succeeded(call(alpha, open_witness)));
}
