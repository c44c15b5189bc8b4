#include "ha/replica/replica.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/dr/tap.h"
#include "ha/encryption/seal.h"
#include "ha/peer/client.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/resignation.h"
#include "ha/service/service.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/corosync/member.h"
#include "system/drbd/control.h"
#include "system/net/interfaces.h"
#include "system/storage/filesystem.h"
#include "system/storage/holders.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"

#define DEVICE_BUSY_PATIENCE_MS 30000
#define STALLED_DISK_PATIENCE_MS 60000
#define SNAPSHOT_QUEUE_MS 180000

struct text replica_secret(const struct qm *qm, const char *group_key)
{
    return crypto_derive_hex(group_key, text_of("drbd %s", qm->uid).s, 30);
}

static bool configure(const struct qm *qm, bool apply, struct error *err)
{
    struct group group;
    struct keys keys;
    int module = drbd_module(err);
    if (module == 0 || !group_load(&group, err) || !keys_load(&keys, err) ||
        !volume_activate(definition_pool(qm).s, qm, err))
        return false;
    struct text backing = path_disk(qm);
    struct text secret = replica_secret(qm, keys.current.hex);
    struct drbd_setup setup = {module, qm, &group, backing.s, secret.s};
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

bool replica_promise_outdate(const struct qm *qm, const char *reason, struct error *err)
{
    return mark_change(qm, MARK_MUST_OUTDATE, 1, reason, err);
}

bool replica_outdate(const struct qm *qm, const struct replica *state, const char *reason, struct error *err)
{
    if (state->disk < DISK_INCONSISTENT || mark_get(qm, MARK_DISK_STALLED) != 0)
        return replica_promise_outdate(qm, reason, err);
    if (!drbd_outdate(drbd_of(qm), err))
        return false;
    log_info("%s: this copy is now outdated, because %s", qm->name, reason);
    return true;
}

bool replica_cancel_outdate(const struct qm *qm, const char *reason, struct error *err)
{
    return mark_change(qm, MARK_MUST_OUTDATE, 0, reason, err);
}

/* With no disk here to compare, DRBD could not tell that the peer is stale or has lost. A new connection
 * would make its disk UpToDate, and thaw it without a check at the witness. */
static bool must_stay_apart(const struct replica *state)
{
    return disk_lost(state->disk) && !replica_replicating(state);
}

static bool connect_as_marked(const struct context *context, const struct replica *state, struct error *err)
{
    /* A primary without its disk would read from a peer that may lack writes. */
    if (state->role == ROLE_PRIMARY ? mark_get(context->qm, MARK_DROPPED) != 0 || disk_lost(state->disk)
                                    : must_stay_apart(state))
        return true;
    /* DRBD cannot listen on an address that has yet to come. replica_tend connects once it is there. */
    if (context->grouped && !interface_has_address(NULL, context->group.self.replication.address))
        return true;
    return drbd_connect(context->drbd,
                        state->role != ROLE_PRIMARY && mark_get(context->qm, MARK_YIELDED) != 0, err);
}

bool replica_attach(const struct context *context, struct error *err)
{
    const struct qm *qm = context->qm;
    struct replica state;
    /* No resource comes up in any other way, so none can connect before this. */
    if ((context->grouped && !seal_enforce(&context->group, NULL, err)) ||
        !drbd_state(context->drbd, &state, err))
        return false;
    if (state.role == ROLE_PRIMARY)
        return true;
    bool must_outdate, restored;
    if (!mark_check(qm, MARK_MUST_OUTDATE, &must_outdate, err) ||
        !mark_check(qm, MARK_RESTORED, &restored, err))
        return false;
    /* A running replica may take a stale disk for UpToDate at once. */
    if (disk_lost(state.disk) && !ownership_fall_behind(qm, "its disk returns after a failure", err))
        return false;
    if (!drbd_attach(context->drbd, err) || !drbd_state(context->drbd, &state, err))
        return false;
    if (replica_replicating(&state))
        return true;
    /* Without a witness, the hook decides whether a disk that is only Consistent may serve. */
    bool doubted =
        context->mode == SAFETY_WITNESS ? state.disk != DISK_UP_TO_DATE : state.disk == DISK_OUTDATED;
    if ((doubted || must_outdate) && !ownership_fall_behind(qm, "its disk is not known to be current", err))
        return false;
    if (restored && state.disk != DISK_INCONSISTENT)
        return drbd_invalidate(context->drbd, err) &&
               replica_cancel_outdate(qm, "the disk is now Inconsistent", err);
    return !must_outdate || ((state.disk <= DISK_OUTDATED || drbd_outdate(context->drbd, err)) &&
                             replica_cancel_outdate(qm, "the disk is now outdated", err));
}

bool replica_start(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    struct context context;
    if (lock < 0)
        return false;
    tap_install(qm);
    bool configured = context_load(qm, &context, err) && replica_configure(qm, err);
    if (!configured || mark_get(qm, MARK_LACKING) == LACK_STORAGE)
        mark_set(qm, MARK_LACKING, configured ? 0 : LACK_STORAGE, NULL);
    if (!configured || !replica_attach(&context, err) || !drbd_state(context.drbd, &state, err))
        return false;
    file_make_directories(path_mount(qm).s, NULL); /* at the takeover, the root disk may be full */
    return state.connection != CONNECTION_STANDALONE || connect_as_marked(&context, &state, err);
}

static bool reconnect(const struct context *context, struct error *err)
{
    struct replica state;
    if (!drbd_state(context->drbd, &state, err))
        return false;
    if (state.role == ROLE_NONE || replica_replicating(&state))
        return true;
    return (state.connection == CONNECTION_STANDALONE || drbd_disconnect(context->drbd, err)) &&
           connect_as_marked(context, &state, err);
}

bool replica_reconnect(const struct qm *qm, struct error *err)
{
    struct context context = context_of(qm);
    return reconnect(&context, err);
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
        partition_yield(qm, "no client was told of its frozen writes", NULL); /* or it ends Partitioned */
    if (!state.frozen)
        return true;
    /* This process may not live to demote it. If the mark cannot be written, LOCK_RELEASE alone keeps a
     * broker off. */
    mark_change(qm, MARK_THAWED, 1, "it gives up its frozen volume", NULL);
    return drbd_resume_io(drbd_of(qm), err);
}

bool replica_note_secondary(const struct qm *qm, struct error *err)
{
    mark_set(qm, MARK_DROPPED, 0, NULL);
    return mark_change(qm, MARK_THAWED, 0, "this node is secondary", err) && resignation_end(qm, err);
}

static bool unmount_and_step_down(const struct qm *qm, struct error *err)
{
    struct text device = drbd_device(qm);
    if (!filesystem_unmount(device.s, err))
        return false;
    int64_t deadline = clock_now() + DEVICE_BUSY_PATIENCE_MS;
    struct error why;
    for (int tries = 1; !drbd_secondary(drbd_of(qm), &why); tries++) {
        /* This takes the mount out of other namespaces, such as a container's, which keep it open. */
        if (tries == 1 && rmdir(path_mount(qm).s) == 0)
            file_make_directories(path_mount(qm).s, NULL);
        if (tries == 5 && holders_signal(device_number(device.s), SIGKILL) == 0)
            log_warning("%s is held open by %s", device.s, holders_describe(device_number(device.s)).s);
        if (!clock_retry(deadline, 200))
            return FAIL(err, FAULT_FAILED, "%s is held open by %s (%s)", device.s,
                        holders_describe(device_number(device.s)).s, why.text);
    }
    replica_note_secondary(qm, NULL);
    mark_set(qm, MARK_BROKER_AHEAD, 0, NULL);
    mark_set(qm, MARK_REPLICA_AHEAD, 0, NULL);
    return true;
}

static bool demote_locked(const struct qm *qm, struct error *err)
{
    struct context context = context_of(qm);
    struct replica state;
    if (!drbd_state(context.drbd, &state, err))
        return false;
    if (state.role != ROLE_PRIMARY)
        return true;

    /* If the peer has written alone too, it must be settled now which copy may serve. */
    if (replica_ahead(&state) && context.grouped && membership_may_include(context.group.peer.id))
        partition_consult(&context, &state);

    /* If the hook holds the lock, it is letting go and thaws the volume itself. */
    if (state.frozen) {
        struct error why;
        AUTO_CLOSE int lock = lock_take(qm, LOCK_RELEASE, &why);
        if (lock < 0 && why.kind != FAULT_TIMEOUT)
            return FAIL(err, why.kind, "%s", why.text);
        if (lock >= 0 && !thaw_unacknowledged(qm, err))
            return false;
    }
    return service_stop(qm, err) && (!must_stay_apart(&state) || drbd_disconnect(context.drbd, err)) &&
           unmount_and_step_down(qm, err) && (!state.frozen || reconnect(&context, err));
}

/* A demotion would wait for a stalled disk where nothing can end it. So this waits first, and without the
 * lock, for as long as the primary may still resign. */
bool replica_demote(const struct qm *qm, struct error *err)
{
    int64_t deadline = clock_now() + timing_of(context_of(qm).group.timing).stall_limit_ms;
    while (mark_get(qm, MARK_DISK_STALLED) != 0 && !resignation_given(qm) && clock_retry(deadline, 100))
        continue;
    if (resignation_given(qm))
        return true;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    return lock >= 0 && (resignation_given(qm) || demote_locked(qm, err));
}

bool replica_finish_resignation(const struct context *context, struct error *err)
{
    const struct qm *qm = context->qm;
    struct replica state;
    bool resigned;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !mark_check(qm, MARK_RESIGNED, &resigned, err) || !drbd_state(context->drbd, &state, err))
        return false;
    return !resigned || state.frozen || demote_locked(qm, err);
}

bool replica_stop(const struct qm *qm, struct error *err)
{
    /* On 8.4 a command that waits for a disk holds up the commands for every other resource. */
    for (int64_t deadline = clock_now() + STALLED_DISK_PATIENCE_MS; mark_get(qm, MARK_DISK_STALLED) != 0;)
        if (!clock_retry(deadline, 100))
            return FAIL(err, FAULT_TIMEOUT, "the disk of %s hangs; fix it, or reset this appliance",
                        qm->name);
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !demote_locked(qm, err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    int64_t deadline = clock_now() + DEVICE_BUSY_PATIENCE_MS;
    while (state.role != ROLE_NONE && !drbd_down(drbd_of(qm), err))
        if (!clock_retry(deadline, 200))
            return false;
    tap_remove(qm, NULL); /* one that stays does no harm */
    return mark_set(qm, MARK_HANDED_OVER, 0, err);
}

/* mqhad connects it once the snapshot is taken. Should that never come, the hook has another try. */
static bool awaits_snapshot(const struct qm *qm)
{
    int64_t since = mark_get(qm, MARK_FALLBACK_WANTED);
    return since != 0 && clock_now() - since < SNAPSHOT_QUEUE_MS;
}

void replica_tend(const struct context *context, const struct replica *state)
{
    const struct qm *qm = context->qm;
    bool trying = state->connection != CONNECTION_STANDALONE;
    bool should_try = state->role != ROLE_SECONDARY || !must_stay_apart(state);
    if (state->role == ROLE_NONE || trying == should_try || awaits_snapshot(qm) ||
        mark_get(qm, MARK_DISK_STALLED) != 0 ||
        (partition_load(qm).exists && mark_get(qm, MARK_YIELDED) == 0) ||
        lock_probe(qm, LOCK_RELEASE, NULL) != LOCK_IS_FREE)
        return;
    struct error err;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, 0, NULL);
    if (lock >= 0 && !reconnect(context, &err))
        log_warning("%s: cannot connect again: %s", qm->name, err.text);
}

bool replica_let_go(const struct context *context, struct error *err)
{
    /* LOCK_REPLICA comes after the thaw, because a demotion that holds it may be stuck on the frozen volume.
     */
    const struct qm *qm = context->qm;
    struct replica state;
    AUTO_CLOSE int releasing = lock_take(qm, LOCK_RELEASE, err);
    if (releasing < 0 || !drbd_state(context->drbd, &state, err))
        return false;
    if (!state.frozen)
        return true;
    bool resigned = resignation_given(qm);
    mark_set(qm, MARK_REFUSED, clock_now(), NULL);
    if (!thaw_unacknowledged(qm, err))
        return false;

    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !drbd_state(context->drbd, &state, err))
        return false;
    /* A copy with changes of its own may be the only current one. If it is not, the witness's record holds it
     * back. One that has resigned is as good as the peer's, until the peer asks to write alone. */
    bool stale = !resigned && (context->mode != SAFETY_WITNESS || mark_get(qm, MARK_YIELDED) != 0);
    if ((state.role != ROLE_NONE && !unmount_and_step_down(qm, err)) ||
        (stale && !replica_replicating(&state) &&
         !replica_outdate(qm, &state, "the peer has taken over", err)) ||
        !reconnect(context, err))
        return false;
    /* The peer stops trying if it met this node while both were primary. */
    json_auto_t *request = peer_request(REQUEST_TEND, qm);
    json_decref(peer_ask(&context->group, request, NULL, NULL));
    return true;
}
