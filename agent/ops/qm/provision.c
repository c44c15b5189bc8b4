#include "ops/qm/provision.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/dr/files.h"
#include "ha/dr/tap.h"
#include "ha/replica/replica.h"
#include "ha/replica/resync_snapshot.h"
#include "ha/replica/snapshots.h"
#include "ha/replica/zeroing.h"
#include "ha/service/config.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "ha/service/warm_standby.h"
#include "ha/witness/client.h"
#include "ops/backup/snapshot.h"
#include "ops/qm/history.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "state/settings.h"
#include "system/broker/probe.h"
#include "system/drbd/control.h"
#include "system/drbd/metadata.h"
#include "system/pacemaker/tools.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

#define RESIZE_WAIT_MS 30000

/* A stand-alone volume also has the room for DRBD, so that it can join the group as it is. */
static int64_t volume_mb(int64_t size_mb)
{
    return size_mb + drbd_metadata_mb(size_mb);
}

static bool choose_pool(const struct qm *qm, struct text *pool, struct error *err)
{
    struct settings settings;
    *pool = definition_pool(qm);
    if (pool->s[0] == '\0') {
        if (!settings_read_strictly(SETTINGS_FILE, &settings, err))
            return false;
        *pool = text_of("%s", settings.volume_group[0] != '\0' ? settings.volume_group : TRIAL_POOL);
    }
    return pool_open(pool->s, err);
}

static bool is_home(const struct qm *qm)
{
    struct group group;
    return qm->phase == PHASE_JOINING && group_load(&group, NULL) && group.self.id == qm->home;
}

static bool refuse_more(bool in_group, struct error *err)
{
    return FAIL(err, FAULT_REFUSED, "%s holds at most %d queue managers; delete one",
                in_group ? "a group" : "an appliance", in_group ? QM_MAX : 2 * QM_MAX);
}

bool provision_check_limits(bool replicated, struct error *err)
{
    int whole = 0;
    int in_group = 0;
    FOR_EACH_DEFINITION (qm) {
        whole += qm->phase == PHASE_READY;
        in_group += qm->phase == PHASE_READY && qm->replicated;
    }
    if (replicated && in_group >= QM_MAX)
        return refuse_more(true, err);
    return whole < 2 * QM_MAX || refuse_more(false, err);
}

/* *known: this is the stand-alone copy that is being put under HA. Any other copy is in the way, even an old
 * one of the same queue manager: DRBD might take it for the newer. */
static bool check_neighbours(const struct qm *qm, bool *known, struct error *err)
{
    struct definitions all;
    definitions_load(&all);
    *known = false;
    for (int i = 0; i < all.count; i++) {
        const struct qm *other = &all.qms[i];
        if (text_is(other->uid, qm->uid) && !other->replicated && is_home(qm))
            *known = true;
        else if (text_is(other->id, qm->id) || text_is(other->name, qm->name))
            return FAIL(err, FAULT_REFUSED,
                        "a queue manager %s already exists; choose another name or delete it", other->name);
        else if (other->port == qm->port)
            return FAIL(err, FAULT_REFUSED, "port %d is in use by queue manager %s; choose another", qm->port,
                        other->name);
    }
    return *known || all.count < (int)COUNT(all.qms) || refuse_more(false, err);
}

bool provision_check(const struct qm *qm, struct error *err)
{
    bool known;
    if (!check_neighbours(qm, &known, err))
        return false;
    if (!probe_port_free(qm->port))
        return FAIL(err, FAULT_REFUSED,
                    "port %d is in use by another program; stop it or choose another port", qm->port);
    if (qm->replicated) {
        if (drbd_module(err) == 0)
            return false;
        if (file_exists(text_of("/sys/block/drbd%d", MINOR_BASE + qm->slot).s) ||
            !probe_port_free(PORT_REPLICATION_BASE + qm->slot))
            return FAIL(err, FAULT_REFUSED, "%s or port %d is in use; mqha needs both for replication",
                        drbd_device(qm).s, PORT_REPLICATION_BASE + qm->slot);
    }
    struct text pool;
    if (known)
        return true;
    if (!choose_pool(qm, &pool, err) || !pool_check_room(pool.s, volume_mb(qm->size_mb), err))
        return false;
    return !file_exists(volume_path(pool.s, volume_name(qm).s).s) ||
           FAIL(err, FAULT_REFUSED,
                "the volume %s/%s exists and belongs to no queue manager; rename or remove it", pool.s,
                volume_name(qm).s);
}

bool provision_check_amendment(const struct qm *qm, struct error *err)
{
    bool has_port = false;
    FOR_EACH_DEFINITION (other) {
        if (text_is(other->uid, qm->uid))
            has_port = other->port == qm->port;
        else if (text_is(other->name, qm->name))
            return FAIL(err, FAULT_REFUSED, "a queue manager %s already exists; choose another name",
                        other->name);
        else if (other->port == qm->port)
            return FAIL(err, FAULT_REFUSED, "port %d is in use by queue manager %s; choose another", qm->port,
                        other->name);
    }
    return has_port || probe_port_free(qm->port) ||
           FAIL(err, FAULT_REFUSED, "port %d is in use by another program; stop it or choose another port",
                qm->port);
}

bool provision_create(const struct qm *qm, struct error *err)
{
    struct text pool;
    if (!choose_pool(qm, &pool, err) || !definition_save(qm, err) || !definition_save_pool(qm, pool.s, err))
        return false;
    json_auto_t *volumes = volumes_list(pool.s, qm, err);
    if (volumes == NULL || (json_array_size(volumes) == 0 && !marks_clear_all(qm, err)) ||
        !volume_create(pool.s, qm, volume_mb(qm->size_mb), err))
        return false;
    if (!qm->replicated || mark_get(qm, MARK_PROVISIONED) != 0)
        return true;
    return replica_configure(qm, err) && drbd_create_metadata(drbd_of(qm), path_disk(qm).s, err) &&
           mark_set(qm, MARK_PROVISIONED, 1, err);
}

/* Fills *local. False with no error set if this node does not have that queue manager. */
static bool load_same(const struct qm *qm, struct qm *local, bool *failed, struct error *err)
{
    struct error why;
    bool loaded = definition_load(qm->id, local, &why);
    *failed = !loaded && why.kind != FAULT_NOT_FOUND;
    if (*failed)
        error_set(err, why.kind, "%s", why.text);
    return loaded && text_is(local->uid, qm->uid);
}

static bool take_down(const struct qm *local, struct error *err)
{
    return handoff_forget(local, err) && version_guard_forget(local, err) && config_offer(local, NULL, err) &&
           warm_standby_stop(local, err) &&
           (local->replicated ? replica_stop(local, err) : filesystem_unmount(path_device(local).s, err)) &&
           tap_remove(local, err) && plan_unstage(local, err);
}

bool provision_remove(const struct qm *qm, struct error *err)
{
    struct qm local;
    bool failed;
    /* The marks go last, so a power cut may have left only them. */
    if (!load_same(qm, &local, &failed, err))
        return !failed && (definition_load(qm->id, &local, NULL) || marks_clear_all(qm, err));
    struct text pool = definition_pool(&local);
    if (!take_down(&local, err) || !tap_remove_scratch(&local, err) || !dr_unenrol(&local, err))
        return false;
    if (pool.s[0] != '\0' && (!pool_open(pool.s, err) || !snapshots_unmount_all(&local, err) ||
                              !volume_remove_all(pool.s, &local, err)))
        return false;
    rmdir(path_mount(&local).s);
    if (!drbd_remove_config(drbd_of(&local), err) || !history_remove(&local, err) ||
        !connections_forget(&local, err) || !definition_remove(&local, err))
        return false;
    if (local.replicated) {
        pacemaker_forget_score(&local);
        witness_forget(&local);
    }
    return true;
}

bool provision_unreplicate(const struct qm *qm, struct error *err)
{
    struct qm local;
    bool failed;
    if (!load_same(qm, &local, &failed, err))
        return !failed && FAIL(err, FAULT_NOT_FOUND, "this appliance has no copy of %s to keep", qm->name);
    if (!local.replicated)
        return true;
    if (!take_down(&local, err) ||
        !volume_remove(definition_pool(&local).s, &local, snapshot_fallback_name(&local).s, err))
        return false;
    drbd_wipe_metadata(drbd_of(&local), NULL); /* only tidiness: joining again overwrites it */
    local.replicated = false;
    local.phase = PHASE_READY;
    if (!drbd_remove_config(drbd_of(&local), err) || !marks_clear_all(&local, err) ||
        !history_remove(&local, err) || !connections_forget(&local, err) || !definition_save(&local, err))
        return false;
    pacemaker_forget_score(&local);
    witness_forget(&local);
    return true;
}

static bool check_zeroed(const struct qm *qm, struct error *err)
{
    return !zeroing_unfinished(qm) ||
           FAIL(err, FAULT_REFUSED, "%s has not reached its first size yet; try again later", qm->name);
}

bool provision_check_growth(const struct qm *qm, int64_t size_mb, struct error *err)
{
    if (!backup_snapshot_sweep(qm, err) || (qm->replicated && !resync_snapshot_drop(qm, err)))
        return false;
    struct text pool = definition_pool(qm);
    json_auto_t *volumes = pool_open(pool.s, err) ? volumes_list(pool.s, qm, err) : NULL;
    if (volumes == NULL || !snapshots_check_growth(qm, err))
        return false;
    int64_t growth_mb = volume_mb(size_mb);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), volume_name(qm).s))
            growth_mb -= json_int(volume, "size_mb");
    int64_t least_mb = metadata_least_growth_mb(volume_mb(size_mb));
    if (qm->replicated && growth_mb > 0 && growth_mb < least_mb)
        return FAIL(err, FAULT_USAGE,
                    "so small a step would not survive a power cut; add at least %lldM to that size",
                    (long long)(least_mb - growth_mb + 1));
    /* DR's scratch volume grows with it. */
    return pool_check_room(pool.s, dr_enrolled(qm) ? 2 * growth_mb : growth_mb, err);
}

bool provision_grow_volume(const struct qm *qm, int64_t size_mb, struct error *err)
{
    return snapshots_make_copies(qm, err) &&
           (!qm->replicated || drbd_prepare_growth(drbd_of(qm), path_disk(qm).s, err)) &&
           volume_grow(definition_pool(qm).s, qm, volume_mb(size_mb), err) && tap_grow(qm, err);
}

/* DRBD takes the new size once the peer has answered. */
static bool await_device_size(const struct qm *qm, int64_t size_mb, struct error *err)
{
    struct replica state;
    for (int64_t deadline = clock_now() + RESIZE_WAIT_MS; drbd_state(drbd_of(qm), &state, err);) {
        if (state.size_kb >= size_mb << 10)
            return true;
        if (!clock_retry(deadline, 50))
            return FAIL(err, FAULT_TIMEOUT,
                        "DRBD has not taken the new size of %s; run this again once it is Normal", qm->name);
    }
    return false;
}

bool provision_grow_filesystem(const struct qm *qm, int64_t size_mb, struct error *err)
{
    struct text device = path_device(qm);
    struct text directory = path_mount(qm);
    if (qm->replicated)
        return volume_layout_check(qm, err) && check_zeroed(qm, err) && drbd_resize(drbd_of(qm), err) &&
               await_device_size(qm, size_mb, err) && filesystem_grow(directory.s, size_mb, err);
    /* Growing a mounted file system needs no check beforehand. */
    bool mounted = filesystem_mounted(device.s, directory.s);
    return volume_activate(definition_pool(qm).s, qm, err) &&
           filesystem_mount(device.s, directory.s, false, err) && zeroing_abandon(qm, err) &&
           filesystem_grow(directory.s, size_mb, err) && (mounted || filesystem_unmount(device.s, err));
}

static bool check_primary(const struct qm *qm, struct replica *state, struct error *err)
{
    return drbd_state(drbd_of(qm), state, err) &&
           ((state->role == ROLE_PRIMARY && state->disk == DISK_UP_TO_DATE && !state->frozen &&
             !replica_synchronizing(state)) ||
            FAIL(err, FAULT_REFUSED, "%s cannot grow in its present state; see 'mqha status %s'", qm->name,
                 qm->name)) &&
           volume_layout_check(qm, err) && check_zeroed(qm, err);
}

bool provision_check_growth_alone(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!check_primary(qm, &state, err) || !provision_check_growth(qm, qm->size_mb, err))
        return false;
    if (state.peer_disk == DISK_INCONSISTENT || partition_load(qm).exists)
        return FAIL(err, FAULT_REFUSED,
                    "the other copy of %s is half synchronized or has diverged; settle that first", qm->name);
    struct text pool = definition_pool(qm);
    json_auto_t *volumes = volumes_list(pool.s, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), volume_name(qm).s) &&
            (json_int(volume, "size_mb") - volume_mb(qm->size_mb)) << 10 >= pool_extent_kb(pool.s))
            return FAIL(err, FAULT_USAGE, "its volume here is already larger; give at least %lldM",
                        (long long)json_int(volume, "size_mb"));
    return volumes != NULL;
}

bool provision_grow_primary(const struct qm *qm, int64_t size_mb, struct error *err)
{
    struct replica state;
    struct drbd_resource drbd = drbd_of(qm);
    struct text record = metadata_record_file(drbd.minor);
    struct text disk = path_disk(qm);
    return check_primary(qm, &state, err) && provision_check_growth(qm, size_mb, err) &&
           snapshots_make_copies(qm, err) &&
           (metadata_record_end(record.s, disk.s, NULL) ||
            (drbd_resize_alone(drbd, err) && metadata_record_end(record.s, disk.s, err))) &&
           volume_grow(definition_pool(qm).s, qm, volume_mb(size_mb), err) && tap_grow(qm, err) &&
           drbd_resize_alone(drbd, err) && filesystem_grow(path_mount(qm).s, size_mb, err);
}

/* Attaching moves the metadata to the new end. *was_up: it must be started again, whatever the result. */
static bool grow_detached(const struct qm *qm, int64_t size_mb, bool *was_up, struct error *err)
{
    struct replica state;
    struct drbd_resource drbd = drbd_of(qm);
    struct text record = metadata_record_file(drbd.minor);
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !drbd_state(drbd, &state, err))
        return false;
    if (state.role == ROLE_PRIMARY ||
        (replica_replicating(&state) && !(replica_in_sync(&state) && state.peer_role == ROLE_PRIMARY)))
        return FAIL(err, FAULT_REFUSED, "%s is busy, and grows later", qm->name);
    *was_up = state.role != ROLE_NONE;
    return (!*was_up || (drbd_disconnect(drbd, err) && drbd_detach(drbd, err))) &&
           metadata_move_to_end(record.s, err) && metadata_record_end(record.s, path_disk(qm).s, err) &&
           volume_grow(definition_pool(qm).s, qm, volume_mb(size_mb), err) && tap_grow(qm, err);
}

bool provision_grow_secondary(const struct qm *qm, int64_t size_mb, struct error *err)
{
    bool was_up = false;
    struct text pool = definition_pool(qm);
    bool done = pool_open(pool.s, err) && volume_activate(pool.s, qm, err) &&
                resync_snapshot_give_up(qm, err) && provision_check_growth(qm, size_mb, err) &&
                snapshots_make_copies(qm, err) && grow_detached(qm, size_mb, &was_up, err);
    return (!was_up || replica_start(qm, done ? err : NULL)) && done;
}
