#include "core/ahead.h"

#include "core/jobs.h"
#include "core/score.h"

/* A peer's role that is older than this was not ended by what has just happened. */
#define SUCCESSION_MS 10000
#define TURNS_PER_PROCESSOR 6
#define TURN_MS 3000
#define SLOW_START_MS 1000
#define REFUSALS_MAX 2
#define UNDO_AGAIN_MS 2000

static void order(struct core *core, enum effect_kind kind, const struct core_qm *qm, int64_t value)
{
    core->emit(core->context, &(struct effect){.kind = kind, .qm = &qm->def, .value = value});
}

static void keep_mark(struct core *core, struct core_qm *qm, enum effect_kind kind, bool *mark, bool value)
{
    if (*mark != value) {
        *mark = value;
        order(core, kind, qm, value);
    }
}

bool ahead_unconfirmed(const struct marks *marks)
{
    return marks->replica_ahead || marks->broker_ahead || marks->handed_over;
}

static bool turned_down(const struct qm_facts *facts, enum side side)
{
    const struct cib_node *node = &facts->nodes[side];
    return placement_barred(&facts->cib->on[side]) || cib_node_suspended(node) || node->shutting_down ||
           cib_group_halting(facts->nodes);
}

/* Pacemaker would promote that node if the other one were out of the way. With a fence device, the one that
 * went ahead might be the one that is shot. */
static bool permitted(const struct core *core, const struct qm_facts *facts, enum side side)
{
    if (facts->cib == NULL || !cib_qm_controlled(facts->cib) || facts->cib->steered || core->cib.stonith)
        return false;
    const struct placement *on = &facts->cib->on[side];
    return (on->replica_active || on->replica_unprobed) && !on->promoted && on->score > 0 &&
           on->replica_failures == 0 && !turned_down(facts, side);
}

/* Both nodes work this out from the CIB, so a planned move needs no message. */
static bool moving_to(const struct core *core, const struct qm_facts *facts, enum side to)
{
    enum side from = to == SELF ? PEER : SELF;
    if (!permitted(core, facts, to) || !facts_in_sync(facts) || core->membership.peer != PRESENCE_UP)
        return false;
    const struct cib_qm *cib = facts->cib;
    return turned_down(facts, from) ||
           (cib->moving ? cib->on[to].called : cib->on[to].score > cib->on[from].score);
}

/* Without a witness, a quicker verdict than Corosync's would make partitions likelier. */
static bool peer_gone(const struct core *core)
{
    return core->membership.peer == PRESENCE_DOWN ||
           (timing_of(core->group.timing).eager && core->heartbeats_lost &&
            core->witness.presence == PRESENCE_UP);
}

/* There is one try for each time that the peer has served. If it fails, Pacemaker leads. */
static bool takeover_due(const struct core *core, const struct core_qm *qm)
{
    if (core->now >= qm->succeeds_until || qm->replica.peer_role == ROLE_PRIMARY)
        return false;
    struct qm_facts facts = core_facts(core, qm);
    return qm->replica.disk == DISK_UP_TO_DATE && !qm->marks.disk_stalled && permitted(core, &facts, SELF) &&
           score_derive(&facts) > 0 &&
           (replica_replicating(&qm->replica) ? moving_to(core, &facts, SELF) : peer_gone(core));
}

/* More at once than the processors can run would all end last, and starve the brokers that serve. One that is
 * slow gives up its turn. */
void ahead_take_over_due(struct core *core)
{
    int turns = TURNS_PER_PROCESSOR * core->processors;
    for (struct core_qm *qm = core->qms; qm < core->qms + core->qm_count; qm++)
        turns -= core->now < qm->turn_ends;
    for (struct core_qm *qm = core->qms; qm < core->qms + core->qm_count; qm++) {
        if (!takeover_due(core, qm))
            continue;
        qm->succeeds_until = turns > 0 ? 0 : core->now + SUCCESSION_MS;
        if (turns-- <= 0)
            continue;
        qm->went_ahead_at = core->now;
        qm->turn_ends = core->now + TURN_MS;
        order(core, EFFECT_GO_AHEAD, qm, 0);
    }
}

static void follow_roles(const struct core *core, struct core_qm *qm)
{
    if (qm->replica.role != ROLE_SECONDARY)
        qm->succeeds_until = 0;
    else if (qm->replica.peer_role == ROLE_PRIMARY)
        qm->succeeds_until = core->now + SUCCESSION_MS;
    if (qm->replica.role == ROLE_PRIMARY && !qm->marks.starting)
        qm->turn_ends = 0;
}

static void count_refusals(struct core_qm *qm, const struct qm_facts *facts)
{
    const struct placement *there = facts->cib != NULL ? &facts->cib->on[PEER] : &(struct placement){0};
    bool fresh = there->replica_failures > 0 && there->last_failure != qm->peer_failed_at;
    qm->refusals = qm->dispensable.holds ? qm->refusals + fresh : 0;
    qm->peer_failed_at = there->last_failure;
}

/* An operator's word ends it at once, and so does a lost partition. If Pacemaker only fails to confirm it,
 * this node may hold the one current copy, and serves until the peer could. A Pacemaker that keeps trying the
 * peer is never idle. */
static void undo(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct marks *marks = facts->marks;
    bool managed = facts->cib != NULL && !facts->cib->unmanaged;
    core_track(core, &qm->unconfirmed, ahead_unconfirmed(marks));
    core_track(core, &qm->dispensable,
               managed && qm->unconfirmed.holds &&
                   (facts->replica->role != ROLE_PRIMARY || facts_in_sync(facts)));
    bool overruled = managed && (marks->replica_ahead || marks->broker_ahead) &&
                     (facts->cib->ended || turned_down(facts, SELF) ||
                      (facts->replica->role == ROLE_PRIMARY && score_derive(facts) == SCORE_NEVER));
    count_refusals(qm, facts);
    bool due = overruled || qm->refusals >= REFUSALS_MAX;
    jobs_order(core, qm, JOB_UNDO, due, UNDO_AGAIN_MS);
    jobs_order(core, qm, JOB_UNDO_IF_IDLE, !due && core_lasted(core, &qm->dispensable, ALARM_AFTER_MS),
               UNDO_AGAIN_MS);
}

/* Pacemaker decides nothing while a start is under way, so a slow one reports success early. First the CIB
 * must show that the broker still loads. What an operator has ordered after the broker must not start early.
 */
static void give_way(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    bool starting = facts->marks->starting;
    bool shown = cib != NULL && cib->on[SELF].loading;
    core_track(core, &qm->start_awaited,
               starting && cib != NULL && !cib->steered &&
                   (cib->on[SELF].start_pending || cib->on[SELF].broker_running));
    bool loading = starting && (shown || core_lasted(core, &qm->start_awaited, SLOW_START_MS));
    if (loading == shown) {
        qm->loading_after = 0;
    } else if (core->now >= qm->loading_after) {
        qm->loading_after = core->now + REPEAT_EFFECT_MS;
        order(core, EFFECT_LOADING, qm, loading);
    }
    keep_mark(core, qm, EFFECT_MARK_MAY_GIVE_WAY, &qm->marks.may_give_way, starting && shown);
}

void ahead_steer(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    bool primary = facts->replica->role == ROLE_PRIMARY;
    follow_roles(core, qm);
    keep_mark(core, qm, EFFECT_MARK_MAY_HAND_OVER, &qm->marks.may_hand_over,
              primary && moving_to(core, facts, PEER));
    undo(core, qm, facts);
    give_way(core, qm, facts);
    /* The CIB is read a while after the agents have confirmed. */
    qm->ahead = primary && (facts->marks->broker_ahead ||
                            (qm->ahead && facts->cib != NULL && cib_qm_controlled(facts->cib) &&
                             !facts->cib->on[SELF].broker_running));
}

struct placement ahead_placement(const struct core_qm *qm, const struct qm_facts *facts)
{
    struct placement here = facts->cib->on[SELF];
    here.promoted = (here.promoted || qm->ahead) && !facts->marks->handed_over;
    here.broker_running = (here.broker_running || (qm->ahead && qm->stall.own.broker != BROKER_ABSENT)) &&
                          !facts->marks->starting && !facts->marks->handed_over;
    return here;
}
