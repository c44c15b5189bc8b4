#include "ha/replica/resync_snapshot.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "core/fallback_size.h"
#include "ha/dr/tap.h"
#include "ha/replica/replica.h"
#include "ha/replica/snapshots.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"
#include "system/storage/volume.h"

#define TURN_WAIT_MS 30000
#define HOOK_WAIT_MS 3000
#define READY_FOR_MS 60000 /* after that, much more may be out of sync */

static bool remove_snapshot(const struct qm *qm, struct error *err)
{
    return volume_remove(definition_pool(qm).s, qm, snapshot_fallback_name(qm).s, err);
}

static bool has_snapshot(const struct qm *qm)
{
    return file_exists(volume_path(definition_pool(qm).s, snapshot_fallback_name(qm).s).s);
}

/* 0 if there is no room, -1 on failure. */
static int64_t choose_size(const struct qm *qm, const struct replica *state, int64_t present_mb,
                           struct error *err)
{
    struct text pool = definition_pool(qm);
    struct fallback_need need = {.out_of_sync_kb = state->out_of_sync_kb,
                                 .whole_mb = snapshot_room_mb(qm),
                                 .present_mb = present_mb,
                                 .free_mb = pool_free_mb(pool.s, err)};
    FOR_EACH_DEFINITION (other) {
        if (other->replicated && !text_is(other->id, qm->id) && text_is(definition_pool(other).s, pool.s) &&
            !has_snapshot(other)) {
            need.others++;
            need.others_mb += snapshot_room_mb(other);
        }
    }
    return need.free_mb >= 0 ? fallback_size_mb(&need) : -1;
}

static bool take(const struct qm *qm, const struct replica *state, struct error *err)
{
    struct text pool = definition_pool(qm);
    if (has_snapshot(qm) && !remove_snapshot(qm, err))
        return false;
    int64_t size_mb = choose_size(qm, state, 0, err);
    if (size_mb == 0)
        return FAIL(err, FAULT_REFUSED, "the volume group %s is full", pool.s);
    return size_mb > 0 && volume_add_snapshot(pool.s, qm, snapshot_fallback_name(qm).s, size_mb, err);
}

/* More may be out of sync than when the snapshot was taken. */
static bool enlarge(const struct qm *qm, const struct replica *state, struct error *err)
{
    struct text pool = definition_pool(qm);
    struct text name = snapshot_fallback_name(qm);
    json_auto_t *volumes = volumes_list(pool.s, qm, err);
    FOR_EACH_ITEM (volumes, index, volume) {
        int64_t present_mb = json_int(volume, "size_mb");
        if (!text_is(json_text(volume, "name"), name.s) || !json_flag(volume, "valid") ||
            present_mb + FALLBACK_LEAST_MB > snapshot_room_mb(qm))
            continue;
        int64_t size_mb = choose_size(qm, state, present_mb, err);
        return size_mb >= 0 &&
               (size_mb < present_mb + FALLBACK_LEAST_MB || volume_extend(pool.s, name.s, size_mb, err));
    }
    return volumes != NULL;
}

/* It does not wait for its turn with the lock in hand, since the primary's writes may be waiting for that. */
bool resync_snapshot_hold(const struct qm *qm, int *lock, int *turn, struct error *err)
{
    int64_t deadline = clock_now() + TURN_WAIT_MS;
    while ((*lock = lock_take(qm, LOCK_SNAPSHOT, err)) >= 0 &&
           (*turn = lock_take_within(NULL, LOCK_SNAPSHOT_TURN, 0, NULL)) < 0) {
        file_close(lock);
        if (!clock_retry(deadline, 100))
            return FAIL(err, FAULT_TIMEOUT, "other snapshots are being taken; try again");
    }
    return *lock >= 0;
}

static void note_failure(const struct qm *qm, const struct error *err)
{
    log_warning("%s: no snapshot before the resync: %s", qm->name, err->text);
    mark_set(qm, MARK_FALLBACK, FALLBACK_NONE, NULL);
}

/* A crash in between must not leave the time of an older snapshot with this one. */
static void take_and_note(const struct qm *qm, const struct replica *state)
{
    struct error err;
    if (!mark_set(qm, MARK_FALLBACK, 0, &err) || !take(qm, state, &err) ||
        !mark_set(qm, MARK_FALLBACK, clock_wall(), &err))
        note_failure(qm, &err);
}

void resync_snapshot_unprepare(const struct qm *qm)
{
    mark_set(qm, MARK_FALLBACK_WANTED, 0, NULL);
    mark_set(qm, MARK_FALLBACK_READY, 0, NULL);
}

/* Under both locks. A copy that was promoted meanwhile has lost its mark, and is not ready. */
static void make_ready(const struct qm *qm, const struct replica *state)
{
    struct error err;
    int64_t wanted = mark_get(qm, MARK_FALLBACK_WANTED);
    if (state->disk > DISK_INCONSISTENT && mark_get(qm, MARK_FALLBACK_READY) == 0)
        take_and_note(qm, state);
    else if (has_snapshot(qm) && !enlarge(qm, state, &err))
        log_warning("%s: the snapshot was not enlarged: %s", qm->name, err.text);
    if (wanted != 0 && mark_get(qm, MARK_FALLBACK_WANTED) == wanted &&
        mark_set(qm, MARK_FALLBACK_WANTED, 0, NULL) && state->disk >= DISK_INCONSISTENT)
        mark_set(qm, MARK_FALLBACK_READY, clock_now(), NULL);
}

static bool just_made_ready(const struct qm *qm)
{
    int64_t when = mark_get(qm, MARK_FALLBACK_READY);
    return when != 0 && clock_now() - when < READY_FOR_MS;
}

static bool needs_lvm(const struct qm *qm, enum disk disk)
{
    return !just_made_ready(qm) &&
           (disk > DISK_INCONSISTENT || (disk == DISK_INCONSISTENT && has_snapshot(qm)));
}

struct target {
    const struct qm *qm;
    struct replica state;
};

static void make_ready_in_turn(const void *argument)
{
    const struct target *target = argument;
    AUTO_CLOSE int turn = lock_take_within(NULL, LOCK_SNAPSHOT_TURN, HOOK_WAIT_MS, NULL);
    if (turn >= 0 && mark_get(target->qm, MARK_FALLBACK_WANTED) != 0)
        make_ready(target->qm, &target->state);
}

/* The child keeps the lock, so no resync begins while it works. */
bool resync_snapshot_take(const struct qm *qm)
{
    struct error err;
    struct target target = {.qm = qm};
    int64_t deadline = clock_now() + HOOK_WAIT_MS;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_SNAPSHOT, HOOK_WAIT_MS, &err);
    if (lock < 0 && err.kind == FAULT_TIMEOUT) {
        mark_set(qm, MARK_FALLBACK_WANTED, clock_now(), NULL);
        return false;
    }
    if (lock < 0 || !drbd_state_in_hook(drbd_of(qm), &target.state, &err)) {
        note_failure(qm, &err);
    } else if (needs_lvm(qm, target.state.disk)) {
        bool marked = mark_set(qm, MARK_FALLBACK_WANTED, clock_now(), NULL);
        if (marked)
            spawn_aside(make_ready_in_turn, &target, lock, clock_left(deadline));
        else
            make_ready(qm, &target.state); /* without the marks, it would be put off each time */
        if (marked && !just_made_ready(qm))
            return false;
    }
    resync_snapshot_unprepare(qm);
    return true;
}

static bool make_ready_if_wanted(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SNAPSHOT, err);
    if (lock < 0 || mark_get(qm, MARK_FALLBACK_WANTED) == 0)
        return lock >= 0;
    AUTO_CLOSE int turn = lock_take(NULL, LOCK_SNAPSHOT_TURN, err);
    if (turn < 0 || !drbd_state_in_hook(drbd_of(qm), &state, err))
        return false;
    if (mark_get(qm, MARK_FALLBACK_WANTED) != 0 && !replica_replicating(&state))
        make_ready(qm, &state);
    return true;
}

bool resync_snapshot_prepare(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!make_ready_if_wanted(qm, err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    struct context context = context_of(qm);
    replica_tend(&context, &state);
    return true;
}

static bool drop(const struct qm *qm, bool apart, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_SNAPSHOT, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (!replica_in_sync(&state) && (!apart || replica_replicating(&state)))
        return true;
    resync_snapshot_unprepare(qm);
    return remove_snapshot(qm, err) && mark_set(qm, MARK_FALLBACK, 0, err);
}

bool resync_snapshot_drop(const struct qm *qm, struct error *err)
{
    return drop(qm, false, err);
}

bool resync_snapshot_give_up(const struct qm *qm, struct error *err)
{
    return drop(qm, true, err);
}

bool resync_snapshot_check(const struct qm *qm, struct error *err)
{
    if (mark_get(qm, MARK_RESTORED) != 0)
        return true; /* an earlier command got that far */
    json_auto_t *volumes = volumes_list(definition_pool(qm).s, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), snapshot_fallback_name(qm).s) &&
            mark_get(qm, MARK_FALLBACK) > 0)
            return json_flag(volume, "valid") ||
                   FAIL(err, FAULT_REFUSED,
                        "the snapshot of %s ran out of room; it needs the other appliance's copy", qm->name);
    return volumes != NULL &&
           FAIL(err, FAULT_NOT_FOUND,
                "%s has no snapshot from before a synchronization here; it needs the other appliance's copy",
                qm->name);
}

bool resync_snapshot_restore(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.peer_disk == DISK_UP_TO_DATE || state.disk > DISK_INCONSISTENT)
        return FAIL(err, FAULT_REFUSED,
                    "the other appliance is back, so nothing was changed; see 'mqha status %s'", qm->name);
    bool done =
        resync_snapshot_check(qm, err) && drbd_disconnect(drbd_of(qm), err) &&
        drbd_state(drbd_of(qm), &state, err) &&
        (state.disk <= DISK_INCONSISTENT ||
         FAIL(err, FAULT_REFUSED, "%s has just been synchronized, so nothing was changed", qm->name)) &&
        drbd_detach(drbd_of(qm), err) && tap_remove(qm, err) &&
        mark_change(qm, MARK_RESTORED, 1, "an operator fell back to it", err) &&
        volume_merge(definition_pool(qm).s, qm, snapshot_fallback_name(qm).s, err) &&
        mark_set(qm, MARK_FALLBACK, 0, err);
    struct context context = context_of(qm);
    tap_install(qm);
    done = replica_configure(qm, done ? err : NULL) && done;
    return replica_attach(&context, done ? err : NULL) && done;
}

bool resync_snapshot_end_restore(const struct qm *qm, const char *reason, struct error *err)
{
    return mark_change(qm, MARK_RESTORED, 0, reason, err);
}
