#include "ops/backup/snapshot.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/peer/client.h"
#include "ha/replica/resync_snapshot.h"
#include "ha/replica/snapshots.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

#define LEAST_ROOM_MB 32
#define CONFIRM_WAIT_MS 10000
#define LOCK_WAIT_MS 3000
#define KEEPER_WAIT_MS (5 * 60 * 1000)
#define LONGEST_LIFE_MS (24 * 60 * 60 * 1000)

static int lock_backup(const struct qm *qm, int wait_ms, struct error *err)
{
    int lock = lock_take_within(qm, LOCK_BACKUP, wait_ms, err);
    if (lock < 0 && err->kind == FAULT_TIMEOUT)
        error_set(err, FAULT_REFUSED, "%s is being backed up; try again when that has ended", qm->name);
    return lock;
}

static bool drop(const struct qm *qm, struct error *err)
{
    return pool_open(definition_pool(qm).s, err) && snapshot_drop(qm, snapshot_backup_name(qm).s, err) &&
           mark_set(qm, MARK_CAPTURED, 0, err);
}

bool backup_snapshot_sweep(const struct qm *qm, struct error *err)
{
    if (mark_get(qm, MARK_CAPTURED) == 0)
        return true;
    AUTO_CLOSE int lock = lock_backup(qm, 0, err);
    if (lock >= 0)
        log_info("%s: dropping the snapshot of an interrupted backup", qm->name);
    return lock >= 0 && drop(qm, err);
}

/* DRBD's view of a connection can be seconds old, or far older after a pause, so the peer is asked. */
const char *backup_why_not_current(const struct qm *qm, const struct group *group,
                                   const struct replica *state)
{
    bool primary = state->role == ROLE_PRIMARY;
    if (state->frozen)
        return "its writes are frozen";
    if (state->disk != DISK_UP_TO_DATE || !(primary || replica_in_sync(state)))
        return "it is not current";
    if (!replica_replicating(state))
        return NULL; /* it has the right to write alone */
    json_auto_t *request = peer_request(primary ? REQUEST_DESCRIBE : REQUEST_STANDING, qm);
    json_auto_t *reply = peer_ask(group, request, NULL, NULL);
    bool confirmed = primary ? reply != NULL && !json_flag(reply, "ahead") &&
                                   !text_is(json_text(reply, "role"), role_name(ROLE_PRIMARY))
                             : json_flag(reply, "in_sync");
    return confirmed ? NULL : "the other appliance does not confirm that it is current";
}

static bool refuse(const struct qm *qm, const char *why, struct error *err)
{
    return FAIL(err, FAULT_REFUSED,
                "the copy of %s here is not backed up, because %s; use the other appliance, or see 'mqha "
                "status %s'",
                qm->name, why, qm->name);
}

static bool check_current(const struct qm *qm, struct error *err)
{
    struct group group;
    struct replica state;
    int64_t deadline = clock_now() + CONFIRM_WAIT_MS;
    while (group_load(&group, err) && drbd_state(drbd_of(qm), &state, err)) {
        const char *why = backup_why_not_current(qm, &group, &state);
        if (why == NULL)
            return true;
        bool passing = state.frozen || replica_in_sync(&state);
        if (!passing || !clock_retry(deadline, 250))
            return refuse(qm, why, err);
    }
    return false;
}

/* least: the worst state of the disk that will do. */
static bool check_whole(const struct qm *qm, enum disk least, struct error *err)
{
    struct replica state;
    if (!qm->replicated)
        return true;
    if (!drbd_state_in_hook(drbd_of(qm), &state, err))
        return false;
    return (state.disk >= least &&
            (least < DISK_UP_TO_DATE || state.replication != REPLICATION_BEFORE_TARGET)) ||
           refuse(qm, "it has just become out of date", err);
}

/* Half of what is free stays so, for the snapshot before a resync. */
static bool choose_size(const struct qm *qm, const char *pool, int64_t *size_mb, struct error *err)
{
    int64_t free_mb = pool_free_mb(pool, err);
    *size_mb = free_mb / 2 < snapshot_room_mb(qm) ? free_mb / 2 : snapshot_room_mb(qm);
    return free_mb >= 0 && (*size_mb >= LEAST_ROOM_MB || pool_check_room(pool, 2 * LEAST_ROOM_MB, err));
}

static bool take(const struct qm *qm, struct error *err)
{
    struct text pool = definition_pool(qm);
    int64_t size_mb;
    if ((mark_get(qm, MARK_CAPTURED) != 0 && !drop(qm, err)) || !volume_activate(pool.s, qm, err) ||
        !choose_size(qm, pool.s, &size_mb, err) || (qm->replicated && !check_current(qm, err)) ||
        !mark_set(qm, MARK_CAPTURED, clock_wall(), err))
        return false;
    /* No resync begins to overwrite the copy meanwhile. One that begins later leaves the snapshot alone. */
    AUTO_CLOSE int hold = -1;
    AUTO_CLOSE int turn = -1;
    if (!resync_snapshot_hold(qm, &hold, &turn, err))
        return false;
    int64_t held = clock_now();
    return check_whole(qm, DISK_UP_TO_DATE, err) &&
           volume_add_snapshot(pool.s, qm, snapshot_backup_name(qm).s, size_mb, err) &&
           check_whole(qm, DISK_OUTDATED, err) &&
           (!qm->replicated || clock_now() - held < RESYNC_SNAPSHOT_HOLD_MS ||
            FAIL(err, FAULT_TIMEOUT, "LVM took over %d s for the snapshot; try again",
                 RESYNC_SNAPSHOT_HOLD_MS / 1000));
}

static void send_result(bool done, const struct error *err)
{
    file_write_all(SPAWN_KEPT_FD, done ? &(struct error){0} : err, sizeof *err);
}

static bool receive_result(int line, struct error *err)
{
    struct error said;
    if (poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, KEEPER_WAIT_MS) != 1 ||
        recv(line, &said, sizeof said, 0) != sizeof said)
        return FAIL(err, FAULT_FAILED,
                    "the process that holds the snapshot does not answer; run 'mqha snapshot sweep'");
    return said.kind == 0 || FAIL(err, said.kind, "%s", said.text);
}

/* It answers twice: when the snapshot is there, and when it is gone. */
static void keep(const struct qm *qm, const char *interim)
{
    signal(SIGTERM, SIG_IGN); /* systemd sends it to all of a unit's processes */
    spawn_raise_priority();   /* writes wait while LVM has the volume suspended */
    struct error err = {FAULT_FAILED, "failed"};
    AUTO_CLOSE int lock = lock_backup(qm, LOCK_WAIT_MS, &err);
    send_result(lock >= 0 && take(qm, &err), &err);
    poll(&(struct pollfd){.fd = SPAWN_KEPT_FD, .events = POLLIN}, 1, LONGEST_LIFE_MS);
    bool dropped = lock < 0 || mark_get(qm, MARK_CAPTURED) == 0 || drop(qm, &err);
    if (!dropped)
        log_error("%s: the snapshot of a backup is left: %s", qm->name, err.text);
    if (lock >= 0)
        unlink(interim);
    file_close(&lock);
    send_result(dropped, &err);
}

bool backup_snapshot_begin(struct backup_snapshot *snapshot, const struct qm *qm, const char *interim,
                           struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL_ERRNO(err, "cannot make a socket");
    snapshot->qm = qm;
    snapshot->line = ends[0];
    snapshot->keeper = spawn_detach(ends[1]);
    if (snapshot->keeper == 0) {
        keep(qm, interim);
        _exit(0);
    }
    file_close(&ends[1]);
    if (snapshot->keeper < 0)
        return FAIL_ERRNO(err, "cannot start a process");
    if (!receive_result(snapshot->line, err))
        return false;
    struct text name = snapshot_backup_name(qm);
    snapshot->root =
        filesystem_open(volume_path(definition_pool(qm).s, name.s).s, snapshot_directory(name.s).s, err);
    return snapshot->root >= 0;
}

bool backup_snapshot_check(const struct backup_snapshot *snapshot, struct error *err)
{
    const struct qm *qm = snapshot->qm;
    struct text pool = definition_pool(qm);
    json_auto_t *volumes = volumes_list(pool.s, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), snapshot_backup_name(qm).s) && json_flag(volume, "valid"))
            return true;
    return volumes != NULL &&
           FAIL(err, FAULT_FAILED,
                "the snapshot of %s ran out of room, so there is no backup; extend the volume group %s, or "
                "back up when less is written",
                qm->name, pool.s);
}

bool backup_snapshot_end(struct backup_snapshot *snapshot, struct error *err)
{
    file_close(&snapshot->root);
    bool done =
        snapshot->keeper <= 0 || (shutdown(snapshot->line, SHUT_WR), receive_result(snapshot->line, err));
    if (done && snapshot->keeper > 0)
        spawn_wait(snapshot->keeper, SPAWN_DEADLINE_MS);
    snapshot->keeper = 0;
    file_close(&snapshot->line);
    return done;
}

void backup_snapshot_release(struct backup_snapshot *snapshot)
{
    backup_snapshot_end(snapshot, NULL);
}
