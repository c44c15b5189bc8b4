#include "core/jobs.h"

#include "core/ahead.h"
#include "core/stall.h"

#define WITNESS_AGAIN_MS 500
#define SNAPSHOT_AGAIN_MS 10000
#define REMEDY_AGAIN_MS 2000
#define LACK_AGAIN_MS 5000
#define MOVE_LIFETIME_MS (10 * 60 * 1000)
/* DRBD has started its hook by then. */
#define HOOK_STARTED_MS 3000

const char *job_name(enum job job)
{
    static const char *const names[JOB_KINDS] = {
        [JOB_TEND_WITNESS] = "tend-witness",
        [JOB_RECONNECT] = "reconnect",
        [JOB_TAKE_FALLBACK] = "take-fallback",
        [JOB_DROP_FALLBACK] = "drop-fallback",
        [JOB_ANNOUNCE] = "announce",
        [JOB_REPUBLISH] = "republish",
        [JOB_DROP_PEER] = "drop-peer",
        [JOB_REJOIN_PEER] = "rejoin-peer",
        [JOB_RESIGN] = "resign",
        [JOB_KILL_BROKER] = "kill-broker",
        [JOB_SETTLE] = "settle",
        [JOB_UNPARK] = "unpark",
        [JOB_RERUN_HOOK] = "rerun-hook",
        [JOB_RETRY_START] = "retry-start",
        [JOB_END_MOVE] = "end-move",
        [JOB_END_PARTITION] = "end-partition",
        [JOB_RENEW_RECORD] = "renew-record",
        [JOB_UNDO] = "undo",
        [JOB_UNDO_IF_IDLE] = "undo-if-idle",
        [JOB_ZERO] = "zero",
    };
    return names[job];
}

void jobs_order(struct core *core, struct core_qm *qm, enum job job, bool due, int again_ms)
{
    if (!due) {
        qm->job_after[job] = 0;
    } else if (core->now >= qm->job_after[job]) {
        qm->job_after[job] = core->now + again_ms;
        core->emit(core->context, &(struct effect){.kind = EFFECT_JOB, .qm = &qm->def, .value = job});
    }
}

static bool witness_needs_update(const struct qm_facts *facts)
{
    return (facts->marks->behind && witness_vouches(facts->replica, true)) ||
           (facts->record != NULL &&
            witness_duty(facts->replica, facts->record, facts->group->self.id) != DUTY_NONE);
}

void jobs_of_group(struct core *core)
{
    bool lost = true;
    for (int link = 0; link < core->group.heartbeats; link++)
        lost = lost && core->membership.links[link] == PRESENCE_DOWN;
    lost = lost || core->membership.peer == PRESENCE_DOWN || core->membership.token == PRESENCE_DOWN;
    bool replicating = false;
    for (int i = 0; i < core->qm_count; i++)
        replicating = replicating || replica_replicating(&core->qms[i].replica);
    if (lost && !core->heartbeats_lost && replicating)
        core->emit(core->context, &(struct effect){.kind = EFFECT_HANG_UP});
    core->heartbeats_lost = lost;
}

/* The cause is read as this node becomes primary, and the takeover is recorded once the broker serves. */
static void follow_takeover(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    core_track(core, &qm->peer_lost, core->membership.peer == PRESENCE_DOWN && !facts->peer_still_primary);
    if (qm->replica.role != ROLE_PRIMARY) {
        qm->peer_served = qm->peer_served || qm->replica.peer_role == ROLE_PRIMARY ||
                          (cib != NULL && cib->on[PEER].promoted);
        qm->takeover = CAUSE_NONE;
        return;
    }
    if (qm->peer_served) {
        qm->peer_served = false;
        qm->takeover = takeover_cause(facts);
        qm->takeover_lost_at = qm->peer_lost.holds ? qm->peer_lost.since : qm->ahead ? qm->went_ahead_at : 0;
    }
    if (qm->takeover == CAUSE_NONE || cib == NULL ||
        !(cib->ended || ahead_placement(qm, facts).broker_running))
        return;
    if (!cib->ended)
        core->emit(core->context, &(struct effect){.kind = EFFECT_TAKEOVER,
                                                   .qm = &qm->def,
                                                   .value = qm->takeover,
                                                   .since = qm->takeover_lost_at});
    qm->takeover = CAUSE_NONE;
}

/* A peer that was unreachable may have pointed the name at itself, up to the moment when it stopped serving.
 * Only the CIB shows that moment while the copies are Partitioned, and only DRBD without the heartbeats. */
static void reclaim_name(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    bool idle = core->membership.peer == PRESENCE_UP && facts->cib != NULL && facts->nodes[PEER].online &&
                !facts->cib->on[PEER].promoted && !facts->cib->on[PEER].broker_running;
    bool secondary = qm->replica.peer_role == ROLE_SECONDARY;
    bool changed = (idle && !qm->peer_was_idle) || (secondary && !qm->peer_was_secondary);
    jobs_order(core, qm, JOB_REPUBLISH, changed && qm->has_dns_name && qm->replica.role == ROLE_PRIMARY, 0);
    qm->peer_was_idle = idle;
    qm->peer_was_secondary = secondary;
}

static void remedy_stalls(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct marks *marks = &qm->marks;
    jobs_order(core, qm, JOB_DROP_PEER, stall_remedy_due(core, qm, facts, REMEDY_DROP_PEER), REMEDY_AGAIN_MS);
    jobs_order(core, qm, JOB_REJOIN_PEER, stall_rejoin_due(core, qm), REMEDY_AGAIN_MS);
    jobs_order(core, qm, JOB_RESIGN, stall_remedy_due(core, qm, facts, REMEDY_RESIGN), REMEDY_AGAIN_MS);
    /* At once, whatever else is wrong. The file system is checked before the next one starts. */
    bool on_damage = qm->stall.own.volume == VOLUME_DAMAGED && qm->stall.own.broker != BROKER_ABSENT;
    jobs_order(core, qm, JOB_KILL_BROKER,
               on_damage || stall_remedy_due(core, qm, facts, REMEDY_RESTART_BROKER), REMEDY_AGAIN_MS);

    bool disk_answers = qm->stall.own.known && !marks->disk_stalled;
    bool promise_open =
        marks->must_outdate && qm->drbd.role == ROLE_SECONDARY && qm->drbd.disk >= DISK_INCONSISTENT;
    jobs_order(core, qm, JOB_SETTLE,
               disk_answers && (promise_open || (marks->resigning && !marks->volume_stalled)),
               WITNESS_AGAIN_MS);
    jobs_order(core, qm, JOB_UNPARK,
               marks->parked && qm->stall.own.known && qm->stall.own.volume != VOLUME_FULL, REMEDY_AGAIN_MS);
    jobs_order(core, qm, JOB_RERUN_HOOK, disk_answers && core_lasted(core, &qm->frozen, HOOK_STARTED_MS),
               REMEDY_AGAIN_MS);
}

static void clear_leftovers(struct core *core, struct core_qm *qm, const struct cib_qm *cib)
{
    bool managed = cib != NULL && !cib->unmanaged;
    jobs_order(core, qm, JOB_RETRY_START, managed && qm->marks.lacking && cib->on[SELF].barred_by_failures,
               LACK_AGAIN_MS);
    core_track(core, &qm->moving, cib != NULL && cib->moving);
    jobs_order(core, qm, JOB_END_MOVE, core_lasted(core, &qm->moving, MOVE_LIFETIME_MS), LACK_AGAIN_MS);
    jobs_order(core, qm, JOB_END_PARTITION, qm->marks.partition.exists && replica_rejoined(&qm->replica),
               WITNESS_AGAIN_MS);
}

void jobs_of_qm(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct replica *replica = &qm->replica;
    follow_takeover(core, qm, facts);
    remedy_stalls(core, qm, facts);
    clear_leftovers(core, qm, facts->cib);
    jobs_order(core, qm, JOB_TEND_WITNESS, witness_needs_update(facts), WITNESS_AGAIN_MS);
    jobs_order(core, qm, JOB_RENEW_RECORD,
               facts->record != NULL && replica->role == ROLE_PRIMARY &&
                   witness_renewable(replica, facts->record) &&
                   core->now - qm->record_since >= WITNESS_RENEW_MS,
               WITNESS_RENEW_MS);
    jobs_order(core, qm, JOB_TAKE_FALLBACK,
               qm->marks.fallback_wanted && replica->role == ROLE_SECONDARY && !replica_replicating(replica),
               SNAPSHOT_AGAIN_MS);
    /* LVM does one thing at a time, and those that wait for it have only one copy. */
    if (qm->marks.fallback_wanted || replica->replication == REPLICATION_BEFORE_TARGET)
        core->snapshot_awaited_at = core->now;
    bool lvm_needed = core->qm_count > 2 && core->now - core->snapshot_awaited_at < SNAPSHOT_AGAIN_MS;
    jobs_order(core, qm, JOB_DROP_FALLBACK,
               qm->marks.fallback != 0 && replica_in_sync(replica) && !lvm_needed, SNAPSHOT_AGAIN_MS);

    jobs_order(core, qm, JOB_ZERO,
               qm->marks.zeroing && qm->def.phase == PHASE_READY && replica->role == ROLE_PRIMARY &&
                   !replica->frozen && !qm->marks.starting && !qm->marks.may_hand_over &&
                   !qm->marks.volume_stalled && !qm->marks.disk_stalled &&
                   (replica_in_sync(replica) || qm->usage_percent >= ZEROING_HURRY_PERCENT),
               REMEDY_AGAIN_MS);

    /* The source does it, because the target's disk may be what hangs, and only after both have raised
     * their alarms. */
    jobs_order(core, qm, JOB_RECONNECT,
               replica->replication == REPLICATION_SOURCE &&
                   core_lasted(core, &qm->no_progress, RESYNC_STALL_MS + ALARM_AFTER_MS) &&
                   facts->cib != NULL && !facts->cib->unmanaged,
               RESYNC_STALL_MS);

    /* While they were apart, the peer may have announced the same addresses. */
    bool reachable =
        core->membership.peer == PRESENCE_UP && replica->peer_role == ROLE_SECONDARY && !qm->no_carrier.holds;
    bool has_addresses = facts->cib != NULL && facts->cib->address_count > 0;
    jobs_order(core, qm, JOB_ANNOUNCE,
               reachable && !qm->was_reachable && replica->role == ROLE_PRIMARY && has_addresses, 0);
    qm->was_reachable = reachable;
    reclaim_name(core, qm, facts);
}
