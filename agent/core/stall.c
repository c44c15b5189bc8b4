#include "core/stall.h"

#include <sys/param.h>

/* A part is the slower one if it takes this many times as long. One synced write is up to three operations of
 * a disk. */
#define SLOWER 8

#define BACK_OFF_FIRST_MS 5000
#define BACK_OFF_MAX_MS 60000
/* A peer that has worked this long starts again with the first back-off. */
#define BACK_OFF_FORGOTTEN_MS (5 * 60 * 1000)

struct row {
    bool holds;
    enum outage cause;
    enum remedy remedy;
};

static bool root_hangs(const struct vitals *own, const struct timing *timing)
{
    return own->root_ms >= timing->stall_ms;
}

/* No probe writes without a broker, but a mount, an unmount or a repair may. A new volume is zeroed in
 * requests that take long anyway. */
static int write_wait_ms(const struct core_qm *qm)
{
    const struct vitals *own = &qm->stall.own;
    bool unprobed = own->broker == BROKER_ABSENT && qm->def.phase == PHASE_READY &&
                    qm->replica.role == ROLE_PRIMARY && replica_replicating(&qm->replica);
    return unprobed ? MAX(own->write_ms, own->drbd_ms) : own->write_ms;
}

static struct row find_row(const struct stall *stall, int write_ms, const struct qm_facts *facts,
                           const struct timing *timing)
{
    const struct vitals *own = &stall->own;
    const struct peer_vitals *peer = &stall->peer;
    const struct replica *replica = facts->replica;
    bool slow = write_ms >= timing->slow_ms;
    bool busy =
        own->volume_busy || (own->disk_busy && (replica_synchronizing(replica) || replica->verifying));
    /* If nothing is written, the disk alone tells. */
    bool stalled = (slow && !busy) || (own->broker == BROKER_ABSENT && facts->marks->disk_stalled);
    bool own_disk = own->disk_ms * SLOWER > write_ms || own->disk_ms >= timing->disk_stalled_ms;
    bool peers_disk = replica_replicating(replica) && peer->disk_ms >= timing->slow_ms / SLOWER &&
                      peer->disk_ms * SLOWER > own->disk_ms;
    bool beyond_here = own->drbd_ms * SLOWER > write_ms && replica_replicating(replica);
    bool no_answer = own->broker == BROKER_SILENT || own->broker == BROKER_BUSY;
    bool restarting = own->known && own->broker == BROKER_ABSENT && facts->cib != NULL &&
                      facts->cib->on[SELF].broker_running;
    const struct row rows[] = {
        {replica->role != ROLE_PRIMARY, OUTAGE_NONE, REMEDY_NONE},
        {replica->frozen && facts->cut_off, OUTAGE_CUT_OFF, REMEDY_NONE},
        {replica->frozen, OUTAGE_FROZEN, REMEDY_NONE},
        {stalled && own_disk && peers_disk, OUTAGE_BOTH_DISKS, REMEDY_NONE},
        {stalled && own_disk, OUTAGE_DISK, REMEDY_RESIGN},
        {stalled && beyond_here && peer->disk_ms >= timing->slow_ms / 2, OUTAGE_PEER_DISK, REMEDY_DROP_PEER},
        {stalled && beyond_here, OUTAGE_LINK, REMEDY_DROP_PEER},
        {(stalled || no_answer) && own->memory_short, OUTAGE_MEMORY, REMEDY_NONE},
        {stalled, OUTAGE_FILESYSTEM, REMEDY_RESIGN},
        {own->volume == VOLUME_DAMAGED, OUTAGE_DAMAGE, REMEDY_NONE},
        {own->volume == VOLUME_FULL, OUTAGE_SPACE, REMEDY_NONE},
        {no_answer && own->root_ms >= timing->slow_ms, OUTAGE_ROOT_DISK, REMEDY_NONE},
        {no_answer && slow, OUTAGE_BOTH_DISKS, REMEDY_NONE},
        {no_answer, OUTAGE_BROKER, REMEDY_RESTART_BROKER},
        {own->broker == BROKER_UNREACHABLE && !facts->clients_cut_off, OUTAGE_UNREACHABLE, REMEDY_NONE},
        {restarting, OUTAGE_STARTING, REMEDY_NONE},
        {true, OUTAGE_NONE, REMEDY_NONE},
    };
    const struct row *row = rows;
    while (!row->holds)
        row++;
    return *row;
}

static void keep_mark(struct core *core, struct core_qm *qm, enum effect_kind kind, bool *mark, bool holds)
{
    if (*mark != holds) {
        *mark = holds;
        core->emit(core->context, &(struct effect){.kind = kind, .qm = &qm->def, .value = holds});
    }
}

static void keep_marks(struct core *core, struct core_qm *qm, const struct timing *timing)
{
    const struct vitals *own = &qm->stall.own;
    if (own->known) {
        keep_mark(core, qm, EFFECT_MARK_DISK_STALLED, &qm->marks.disk_stalled,
                  own->disk_ms >= timing->disk_stalled_ms && !own->disk_busy);
        keep_mark(core, qm, EFFECT_MARK_VOLUME_STALLED, &qm->marks.volume_stalled,
                  write_wait_ms(qm) >= timing->slow_ms);
    }
    core_track(core, &qm->stall.disk_stalled, qm->marks.disk_stalled);
}

static void follow_drop(struct core *core, struct core_qm *qm, const struct timing *timing)
{
    struct stall *stall = &qm->stall;
    if (qm->marks.dropped && !stall->dropped.holds) {
        bool again = stall->back_off_ms > 0 && core->now - stall->dropped.since < BACK_OFF_FORGOTTEN_MS;
        stall->back_off_ms = again ? 2 * stall->back_off_ms : BACK_OFF_FIRST_MS;
        if (stall->back_off_ms > BACK_OFF_MAX_MS)
            stall->back_off_ms = BACK_OFF_MAX_MS;
    }
    core_track(core, &stall->dropped, qm->marks.dropped);
    if (stall->remedy == REMEDY_DROP_PEER && !qm->marks.dropped)
        stall->dropped_for = stall->cause;
    else if (qm->marks.dropped && stall->peer.disk_ms >= timing->slow_ms)
        stall->dropped_for = OUTAGE_PEER_DISK;
}

/* DRBD 8.4 holds back each request that the disk completes while writes are frozen, and forgets the flushes
 * among them when it thaws. The volume can then be neither unmounted nor synchronized. */
static bool drbd_waits_for_nothing(const struct core_qm *qm, const struct timing *timing)
{
    const struct vitals *own = &qm->stall.own;
    return qm->drbd.role == ROLE_PRIMARY && !qm->drbd.frozen && !replica_replicating(&qm->drbd) &&
           own->drbd_ms >= timing->stall_ms && own->disk_ms < timing->slow_ms / 2 && !own->disk_busy;
}

void stall_judge(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    struct stall *stall = &qm->stall;
    struct timing timing = timing_of(core->group.timing);
    keep_marks(core, qm, &timing);
    struct row row = find_row(stall, write_wait_ms(qm), facts, &timing);
    /* A remedy waits for its own evidence, however long clients have waited for something else. */
    if (row.remedy != stall->remedy)
        stall->remedy_since = core->now;
    if (row.remedy == REMEDY_RESIGN)
        stall->resigned_for = row.cause;
    stall->cause = row.cause;
    stall->remedy = row.remedy;
    core_track(core, &stall->stalled, row.cause != OUTAGE_NONE);
    core_track(core, &stall->resigned, qm->marks.resigned);
    core_track(core, &stall->stuck, drbd_waits_for_nothing(qm, &timing));
    follow_drop(core, qm, &timing);
}

enum outage stall_cause(const struct core *core, const struct core_qm *qm)
{
    const struct stall *stall = &qm->stall;
    int after_ms = timing_of(core->group.timing).stall_ms / 2;
    bool certain = stall->cause == OUTAGE_DAMAGE || stall->cause == OUTAGE_SPACE ||
                   stall->cause == OUTAGE_UNREACHABLE || stall->own.write_ms >= after_ms;
    /* Its clients are served, if slowly. */
    if (!certain && stall->own.write_ms > 0 && stall->own.broker == BROKER_ANSWERS && !qm->replica.frozen)
        return OUTAGE_NONE;
    return core_lasted(core, &stall->stalled, certain ? 0 : after_ms) ? stall->cause : OUTAGE_NONE;
}

/* The peer has every acknowledged write, a faster disk, and nothing that bars it. */
static bool peer_can_take_over(const struct stall *stall, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    return facts_in_sync(facts) && facts->membership->peer == PRESENCE_UP && stall->peer.known &&
           !stall->peer.disk_stalled && cib != NULL && !cib->unmanaged && facts->nodes[PEER].online &&
           cib->on[PEER].score >= SCORE_READY && !placement_barred(&cib->on[PEER]);
}

bool stall_remedy_due(const struct core *core, const struct core_qm *qm, const struct qm_facts *facts,
                      enum remedy remedy)
{
    const struct stall *stall = &qm->stall;
    struct timing timing = timing_of(core->group.timing);
    int64_t waited_ms = core->now - stall->remedy_since;
    if (stall->remedy != remedy)
        return false;
    switch (remedy) {
    case REMEDY_DROP_PEER:
        return waited_ms >= timing.stall_ms && facts->replica->disk == DISK_UP_TO_DATE;
    case REMEDY_RESIGN:
        return waited_ms >= timing.stall_ms && peer_can_take_over(stall, facts);
    case REMEDY_RESTART_BROKER:
        return waited_ms >= (stall->own.broker == BROKER_BUSY ? timing.busy_broker_ms : timing.stall_ms) &&
               facts->cib != NULL && !facts->cib->unmanaged;
    default:
        return true;
    }
}

bool stall_rejoin_due(const struct core *core, const struct core_qm *qm)
{
    const struct stall *stall = &qm->stall;
    bool slower = stall->peer.disk_ms >= timing_of(core->group.timing).slow_ms / 2 &&
                  stall->peer.disk_ms > stall->own.disk_ms * SLOWER;
    return core_lasted(core, &stall->dropped, stall->back_off_ms) && !slower;
}

static bool root_disk_stops_takeover(const struct core *core)
{
    struct timing timing = timing_of(core->group.timing);
    bool helps = false;
    for (const struct core_qm *qm = core->qms; qm < core->qms + core->qm_count; qm++) {
        const struct stall *stall = &qm->stall;
        if (!root_hangs(&stall->own, &timing))
            return false;
        struct qm_facts facts = core_facts(core, qm);
        bool stuck = stall->cause == OUTAGE_DISK || stall->cause == OUTAGE_ROOT_DISK;
        if (qm->marks.resigned)
            helps = helps || (core_lasted(core, &stall->resigned, timing.stall_ms) && stall->peer.known &&
                              !stall->peer.disk_stalled && stall->peer.outage != OUTAGE_NONE &&
                              core->membership.peer == PRESENCE_UP);
        else if (qm->replica.role == ROLE_PRIMARY && peer_can_take_over(stall, &facts))
            helps = helps || (stuck && core_lasted(core, &stall->stalled, timing.stall_ms));
        else if (qm->replica.role == ROLE_PRIMARY && !stuck)
            return false;
    }
    return helps;
}

bool stall_stuck(const struct core *core, const struct core_qm *qm)
{
    return core_lasted(core, &qm->stall.stuck, timing_of(core->group.timing).stall_ms);
}

/* It leaves time for the alarm to be stored and sent. A peer without its disk serves from this one. */
static bool only_stuck_ones_are_primary(const struct core *core)
{
    bool any = false;
    for (const struct core_qm *qm = core->qms; qm < core->qms + core->qm_count; qm++) {
        const struct cib_qm *cib = core_facts(core, qm).cib;
        if (qm->drbd.role == ROLE_PRIMARY &&
            (cib == NULL || cib->unmanaged ||
             !core_lasted(core, &qm->stall.stuck, timing_of(core->group.timing).stall_limit_ms)))
            return false;
        if (qm->drbd.peer_role == ROLE_PRIMARY && disk_lost(qm->drbd.peer_disk))
            return false;
        any = any || qm->drbd.role == ROLE_PRIMARY;
    }
    return any;
}

enum reset stall_reset_due(const struct core *core)
{
    return root_disk_stops_takeover(core)      ? RESET_ROOT_DISK
           : only_stuck_ones_are_primary(core) ? RESET_STUCK_WRITE
                                               : RESET_NONE;
}
