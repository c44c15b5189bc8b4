#include "addons/contend/lease.h"
#include "tests/unit/check.h"

#define INTERVAL 1000
#define DEADLINE 10000

static const struct lease_record OLD = {"a", "old", 4, 70, INTERVAL, DEADLINE, false};

static struct lease standby(void)
{
    return lease_begin((struct lease_record){"b", "new", .interval_ms = INTERVAL, .deadline_ms = DEADLINE},
                       0);
}

static struct lease_look locked_at(int64_t when, struct lease_record record)
{
    return (struct lease_look){.began = when, .ended = when, .locked = true, .record = record};
}

static struct lease_orders step(struct lease *lease, struct lease_look look)
{
    return lease_step(lease, &look);
}

static struct lease primary(void)
{
    struct lease lease = standby();
    struct lease_look look = locked_at(0, OLD);
    look.proof = true;
    step(&lease, look);
    return lease;
}

TEST(proof_spares_the_wait)
{
    struct lease lease = primary();
    CHECK_INT(lease.phase, LEASE_PRIMARY);
    CHECK_INT(lease.own.epoch, 5);
    CHECK_INT(lease.own.beat, 71);
    CHECK(!lease.own.unfenced);
}

TEST(the_wait_runs_from_after_the_lock_to_before_the_last_read)
{
    struct lease lease = standby();
    struct lease_look look = locked_at(0, OLD);
    look.ended = 3000;
    CHECK(!step(&lease, look).renew);
    look.began = 3000 + DEADLINE - 1;
    look.ended = 99000;
    CHECK_INT(step(&lease, look).news, LEASE_NO_PROOF);
    look.began++;
    CHECK(step(&lease, look).renew);
    CHECK(lease.own.unfenced);
}

static struct lease_look watched_at(int64_t when, uint64_t stamp, bool locked)
{
    return (struct lease_look){.began = when, .ended = when, .locked = locked, .record = OLD, .stamp = stamp};
}

/* When a standby that saw OLD under the stamp 1 at time 0, and gets the lock with that look, takes over. */
static int64_t takeover_after(struct lease_look look)
{
    struct lease lease = standby();
    step(&lease, watched_at(0, look.stamp != 0, false));
    struct lease_orders orders;
    while (!(orders = step(&lease, look)).renew)
        look.began = look.ended += 10;
    CHECK(lease.own.unfenced && orders.news == LEASE_NO_PROOF);
    return look.began;
}

TEST(the_deadline_passes_while_a_dead_machine_has_the_lock)
{
    CHECK_INT(takeover_after(watched_at(3000, 1, true)), DEADLINE);
    CHECK_INT(takeover_after(watched_at(90000, 1, true)), 90000 + INTERVAL);

    struct lease lease = standby();
    step(&lease, watched_at(0, 1, false));
    CHECK(!step(&lease, watched_at(90000, 1, false)).renew);
}

TEST(the_deadline_begins_again_unless_the_file_is_known_to_be_untouched)
{
    CHECK_INT(takeover_after(watched_at(90000, 2, true)), 90000 + DEADLINE);
    CHECK_INT(takeover_after(watched_at(90000, 0, true)), 90000 + DEADLINE);
    struct lease_look look = watched_at(90000, 1, true);
    look.record.beat++;
    CHECK_INT(takeover_after(look), 90000 + DEADLINE);
}

TEST(the_longest_deadline_of_anyone_counts)
{
    struct lease lease = standby();
    struct lease_look look = locked_at(0, (struct lease_record){0});
    look.longest_deadline_ms = 3 * DEADLINE;
    look.highest_epoch = 9;
    CHECK_INT(step(&lease, look).news, LEASE_NO_RECORD);
    look.began = (int64_t)3 * DEADLINE - 1;
    CHECK(!step(&lease, look).renew);
    look.began++;
    CHECK(step(&lease, look).renew);
    CHECK_INT(lease.own.epoch, 10);
}

TEST(proof_for_an_old_copy_of_the_file_is_none)
{
    struct lease lease = standby();
    struct lease_look look = locked_at(0, OLD);
    look.proof = true;
    look.highest_epoch = OLD.epoch + 1;
    CHECK_INT(step(&lease, look).news, LEASE_NO_RECORD);
    CHECK_INT(lease.phase, LEASE_WAITING);
}

TEST(a_fence_that_was_not_finished_is_inherited)
{
    struct lease lease = standby();
    struct lease_look look = locked_at(0, OLD);
    look.proof = look.record.unfenced = true;
    step(&lease, look);
    look = locked_at(INTERVAL, lease.own);
    CHECK(step(&lease, look).renew && lease.own.unfenced);
    look.fenced = true;
    CHECK(step(&lease, look).renew && !lease.own.unfenced);
}

TEST(a_heartbeat_under_our_lock_ends_the_wait)
{
    struct lease lease = standby();
    step(&lease, locked_at(0, OLD));
    struct lease_look look = locked_at(DEADLINE, OLD);
    look.record.beat++;
    struct lease_orders orders = step(&lease, look);
    CHECK(orders.unlock && !orders.renew);
    CHECK_INT(orders.news, LEASE_RIVAL);
    CHECK(!lease_wants_lock(&lease, DEADLINE + 1));
}

TEST(after_a_rival_only_time_with_the_lock_counts)
{
    struct lease lease = standby();
    struct lease_look earlier = watched_at(0, 2, true);
    earlier.record.beat--;
    step(&lease, earlier);
    CHECK_INT(step(&lease, watched_at(INTERVAL, 1, true)).news, LEASE_RIVAL);
    step(&lease, watched_at(2000, 1, false));
    step(&lease, watched_at(20000, 1, true));
    CHECK(!step(&lease, watched_at(20000 + DEADLINE - 1, 1, true)).renew);
    CHECK(step(&lease, watched_at(20000 + DEADLINE, 1, true)).renew);
}

TEST(a_lost_lease_is_never_regained)
{
    struct lease lease = primary();
    CHECK_INT(step(&lease, locked_at(INTERVAL, OLD)).news, LEASE_OVERWRITTEN);
    CHECK(!step(&lease, locked_at(INTERVAL, lease.own)).renew);
    CHECK(!lease_wants_lock(&lease, INT64_MAX));

    lease = primary();
    CHECK_INT(step(&lease, (struct lease_look){.record = lease.own}).news, LEASE_REPLACED);
    CHECK_INT(lease.phase, LEASE_LOST);
}

TEST(a_handover_is_left_to_its_target_for_one_deadline)
{
    struct lease lease = primary();
    struct lease_look look = locked_at(INTERVAL, lease.own);
    TEXT_COPY(look.successor, "c");
    struct lease_orders orders = step(&lease, look);
    CHECK(orders.renew && orders.news == LEASE_HAND_OVER);

    lease = standby();
    look.proof = true;
    CHECK(step(&lease, look).unlock);
    CHECK(!lease_wants_lock(&lease, INTERVAL + DEADLINE - 1) &&
          lease_wants_lock(&lease, INTERVAL + DEADLINE));
    struct lease later = lease;
    CHECK(step(&lease, look).renew);

    step(&later, (struct lease_look){.record.epoch = look.record.epoch + 1});
    CHECK(lease_wants_lock(&later, INTERVAL));
}

TEST(the_guard_acts_before_any_successor_and_takes_no_late_renewal)
{
    struct lease_guard guard = {.deadline_ms = DEADLINE};
    lease_guard_hear(&guard, 500, true, 900);
    int64_t kill_at = lease_guard_kill_at(&guard);
    CHECK(kill_at < lease_guard_backstop_at(&guard) && lease_guard_backstop_at(&guard) < 500 + DEADLINE);
    lease_guard_hear(&guard, 1500, false, 1500);
    lease_guard_hear(&guard, 1500, true, kill_at);
    CHECK(guard.armed && lease_guard_kill_at(&guard) == kill_at);
    lease_guard_hear(&guard, 1500, true, kill_at - 1);
    CHECK_INT(lease_guard_kill_at(&guard), kill_at + 1000);
}

TEST(a_broker_that_never_starts_is_tried_ever_more_seldom)
{
    CHECK_INT(lease_hold_off_ms(INTERVAL, 0), 500);
    CHECK_INT(lease_hold_off_ms(INTERVAL, 3), 4000);
    CHECK_INT(lease_hold_off_ms(INTERVAL, 1000), 30000);
}
