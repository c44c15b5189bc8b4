#include "ha/takeover/ahead.h"

#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/dead_peer.h"
#include "ha/replica/promotion.h"
#include "ha/replica/replica.h"
#include "ha/service/service.h"
#include "ha/service/starter.h"
#include "ha/takeover/start.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/takeover_times.h"
#include "system/drbd/control.h"
#include "system/pacemaker/tools.h"
#include "system/storage/filesystem.h"

static bool promote(const struct qm *qm, struct error *err)
{
    takeover_times_note(qm, STEP_PROMOTE_BEGAN);
    if (!promotion_perform(qm, err))
        return false;
    takeover_times_note(qm, STEP_MOUNTED);
    return true;
}

static bool demote(const struct qm *qm, struct error *err)
{
    if (!replica_demote(qm, err))
        return false;
    takeover_times_note(qm, STEP_DEMOTED);
    return true;
}

static enum role role_of(const struct qm *qm)
{
    struct replica state;
    return drbd_state(drbd_of(qm), &state, NULL) ? state.role : ROLE_NONE;
}

/* A mark that came after Pacemaker's own promotion would never be confirmed. */
static bool begin(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_AHEAD, 0, NULL);
    if (lock < 0 || role_of(qm) != ROLE_SECONDARY || starter_runs(qm))
        return FAIL(err, FAULT_REFUSED, "Pacemaker was first");
    return mark_set(qm, MARK_REPLICA_AHEAD, 1, err) && mark_set(qm, MARK_BROKER_AHEAD, 1, err) &&
           starter_begin(qm, err);
}

/* Under LOCK_AHEAD. */
static bool step_back(const struct qm *qm, struct error *err)
{
    bool replica = mark_get(qm, MARK_REPLICA_AHEAD) != 0;
    if (!replica && mark_get(qm, MARK_BROKER_AHEAD) == 0)
        return true;
    return service_stop(qm, err) && (!replica || replica_demote(qm, err)) &&
           mark_set(qm, MARK_BROKER_AHEAD, 0, err) && mark_set(qm, MARK_REPLICA_AHEAD, 0, err);
}

bool ahead_take_over(const struct qm *qm, const char *node, const char *addresses, struct error *err)
{
    spawn_raise_priority();
    if (!begin(qm, err))
        return false;
    log_info("%s: taking over ahead of Pacemaker", qm->name);
    if (start_want_addresses(qm, addresses, err) && promote(qm, err)) {
        /* A repair holds the replica's lock, for longer than Pacemaker's promotion could wait. */
        if (filesystem_damaged(drbd_device(qm).s))
            starter_end(qm);
        else
            start_perform(qm, node);
        return true;
    }
    AUTO_CLOSE int lock = lock_take(qm, LOCK_AHEAD, NULL);
    if (lock >= 0)
        step_back(qm, NULL);
    starter_end(qm);
    return false;
}

bool ahead_promote(const struct qm *qm, struct error *err)
{
    /* Pacemaker's processor time comes after the brokers'. */
    starter_await_all();
    dead_peer_await(qm);
    AUTO_CLOSE int lock = lock_take(qm, LOCK_AHEAD, err);
    if (lock < 0)
        return false;
    bool done = mark_get(qm, MARK_REPLICA_AHEAD) != 0 && role_of(qm) == ROLE_PRIMARY
                    ? promotion_perform(qm, err)
                    : promote(qm, err);
    /* After a failure too, since Pacemaker then demotes. */
    return mark_set(qm, MARK_REPLICA_AHEAD, 0, done ? err : NULL) &&
           mark_set(qm, MARK_HANDED_OVER, 0, done ? err : NULL) && done;
}

bool ahead_demote(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_AHEAD, err);
    bool handed_over = mark_get(qm, MARK_HANDED_OVER) != 0;
    start_forget_failure(qm);
    return lock >= 0 && (handed_over ? replica_demote(qm, err) : demote(qm, err)) &&
           mark_set(qm, MARK_HANDED_OVER, 0, err);
}

void ahead_hand_over(const struct qm *qm)
{
    struct replica state;
    struct error err;
    if (mark_get(qm, MARK_MAY_HAND_OVER) == 0 || mark_get(qm, MARK_VOLUME_STALLED) != 0 ||
        mark_get(qm, MARK_DISK_STALLED) != 0)
        return;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_AHEAD, 0, NULL);
    if (lock < 0 || mark_get(qm, MARK_REPLICA_AHEAD) != 0 || !drbd_state(drbd_of(qm), &state, NULL) ||
        state.role != ROLE_PRIMARY || !replica_in_sync(&state))
        return;
    if (!mark_set(qm, MARK_HANDED_OVER, 1, &err) || !demote(qm, &err))
        log_warning("%s: the hand-over is left to Pacemaker: %s", qm->name, err.text);
}

/* Under LOCK_AHEAD. If the peer has gone ahead, the promotion is refused, and Pacemaker recovers. */
static bool take_back(const struct qm *qm, struct error *err)
{
    if (mark_get(qm, MARK_HANDED_OVER) == 0)
        return true;
    log_warning("%s: Pacemaker has not moved it after all", qm->name);
    bool done = promotion_perform(qm, err);
    return mark_set(qm, MARK_HANDED_OVER, 0, done ? err : NULL) && done;
}

bool ahead_confirm_start(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_AHEAD, err);
    return lock >= 0 && mark_set(qm, MARK_BROKER_AHEAD, 0, err) && take_back(qm, err);
}

bool ahead_undo(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_AHEAD, 0, NULL);
    /* DRBD would go on with a promotion whose process was killed. */
    if (lock < 0 || (starter_runs(qm) && role_of(qm) != ROLE_PRIMARY))
        return true;
    if (mark_get(qm, MARK_BROKER_AHEAD) != 0)
        log_warning("%s: undoing a takeover that Pacemaker does not confirm", qm->name);
    return step_back(qm, err) && take_back(qm, err);
}

bool ahead_undo_if_idle(const struct qm *qm, struct error *err)
{
    struct group group;
    return group_load(&group, err) &&
           (!(pacemaker_idle(group.self.name) || pacemaker_idle(group.peer.name)) || ahead_undo(qm, err));
}
