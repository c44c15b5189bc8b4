#include "addons/contend/lease.h"

#define POLLS_PER_INTERVAL 4
#define PROOF_POLL_MS 20
#define HOLD_OFF_MAX_MS 30000

/* Of the deadline. The rest is for the kill to take effect, and for clocks that run at different rates. */
#define KILL_PERCENT 80
#define BACKSTOP_PERCENT 90

static int64_t larger(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

struct lease lease_begin(struct lease_record own, int64_t held_off_until)
{
    return (struct lease){.own = own, .held_off_until = held_off_until};
}

bool lease_wants_lock(const struct lease *lease, int64_t now)
{
    return lease->phase == LEASE_STANDBY && now >= lease->held_off_until && now >= lease->deferred_until;
}

static bool wanted_elsewhere(const struct lease *lease, const struct lease_look *look)
{
    return look->successor[0] != '\0' && !text_is(look->successor, lease->own.owner);
}

static struct lease_orders poll_again(const struct lease *lease, enum lease_news news)
{
    return (struct lease_orders){.unlock = lease->phase == LEASE_STANDBY,
                                 .news = news,
                                 .pause_ms = lease->own.interval_ms / POLLS_PER_INTERVAL};
}

static struct lease_orders renew(struct lease *lease, enum lease_news news)
{
    lease->own.beat++;
    return (struct lease_orders){.renew = true, .news = news, .pause_ms = lease->own.interval_ms};
}

static bool same_beat(const struct lease_record *one, const struct lease_record *other)
{
    return one->beat == other->beat && text_is(one->token, other->token);
}

static struct lease_orders step_waiting(struct lease *lease, const struct lease_look *look)
{
    const struct lease_record *record = &look->record;
    if (!look->locked || !same_beat(record, &lease->found)) {
        lease->phase = LEASE_STANDBY;
        lease->locks_fail = lease->locks_fail || look->locked;
        lease->held_off_until = look->locked ? look->ended + lease->own.deadline_ms : 0;
        return poll_again(lease, look->locked ? LEASE_RIVAL : LEASE_NO_NEWS);
    }
    bool current = record->epoch > 0 && record->epoch >= look->highest_epoch;
    bool proven = current && look->proof;
    /* After a crash on a machine that stays up, the proof is a moment behind the lock. It spares the copy. */
    if (current && !proven && look->began - lease->locked_at < lease->own.interval_ms)
        return (struct lease_orders){.pause_ms = PROOF_POLL_MS};

    enum lease_news news = proven ? LEASE_NO_NEWS : current ? LEASE_NO_PROOF : LEASE_NO_RECORD;
    int64_t deadline = larger(lease->own.deadline_ms, larger(record->deadline_ms, look->longest_deadline_ms));
    if (!proven && look->began - lease->found_at < deadline)
        return poll_again(lease, news);
    lease->phase = LEASE_PRIMARY;
    lease->own.epoch = larger(record->epoch, look->highest_epoch) + 1;
    lease->own.beat = record->beat;
    lease->own.unfenced = !proven || record->unfenced;
    return renew(lease, news);
}

/* The stamp too, since an old copy of the file can bring back a record that has since been renewed. */
static void watch_record(struct lease *lease, const struct lease_look *look)
{
    bool untouched = look->stamp != 0 && look->stamp == lease->found_stamp;
    if (untouched && same_beat(&look->record, &lease->found) && !lease->locks_fail)
        return;
    lease->found = look->record;
    lease->found_stamp = look->stamp;
    lease->found_at = look->ended;
}

static struct lease_orders step_standby(struct lease *lease, const struct lease_look *look)
{
    watch_record(lease, look);
    if (look->record.epoch != lease->deferred_epoch)
        lease->deferred_until = 0;
    if (!look->locked)
        return poll_again(lease, LEASE_NO_NEWS);
    /* Once, so that a successor that never comes costs one deadline. */
    if (wanted_elsewhere(lease, look) && look->record.epoch != lease->deferred_epoch) {
        lease->deferred_epoch = look->record.epoch;
        lease->deferred_until = look->ended + lease->own.deadline_ms;
        return poll_again(lease, LEASE_NO_NEWS);
    }
    lease->phase = LEASE_WAITING;
    lease->locked_at = look->ended;
    return step_waiting(lease, look);
}

static struct lease_orders step_primary(struct lease *lease, const struct lease_look *look)
{
    if (!look->locked || !text_is(look->record.token, lease->own.token)) {
        lease->phase = LEASE_LOST;
        return (struct lease_orders){.news = look->locked ? LEASE_OVERWRITTEN : LEASE_REPLACED};
    }
    lease->own.unfenced = lease->own.unfenced && !look->fenced;
    return renew(lease, wanted_elsewhere(lease, look) ? LEASE_HAND_OVER : LEASE_NO_NEWS);
}

struct lease_orders lease_step(struct lease *lease, const struct lease_look *look)
{
    switch (lease->phase) {
    case LEASE_STANDBY:
        return step_standby(lease, look);
    case LEASE_WAITING:
        return step_waiting(lease, look);
    case LEASE_PRIMARY:
        return step_primary(lease, look);
    case LEASE_LOST:
        break;
    }
    return (struct lease_orders){0};
}

int lease_hold_off_ms(int interval_ms, int failures)
{
    int64_t ms = interval_ms / 2;
    for (int i = 0; i < failures && ms < HOLD_OFF_MAX_MS; i++)
        ms *= 2;
    return (int)(ms < HOLD_OFF_MAX_MS ? ms : HOLD_OFF_MAX_MS);
}

void lease_guard_hear(struct lease_guard *guard, int64_t began, bool renewal, int64_t now)
{
    if (guard->armed && (!renewal || now >= lease_guard_kill_at(guard)))
        return;
    guard->armed = renewal;
    guard->heard = began;
}

int64_t lease_guard_kill_at(const struct lease_guard *guard)
{
    return guard->heard + (int64_t)guard->deadline_ms * KILL_PERCENT / 100;
}

int64_t lease_guard_backstop_at(const struct lease_guard *guard)
{
    return guard->heard + (int64_t)guard->deadline_ms * BACKSTOP_PERCENT / 100;
}
