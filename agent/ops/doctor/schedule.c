#include "ops/doctor/schedule.h"

static void mix(uint64_t *hash, const int *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *hash = *hash * 1000003 + (uint64_t)values[i] + 1;
}

#define MIX(hash, ...) mix(hash, (const int[]){__VA_ARGS__}, sizeof((const int[]){__VA_ARGS__}) / sizeof(int))

static uint64_t state_of(const struct core *core, uint64_t hash)
{
    const struct membership *membership = &core->membership;
    MIX(&hash, membership->peer, membership->links[0], membership->links[1],
        membership->token == PRESENCE_DOWN, core->witness.presence, core->cib.known, core->cib.stonith);
    for (int side = SELF; side <= PEER; side++)
        MIX(&hash, core->cib.nodes[side].online, cib_node_suspended(&core->cib.nodes[side]),
            core->cib.nodes[side].shutting_down);
    for (int i = 0; i < core->qm_count; i++) {
        const struct core_qm *qm = &core->qms[i];
        MIX(&hash, qm->status, qm->replica.role, qm->replica.peer_role, qm->replica.frozen,
            qm->marks.disk_stalled, qm->stall.peer.known, qm->stall.peer.disk_stalled);
    }
    for (int i = 0; i < core->cib.qm_count; i++) {
        const struct cib_qm *qm = &core->cib.qms[i];
        MIX(&hash, (int)text_hash(qm->def.uid), qm->def.phase, (int)qm->def.size_mb, qm->ended, qm->unmanaged,
            qm->moving, qm->address_count, qm->constraint_count);
        for (int side = SELF; side <= PEER; side++)
            MIX(&hash, qm->on[side].broker_running, qm->on[side].score, placement_barred(&qm->on[side]));
    }
    return hash;
}

static bool taking_over(const struct core *core)
{
    for (int i = 0; i < core->qm_count; i++)
        if (core->qms[i].replica.frozen)
            return true;
    for (int i = 0; i < core->cib.qm_count; i++) {
        const struct cib_qm *qm = &core->cib.qms[i];
        if (!cib_qm_controlled(qm) || qm->on[SELF].broker_running || qm->on[PEER].broker_running)
            continue;
        for (int side = SELF; side <= PEER; side++)
            if (qm->on[side].score > 0 && !placement_barred(&qm->on[side]))
                return true;
    }
    return false;
}

/* Only a checkup tries the replication link then. */
static bool partitioned(const struct core *core)
{
    for (int i = 0; i < core->qm_count; i++)
        if (core->qms[i].status == STATUS_PARTITIONED)
            return true;
    return false;
}

static void postpone(struct schedule *schedule, const struct core *core, int ms)
{
    schedule->due_at = core->now + ms + (core->group.self.id == 1 ? 0 : ROUND_YIELD_MS);
}

enum round_order schedule_step(struct schedule *schedule, const struct core *core, uint64_t files)
{
    uint64_t state = state_of(core, files);
    if (state != schedule->state) {
        *schedule = (struct schedule){
            .state = state, .changed_at = core->now, .trusted_until = schedule->trusted_until};
        postpone(schedule, core, ROUND_SETTLE_MS);
        return ROUND_CHANGED;
    }
    if (core->now < schedule->due_at ||
        (taking_over(core) && core->now - schedule->changed_at < ROUND_TAKEOVER_MS))
        return ROUND_WAIT;
    postpone(schedule, core, ROUND_AGAIN_MS + ROUND_SETTLE_MS);
    if (schedule->trusted_until > core->now + ROUND_AGAIN_MS)
        schedule->trusted_until = core->now + ROUND_AGAIN_MS;
    return ROUND_BEGIN;
}

void schedule_note(struct schedule *schedule, const struct core *core, bool faulty, int64_t age_ms)
{
    schedule->trusted_until = core->now + ROUND_LIFE_MS - (age_ms > 0 ? age_ms : 0);
    if (core->now - schedule->changed_at < ROUND_SETTLE_MS - ROUND_YIELD_MS)
        return;
    int at_rest_ms = partitioned(core) ? ROUND_AGAIN_MS : ROUND_EVERY_MS;
    postpone(schedule, core, !faulty ? at_rest_ms : schedule->faulty ? ROUND_AGAIN_MS : ROUND_SETTLE_MS);
    schedule->faulty = faulty;
}

bool schedule_overdue(const struct schedule *schedule, const struct core *core)
{
    return core->now >= schedule->trusted_until;
}
