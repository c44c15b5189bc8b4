/* ocf:mqha:replica */
#include "ha/replica/replica.h"
#include "base/clock.h"
#include "base/file.h"
#include "ha/replica/fencing.h"
#include "ha/replica/resignation.h"
#include "ha/service/warm_standby.h"
#include "ha/takeover/ahead.h"
#include "resource-agents/ocf.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/takeover_times.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"

/* The first monitor after a promotion may hold up the broker's start, so it only looks. */
#define JUST_PROMOTED_MS 2000

static enum ocf_result start(const struct qm *qm, struct error *err)
{
    return replica_start(qm, err)           ? OCF_SUCCESS
           : err->kind == FAULT_UNAVAILABLE ? OCF_NOT_INSTALLED
                                            : OCF_FAILED;
}

static enum ocf_result stop(const struct qm *qm, struct error *err)
{
    return warm_standby_stop(qm, err) && replica_stop(qm, err) ? OCF_SUCCESS : OCF_FAILED;
}

static enum ocf_result promote(const struct qm *qm, struct error *err)
{
    return ahead_promote(qm, err) ? OCF_SUCCESS : OCF_FAILED;
}

static enum ocf_result demote(const struct qm *qm, struct error *err)
{
    return ahead_demote(qm, err) ? OCF_SUCCESS : OCF_FAILED;
}

static bool mounted(const struct qm *qm)
{
    return filesystem_mounted(drbd_device(qm).s, path_mount(qm).s);
}

/* A repair of the file system unmounts it, and holds the lock until it is mounted again. */
static bool mounted_once_unlocked(const struct qm *qm)
{
    struct error why;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, 0, &why);
    return lock < 0 ? why.kind == FAULT_TIMEOUT : mounted(qm);
}

/* A takeover sets its mark and then takes this lock, before it releases the warm standby. */
static void tend_standby(const struct qm *qm, bool secondary)
{
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_SERVICE, 0, NULL);
    if (lock >= 0 && mark_get(qm, MARK_BROKER_AHEAD) == 0)
        warm_standby_tend(qm, ocf_parameter("CRM_meta_on_node"), secondary);
}

static enum ocf_result observe(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return OCF_FAILED;
    if (state.role == ROLE_NONE)
        return OCF_NOT_RUNNING;
    /* A probe changes nothing, and Pacemaker runs no other monitor in maintenance mode. */
    if (text_int_or(ocf_parameter("CRM_meta_interval"), 0) > 0 &&
        clock_now() - takeover_times_load(qm).at[STEP_MOUNTED] > JUST_PROMOTED_MS) {
        struct context context = context_of(qm);
        replica_tend(&context, &state);
        fencing_follow_up(&context, &state);
        tend_standby(qm, state.role == ROLE_SECONDARY);
    }
    if (state.role == ROLE_SECONDARY || resignation_given(qm))
        return OCF_SUCCESS;
    bool thawed = mark_get(qm, MARK_THAWED) != 0;
    if (!thawed && (mounted(qm) || mounted_once_unlocked(qm)))
        return OCF_PROMOTED;
    error_set(err, FAULT_FAILED, "%s is primary, but %s", qm->name,
              thawed ? "has given up its volume" : "its volume is not mounted");
    return OCF_FAILED_PROMOTED;
}

/* What Pacemaker last ordered, if this node has gone on from there. */
static bool last_ordered(const struct qm *qm, enum ocf_result *result)
{
    bool ahead = mark_get(qm, MARK_REPLICA_AHEAD) != 0;
    if (!ahead && mark_get(qm, MARK_HANDED_OVER) == 0)
        return false;
    *result = ahead ? OCF_SUCCESS : OCF_PROMOTED;
    return true;
}

/* A mark may come or go while DRBD is asked. */
static enum ocf_result monitor(const struct qm *qm, struct error *err)
{
    enum ocf_result ordered;
    bool marked = last_ordered(qm, &ordered);
    enum ocf_result seen = observe(qm, err);
    return seen != OCF_NOT_RUNNING && (marked || last_ordered(qm, &ordered)) ? ordered : seen;
}

int main(int argc, char **argv)
{
    static const struct ocf_action actions[] = {
        {"start", start, "timeout=\"120s\""},
        {"stop", stop, "timeout=\"120s\""},
        {"promote", promote, "timeout=\"120s\""},
        {"demote", demote, "timeout=\"120s\""},
        {"monitor", monitor, "timeout=\"60s\" interval=\"10s\" role=\"Promoted\" depth=\"0\""},
        {"monitor", monitor, "timeout=\"60s\" interval=\"11s\" role=\"Unpromoted\" depth=\"0\""},
        {NULL, NULL, NULL},
    };
    static const struct ocf_agent agent = {
        .name = "replica",
        .summary = "A queue manager's replicated volume",
        .description =
            "Runs one node's DRBD replica of an mqha queue manager, as a promotable clone. The promoted "
            "instance is DRBD's primary and has the volume mounted. A copy that may be stale refuses "
            "promotion. The mqhad daemon sets the promotion scores.",
        .parameters = "",
        .actions = actions,
    };
    return ocf_main(&agent, argc, argv);
}
