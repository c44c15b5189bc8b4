#include "ops/dr/source.h"

#include "ha/dr/tap.h"
#include "ha/service/handoff.h"
#include "ops/backup/snapshot.h"
#include "state/group_file.h"
#include "state/paths.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"

/* confirm: also ask the peer, since DRBD's view may be old. */
static bool check_current(const struct qm *qm, bool confirm, struct error *err)
{
    struct group group;
    struct replica state;
    if (!qm->replicated)
        return true;
    if (!group_load(&group, err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    const char *why = state.role != ROLE_PRIMARY || state.disk != DISK_UP_TO_DATE ? "it is not current"
                      : confirm ? backup_why_not_current(qm, &group, &state)
                                : NULL;
    return why == NULL ||
           FAIL(err, FAULT_UNAVAILABLE, "the copy on %s is not sent, because %s", group.self.name, why);
}

/* A snapshot lacks what a broker has acknowledged and not synced, or not even written. */
static bool cover_unsynced(const struct qm *qm, int64_t *lag_ms, struct error *err)
{
    struct profile profile;
    json_auto_t *promise = handoff_promise(qm);
    *lag_ms = 1000 * json_int(promise, "loss_window_seconds");
    return (profile_load(qm->profile, &profile, NULL) && profile.syncs &&
            json_array_size(json_object_get(promise, "warnings")) == 0) ||
           filesystem_sync(path_mount(qm).s, err);
}

static bool take(const struct qm *qm, struct text *directory, int64_t *lag_ms, struct error *err)
{
    *directory = tap_snapshot_directory(qm);
    return check_current(qm, true, err) && cover_unsynced(qm, lag_ms, err) && tap_snapshot(qm, err) &&
           check_current(qm, false, err);
}

const struct round_source TAP_SOURCE = {tap_count_writes, take, tap_snapshot_sound, tap_drop_snapshot};
