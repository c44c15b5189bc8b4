#include "ha/replica/replica.h"

#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/peer/client.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/service/service.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"
#include "system/storage/holders.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"

#define DEVICE_BUSY_PATIENCE_MS 30000
#define RELEASE_WAIT_MS 1000
#define SNAPSHOT_QUEUE_MS 180000

int replica_lock(const struct qm *qm, int wait_ms, struct error *err)
{
    return file_lock(path_runtime(qm, "lock").s, wait_ms, err);
}

struct text replica_secret(const struct qm *qm, const char *group_key)
{
    return crypto_derive_hex(group_key, text_of("drbd %s", qm->uid).s, 30);
}

static bool configure(const struct qm *qm, bool apply, struct error *err)
{
    struct group group;
    struct keys keys;
    struct utsname host;
    int module = drbd_module(err);
    if (module == 0 || !group_load(&group, err) || !keys_load(&keys, err) || uname(&host) != 0 ||
        !volume_activate(definition_pool(qm).s, qm, err))
        return false;
    struct text backing = path_backing(qm);
    struct text secret = replica_secret(qm, keys.current.hex);
    struct drbd_setup setup = {module, qm, &group, host.nodename, backing.s, secret.s};
    return drbd_write_config(&setup, err) && (!apply || drbd_apply_net_options(&setup, err));
}

bool replica_configure(const struct qm *qm, struct error *err)
{
    return configure(qm, false, err);
}

bool replica_reconfigure(const struct qm *qm, const struct replica *state, struct error *err)
{
    return configure(qm, state->connection != CONNECTION_STANDALONE, err);
}

/* A new connection would thaw a frozen peer without a word to the witness, and with no disk here to compare,
 * DRBD could not tell that the peer has lost. */
static bool must_stay_apart(const struct replica *state)
{
    return witness_exists() && disk_lost(state->disk) && !replica_replicating(state);
}

static bool connect_as_marked(const struct qm *qm, const struct replica *state, struct error *err)
{
    if (state->role != ROLE_PRIMARY && must_stay_apart(state))
        return true;
    return drbd_connect(drbd_of(qm), state->role != ROLE_PRIMARY && mark_get(qm, MARK_YIELDED) != 0, err);
}

bool replica_attach(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role == ROLE_PRIMARY)
        return true;
    /* A running replica may take a stale disk for UpToDate at once. */
    if (disk_lost(state.disk) && !ownership_fall_behind(qm, err))
        return false;
    if (!drbd_attach(drbd_of(qm), err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (replica_replicating(&state))
        return true;
    bool fenced = mark_get(qm, MARK_FENCED) != 0;
    if ((state.disk != DISK_UP_TO_DATE || fenced) && !ownership_fall_behind(qm, err))
        return false;
    if (mark_get(qm, MARK_RESTORED) != 0 && state.disk != DISK_INCONSISTENT)
        return drbd_invalidate(drbd_of(qm), err) && mark_set(qm, MARK_FENCED, 0, err);
    return !fenced || ((state.disk <= DISK_OUTDATED || drbd_outdate(drbd_of(qm), err)) &&
                       mark_set(qm, MARK_FENCED, 0, err));
}

bool replica_start(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    if (lock < 0 || !replica_configure(qm, err) || !replica_attach(qm, err) ||
        !drbd_state(drbd_of(qm), &state, err))
        return false;
    return state.connection != CONNECTION_STANDALONE || connect_as_marked(qm, &state, err);
}

/* Others hold it only for a moment. */
int replica_hold_release(const struct qm *qm, struct error *err)
{
    return file_lock(path_runtime(qm, "release").s, RELEASE_WAIT_MS, err);
}

bool replica_letting_go(const struct qm *qm)
{
    AUTO_CLOSE int lock = replica_hold_release(qm, NULL);
    return lock < 0;
}

bool replica_await_thaw(const struct qm *qm, int wait_ms, struct error *err)
{
    int64_t deadline = clock_now() + wait_ms;
    struct replica state;
    while (drbd_state(drbd_of(qm), &state, err)) {
        if (!state.frozen)
            return true;
        if (!clock_retry(deadline, 50))
            return FAIL(err, FAULT_TIMEOUT, "%s is still frozen; 'journalctl -t mqha-hook' says why",
                        qm->name);
    }
    return false;
}

/* Thawing completes the frozen writes. So the broker and its addresses go first, and nobody is ever told of
 * those writes; that is what allows them to be discarded later without asking. */
static bool thaw_unacknowledged(const struct qm *qm, struct error *err)
{
    struct replica state;
    struct drbd_metadata metadata;
    if (!service_abort(qm, err))
        return false;
    holders_signal(device_number(drbd_device(qm).s), SIGKILL);
    if (!drbd_disconnect(drbd_of(qm), err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.frozen && drbd_read_metadata(drbd_of(qm), &metadata, NULL) && !metadata.has_own_changes)
        mark_set(qm, MARK_YIELDED, 1, NULL); /* failing that, the pair ends Partitioned */
    return !state.frozen || drbd_resume_io(drbd_of(qm), err);
}

static bool unmount_and_step_down(const struct qm *qm, struct error *err)
{
    struct text device = drbd_device(qm);
    if (!filesystem_unmount(device.s, err))
        return false;
    /* This also takes the mount out of other namespaces, such as a container's, which would keep it open. */
    rmdir(path_mount(qm).s);
    int64_t deadline = clock_now() + DEVICE_BUSY_PATIENCE_MS;
    struct error why;
    for (int tries = 1; !drbd_secondary(drbd_of(qm), &why); tries++) {
        if (tries == 5 && holders_signal(device_number(device.s), SIGKILL) == 0)
            log_warning("%s is held open by %s", device.s, holders_describe(device_number(device.s)).s);
        if (!clock_retry(deadline, 200))
            return FAIL(err, FAULT_FAILED, "%s is held open by %s (%s)", device.s,
                        holders_describe(device_number(device.s)).s, why.text);
    }
    return true;
}

static bool demote_locked(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role != ROLE_PRIMARY)
        return true;

    /* If the peer has written alone too, it must be settled now which copy may serve. */
    struct group group;
    if (replica_ahead(&state) && group_load(&group, NULL) && membership_may_include(group.peer.id))
        partition_consult(qm, &group, &state, false);

    if (state.frozen) {
        AUTO_CLOSE int lock = replica_hold_release(qm, NULL);
        if (lock >= 0 && !thaw_unacknowledged(qm, err))
            return false;
    }
    return service_stop(qm, err) && (!must_stay_apart(&state) || drbd_disconnect(drbd_of(qm), err)) &&
           unmount_and_step_down(qm, err) && (!state.frozen || replica_reconnect(qm, err));
}

bool replica_demote(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    return lock >= 0 && demote_locked(qm, err);
}

bool replica_stop(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    if (lock < 0 || !demote_locked(qm, err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    int64_t deadline = clock_now() + DEVICE_BUSY_PATIENCE_MS;
    while (state.role != ROLE_NONE && !drbd_down(drbd_of(qm), err))
        if (!clock_retry(deadline, 200))
            return false;
    return true;
}

bool replica_reconnect(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role == ROLE_NONE || replica_replicating(&state))
        return true;
    return (state.connection == CONNECTION_STANDALONE || drbd_disconnect(drbd_of(qm), err)) &&
           connect_as_marked(qm, &state, err);
}

/* mqhad connects it once the snapshot is taken. Should that never come, the hook has another try. */
static bool awaits_snapshot(const struct qm *qm)
{
    int64_t since = mark_get(qm, MARK_FALLBACK_WANTED);
    return since != 0 && clock_now() - since < SNAPSHOT_QUEUE_MS;
}

void replica_tend(const struct qm *qm, const struct replica *state)
{
    bool trying = state->connection != CONNECTION_STANDALONE;
    bool leave = state->role == ROLE_SECONDARY && must_stay_apart(state);
    if (state->role == ROLE_NONE || trying != leave || awaits_snapshot(qm) ||
        (partition_load(qm).exists && mark_get(qm, MARK_YIELDED) == 0) || replica_letting_go(qm))
        return;
    struct error err;
    AUTO_CLOSE int lock = replica_lock(qm, 0, NULL);
    if (lock >= 0 && !replica_reconnect(qm, &err))
        log_warning("%s: cannot connect again: %s", qm->name, err.text);
}

bool replica_let_go(const struct qm *qm, struct error *err)
{
    /* Not the replica's lock yet: a demotion that holds it may be stuck on the frozen volume. */
    struct replica state;
    AUTO_CLOSE int releasing = replica_hold_release(qm, err);
    if (releasing < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    if (!state.frozen)
        return true;
    mark_set(qm, MARK_REFUSED, 1, NULL);
    if (!thaw_unacknowledged(qm, err))
        return false;

    AUTO_CLOSE int lock = replica_lock(qm, REPLICA_LOCK_WAIT_MS, err);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, err))
        return false;
    /* A copy with changes of its own may be the only current one. The witness's record holds it back if not.
     */
    bool stale = !witness_exists() || mark_get(qm, MARK_YIELDED) != 0;
    if (state.role == ROLE_NONE)
        return !stale || mark_set(qm, MARK_FENCED, 1, err);
    if (!unmount_and_step_down(qm, err) ||
        (stale && !replica_replicating(&state) && !drbd_outdate(drbd_of(qm), err)) ||
        !replica_reconnect(qm, err))
        return false;
    /* The peer stops trying if it met this node while both were primary. */
    struct group group;
    json_auto_t *request = peer_request(REQUEST_TEND, qm);
    if (group_load(&group, NULL))
        json_decref(peer_ask(&group, request, NULL, NULL));
    return true;
}
