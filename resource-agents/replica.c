/* ocf:mqha:replica */
#include "ha/replica/replica.h"
#include "base/clock.h"
#include "base/file.h"
#include "ha/replica/dead_peer.h"
#include "ha/replica/fencing.h"
#include "ha/replica/promotion.h"
#include "ha/replica/resignation.h"
#include "ha/service/warm_standby.h"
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
    takeover_times_note(qm, STEP_PROMOTE_BEGAN);
    dead_peer_await(qm);
    if (!promotion_perform(qm, err))
        return OCF_FAILED;
    takeover_times_note(qm, STEP_MOUNTED);
    return OCF_SUCCESS;
}

static enum ocf_result demote(const struct qm *qm, struct error *err)
{
    if (!replica_demote(qm, err))
        return OCF_FAILED;
    takeover_times_note(qm, STEP_DEMOTED);
    return OCF_SUCCESS;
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

static enum ocf_result monitor(const struct qm *qm, struct error *err)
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
        warm_standby_tend(qm, ocf_parameter("CRM_meta_on_node"), state.role == ROLE_SECONDARY);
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
