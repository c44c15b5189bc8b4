/* Written schedules, for what random ones reach too seldom: one for each safeguard of the protocol and for
 * each fault that was found in it. Each starts with a healthy pair in which alpha serves, and the oracle
 * watches them all. Pacemaker does nothing unless a case lets it, so a case can promote what no score would.
 */
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "ha/replica/ownership.h"
#include "ha/replica/replica.h"
#include "ha/witness/client.h"
#include "resource-agents/ocf.h"
#include "tests/sim/world.h"

#define PATIENCE_MS 60000
/* Longer than a node needs for anything that it is going to do. */
#define A_WHILE_MS 15000

#define EXPECT(condition) ((condition) ? (void)0 : oracle_fail("line %d: expected %s", __LINE__, #condition))
#define UNTIL(condition)                                                                                     \
    do {                                                                                                     \
        for (int64_t end = world.now + PATIENCE_MS; judging() && !(condition); world_step())                 \
            if (world.now > end)                                                                             \
                oracle_fail("line %d: waited in vain for %s", __LINE__, #condition);                         \
    } while (0)

#define CASE(name)                                                                                           \
    static void name(__attribute__((unused)) struct node *alpha, __attribute__((unused)) struct node *beta)

static int last_status;

static void note_status(const struct task *task, int status)
{
    (void)task;
    last_status = status;
}

static struct process begin(struct node *node, enum resource resource, const char *action)
{
    return agent_start(node, resource, action, note_status);
}

static bool succeeded(struct process process)
{
    UNTIL(!process_alive(process));
    return last_status == OCF_SUCCESS;
}

static bool run(struct node *node, enum resource resource, const char *action)
{
    return succeeded(begin(node, resource, action));
}

static struct process call(struct node *node, int (*function)(struct task *task))
{
    return task_start((struct task){node, "test", function, .ended = note_status});
}

static bool marked(struct node *node, enum mark mark)
{
    struct visit before = visit_begin(node);
    bool set = mark_get(&world.qm, mark) != 0;
    visit_end(before);
    return set;
}

static const struct trap *hold(struct node *node, const char *process, enum fake_call at, bool after)
{
    return trap_set((struct trap){node, at, MISHAP_HOLD, after, .process = process});
}

static void always_fail(struct node *node, enum fake_call at, const char *path)
{
    trap_set((struct trap){node, at, MISHAP_FAIL, .path = path, .lasting = true});
}

static bool writes_alone(const struct node *node)
{
    return serves(node) && !connected(node);
}

static void split(struct node *serving)
{
    set_cables(CABLE_REPLICATION, true);
    UNTIL(writes_alone(serving));
}

static void mend_all(void)
{
    set_cables(CABLE_REPLICATION, false);
    FOR_EACH_NODE (node)
        witness_set_cable(node, false);
}

static void step_down(struct node *node)
{
    EXPECT(run(node, BROKER, "stop") && run(node, REPLICA, "demote"));
}

/* Leaves alpha frozen and cut off, and beta serving. */
static void replace(struct node *alpha, struct node *beta)
{
    cut_off(alpha);
    UNTIL(!connected(beta));
    EXPECT(run(beta, REPLICA, "promote") && run(beta, BROKER, "start"));
}

/* The link fails when the target has finished and the source has not heard so. The source then writes alone
 * without a hook, beside an UpToDate copy, and the witness knows nothing. */
static void break_resync_at_its_end(struct node *alpha, struct node *beta, bool unnoticed)
{
    witness_set_cable(alpha, true);
    set_cable(CABLE_REPLICATION, true);
    UNTIL(writes_alone(alpha));
    set_cable(CABLE_REPLICATION, false);
    UNTIL(beta->replication == REPLICATION_ESTABLISHED);
    beta->slow_to_notice = unnoticed;
    split(alpha);
}

/* The record */

CASE(silence_allows_no_write)
{
    cut_off(alpha);
    pass_time(A_WHILE_MS);
    EXPECT(alpha->frozen);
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
    silence_allows_no_write(alpha, beta);
}

CASE(a_primary_that_writes_alone_takes_the_record)
{
    set_cable(CABLE_REPLICATION, true);
    UNTIL(world.witness.record.owner == alpha->id);
}

/* The mark "behind" */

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
    struct context context = context_of(&world.qm);
    return !ownership_fall_behind(&context, "a test asks", NULL);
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
    silence_allows_no_write(beta, alpha);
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

/* The loser */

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

CASE(a_node_that_boots_alone_is_not_promoted)
{
    power_off(beta);
    UNTIL(writes_alone(alpha));
    power_off(alpha);
    pass_time(A_WHILE_MS);
    power_on(beta);
    EXPECT(run(beta, REPLICA, "start") && !run(beta, REPLICA, "promote"));
}

CASE(a_peer_that_was_only_silent_is_outdated_later)
{
    split(alpha);
    UNTIL(!connected(beta));
    set_cables(CABLE_HEARTBEAT_1, false);
    run(alpha, REPLICA, "monitor");
    EXPECT(beta->disk == DISK_OUTDATED);
}

/* Errors of the node itself */

CASE(an_error_does_not_hide_the_witness)
{
    always_fail(alpha, CALL_file_missing, "witness.json");
    silence_allows_no_write(alpha, beta);
}

CASE(an_error_does_not_hide_stonith)
{
    struct visit before = visit_begin(alpha);
    file_write(STONITH_FILE, "", 0644, NULL);
    visit_end(before);
    always_fail(alpha, CALL_file_missing, "/fencing");
    silence_allows_no_write(alpha, beta);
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

CASE(a_local_error_is_no_silence)
{
    always_fail(alpha, CALL_peer_dial, NULL);
    silence_allows_no_write(alpha, beta);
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

#define WITH_WITNESS(name)                                                                                   \
    {                                                                                                        \
#name, true, name                                                                                    \
    }
#define WITHOUT_WITNESS(name)                                                                                \
    {                                                                                                        \
#name, false, name                                                                                   \
    }

const struct test_case CASES[] = {
    WITH_WITNESS(silence_allows_no_write),
    WITH_WITNESS(a_slow_claim_loses),
    WITH_WITNESS(a_late_release_loses_to_the_owners_new_claim),
    WITH_WITNESS(a_lost_record_allows_no_claim),
    WITH_WITNESS(a_slow_release_names_the_old_epoch),
    WITH_WITNESS(a_stale_view_makes_no_record),
    WITH_WITNESS(an_earlier_claim_allows_no_write),
    WITH_WITNESS(a_primary_that_writes_alone_takes_the_record),
    WITH_WITNESS(a_marked_copy_is_not_promoted),
    WITH_WITNESS(one_nodes_view_does_not_clear_the_mark),
    WITH_WITNESS(a_target_is_marked),
    WITH_WITNESS(a_disk_that_may_be_stale_is_marked),
    WITH_WITNESS(a_disk_that_returns_is_marked_first),
    WITH_WITNESS(a_confirmation_is_durable),
    WITH_WITNESS(a_slow_clearing_does_not_undo_a_new_mark),
    WITH_WITNESS(the_mark_waits_for_a_promotion),
    WITH_WITNESS(a_node_without_its_disk_does_not_confirm),
    WITH_WITNESS(a_secondary_without_its_disk_stays_apart),
    WITH_WITNESS(a_primary_attaches_no_disk),
    WITH_WITNESS(a_promotion_checks_its_disk_again),
    WITH_WITNESS(a_promotion_claims_if_the_peers_disk_fails_meanwhile),
    WITH_WITNESS(a_promotion_asks_where_drbd_skips_the_hook),
    WITH_WITNESS(a_force_ends_with_the_next_resync),
    WITH_WITNESS(a_killed_force_is_not_revived_by_its_process_id),
    WITH_WITNESS(a_loser_is_muted_and_then_rejoins),
    WITH_WITNESS(a_primary_whose_hook_gives_up_is_muted),
    WITH_WITNESS(no_broker_starts_while_it_lets_go),
    WITH_WITNESS(no_promotion_succeeds_while_it_lets_go),
    WITH_WITNESS(a_let_go_that_is_killed_after_the_thaw_leaves_no_writer),
    WITH_WITNESS(a_late_let_go_keeps_the_only_current_copy),
    WITH_WITNESS(a_refused_copy_is_not_outdated),
    WITHOUT_WITNESS(a_node_that_boots_alone_is_not_promoted),
    WITHOUT_WITNESS(a_peer_that_was_only_silent_is_outdated_later),
    WITH_WITNESS(an_error_does_not_hide_the_witness),
    WITHOUT_WITNESS(an_error_does_not_hide_stonith),
    WITH_WITNESS(an_unreadable_mark_outdates_no_copy),
    WITH_WITNESS(an_unreadable_mark_hides_no_writes),
    WITH_WITNESS(a_let_go_that_fails_is_tried_again),
    WITHOUT_WITNESS(a_local_error_is_no_silence),
    WITH_WITNESS(a_broker_is_muted_and_continued_without_its_mark),
    WITH_WITNESS(a_lock_that_fails_neither_spins_the_hook_nor_leaves_clients),
    WITH_WITNESS(a_dropped_handshake_is_no_wrong_key),
    {0},
};

void case_run(const struct test_case *test, bool tracing)
{
    world_init(0, test->witness, tracing);
    rest();
    oracle_at_end();
    world.unmanaged = world.rough = true;
    test->run(&world.nodes[0], &world.nodes[1]);
}
