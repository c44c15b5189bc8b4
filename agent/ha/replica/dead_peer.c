#include "ha/replica/dead_peer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/peer/client.h"
#include "ha/replica/replica.h"
#include "ha/service/starter.h"
#include "ha/witness/client.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/takeover_times.h"
#include "system/drbd/control.h"
#include "system/net/sockets.h"

#define NO_CONNECTION (-1)
#define PAUSE_MS 5
#define STARTERS_BEGUN_MS 300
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
    if (!drbd_disconnect(drbd_of(qm), &err))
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

/* An idle connection is quiet for up to a ping's interval, so that alone proves little sooner. The witness
 * has its own way to the peer, and is needed for the claim that follows. */
static int quiet_needed_ms(const struct group *group, struct link *witness)
{
    struct timing timing = timing_of(group->timing);
    json_auto_t *reply = witness != NULL ? witness_read(witness, group, NULL) : NULL;
    return json_int(reply, "peer_quiet_ms") >= timing.witness_hears_ms && !json_flag(reply, "starting")
               ? timing.witness_hears_ms
               : timing.hang_up_ms;
}

static bool hang_up_all(const struct group *group, const struct definitions *all, bool tried[QM_MAX],
                        struct error *err)
{
    struct quiet quiet;
    struct timing timing = timing_of(group->timing);
    int64_t deadline = clock_now() + timing.detection_ms;
    AUTO_CLOSE int under_way = lock_take_within(NULL, LOCK_DEAD_PEER, LOCK_WAIT_MS, err);
    if (under_way < 0 || !measure(group, &quiet, err))
        return false;
    note_last_heard(all, &quiet);
    if (!peer_silent(group))
        return true;
    AUTO_LINK struct link *witness = timing.eager ? witness_open_own(group, NULL) : NULL;
    for (bool waiting;;) {
        int needed_ms = quiet_needed_ms(group, witness);
        if (!measure(group, &quiet, err))
            return false;
        waiting = false;
        for (const struct qm *qm = all->qms; qm < all->qms + all->count; qm++) {
            if (!qm->replicated || tried[qm->slot] || quiet.ms[qm->slot] == NO_CONNECTION)
                continue;
            tried[qm->slot] = quiet.ms[qm->slot] >= needed_ms;
            waiting = waiting || !tried[qm->slot];
            if (tried[qm->slot])
                hang_up(qm, quiet.ms[qm->slot]);
        }
        if (!waiting || !clock_retry(deadline, PAUSE_MS) || !peer_silent(group))
            return true;
    }
}

/* Listening for the peer's return takes processor time and the replica's lock, so the takeovers go first. */
static void listen_again(const struct definitions *all, const bool tried[QM_MAX])
{
    bool waited = false;
    for (const struct qm *qm = all->qms; qm < all->qms + all->count; qm++) {
        if (!qm->replicated || !tried[qm->slot])
            continue;
        if (!waited) {
            clock_sleep(STARTERS_BEGUN_MS);
            starter_await_all();
            spawn_lower_priority();
        }
        waited = true;
        struct replica state;
        struct context context = context_of(qm);
        if (drbd_state(context.drbd, &state, NULL))
            replica_tend(&context, &state);
    }
}

bool dead_peer_disconnect(struct error *err)
{
    struct group group;
    struct definitions all;
    bool tried[QM_MAX] = {false};
    spawn_raise_priority();
    if (!group_load(&group, err))
        return false;
    definitions_load(&all);
    bool done = hang_up_all(&group, &all, tried, err);
    listen_again(&all, tried);
    return done;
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
