#include "ha/replica/dead_peer.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/peer/client.h"
#include "ha/replica/replica.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/takeover_times.h"
#include "system/drbd/control.h"
#include "system/net/sockets.h"
#include "system/pacemaker/nudge.h"

#define NO_CONNECTION (-1)
#define PAUSE_MS 5
#define ELECTION_MS 1500
#define DEMOTION_NEWS_MS 300
#define LOCK_WAIT_MS 1000

/* By slot, how long DRBD's sockets have all been quiet. */
struct quiet {
    struct in6_addr peer;
    int64_t ms[QM_MAX];
};

static void note_socket(void *context, const struct tcp_ends *ends, struct tcp_activity activity)
{
    int64_t quiet_ms = activity.quiet_ms;
    struct quiet *quiet = context;
    const int slots[] = {ends->local_port - PORT_REPLICATION_BASE, ends->remote_port - PORT_REPLICATION_BASE};
    for (size_t i = 0; ip_equal(&ends->remote, &quiet->peer) && i < COUNT(slots); i++) {
        int slot = slots[i];
        if (slot >= 0 && slot < QM_MAX && (quiet->ms[slot] == NO_CONNECTION || quiet_ms < quiet->ms[slot]))
            quiet->ms[slot] = quiet_ms;
    }
}

static bool measure(const struct group *group, struct quiet *quiet, struct error *err)
{
    quiet->peer = ip_of(group->peer.replication.address);
    for (int slot = 0; slot < QM_MAX; slot++)
        quiet->ms[slot] = NO_CONNECTION;
    return sockets_each(note_socket, quiet, err);
}

bool dead_peer_connected(const struct context *context)
{
    struct quiet quiet;
    return !measure(&context->group, &quiet, NULL) || quiet.ms[context->qm->slot] != NO_CONNECTION;
}

/* Whoever holds the lock is changing the replica, and a disconnect would wait for a stalled disk. DRBD's own
 * timers remain. */
static void hang_up(const struct qm *qm, int64_t quiet_ms)
{
    struct replica state;
    struct error err;
    AUTO_CLOSE int lock = lock_take_within(qm, LOCK_REPLICA, 0, NULL);
    if (lock < 0 || !drbd_state(drbd_of(qm), &state, NULL) || !replica_replicating(&state) ||
        mark_get(qm, MARK_DISK_STALLED) != 0)
        return;
    log_warning("%s: the peer is silent on every link, and has replicated nothing for %d ms; hanging up",
                qm->name, (int)quiet_ms);
    /* The hook may have begun to let go by now, and then connects again itself, to discard. */
    if (!drbd_disconnect(drbd_of(qm), &err) ||
        (lock_probe(qm, LOCK_RELEASE, NULL) == LOCK_IS_FREE && !replica_reconnect(qm, &err)))
        log_error("%s: %s", qm->name, err.text);
}

/* The latest that any queue manager heard is the best guess for all. */
static void note_last_heard(const struct definitions *all, const struct quiet *quiet)
{
    int64_t least = INT64_MAX;
    for (int slot = 0; slot < QM_MAX; slot++)
        if (quiet->ms[slot] != NO_CONNECTION && quiet->ms[slot] < least)
            least = quiet->ms[slot];
    int64_t heard = clock_now() - least;
    for (int i = 0; least != INT64_MAX && i < all->count; i++)
        if (all->qms[i].replicated)
            takeover_times_note_at(&all->qms[i], STEP_PEER_HEARD, heard);
}

bool dead_peer_disconnect(struct error *err)
{
    struct group group;
    struct definitions all;
    struct quiet quiet;
    spawn_raise_priority();
    AUTO_CLOSE int under_way = lock_take_within(NULL, LOCK_DEAD_PEER, LOCK_WAIT_MS, err);
    if (under_way < 0 || !group_load(&group, err) || !measure(&group, &quiet, err))
        return false;
    definitions_load(&all);
    note_last_heard(&all, &quiet);

    struct timing timing = timing_of(group.timing);
    int64_t deadline = clock_now() + timing.detection_ms;
    if (!peer_silent(&group))
        return true;
    if (spawn_detach(-1) == 0) {
        spawn_raise_priority();
        nudge_controller(timing.token_ms + timing.consensus_ms + ELECTION_MS);
        _exit(0);
    }
    bool tried[QM_MAX] = {false};
    for (bool waiting = true; waiting && clock_retry(deadline, PAUSE_MS) && peer_silent(&group);) {
        if (!measure(&group, &quiet, err))
            return false;
        waiting = false;
        for (int i = 0; i < all.count; i++) {
            const struct qm *qm = &all.qms[i];
            if (!qm->replicated || tried[qm->slot] || quiet.ms[qm->slot] == NO_CONNECTION)
                continue;
            waiting = true;
            if (quiet.ms[qm->slot] >= timing.hang_up_ms) {
                tried[qm->slot] = true;
                hang_up(qm, quiet.ms[qm->slot]);
                break; /* that took time, so ask and measure again */
            }
        }
    }
    return true;
}

void dead_peer_await(const struct qm *qm)
{
    int64_t began = clock_now();
    struct replica state;
    while (drbd_state(drbd_of(qm), &state, NULL) && state.peer_role == ROLE_PRIMARY &&
           clock_retry(began + (lock_probe(NULL, LOCK_DEAD_PEER, NULL) == LOCK_IS_HELD ? LOCK_WAIT_MS
                                                                                       : DEMOTION_NEWS_MS),
                       2 * PAUSE_MS))
        continue;
}
