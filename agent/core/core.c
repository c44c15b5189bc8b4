#include "core/core.h"

#include <string.h>

#include "core/ahead.h"
#include "core/jobs.h"
#include "core/notices.h"
#include "core/score.h"
#include "core/served.h"
#include "core/stall.h"
#include "core/status.h"

/* For each further queue manager, a score may take this much longer to reach the CIB. */
#define SCORE_LAG_MS 2000

void core_init(struct core *core, const struct group *group, effect_fn *emit, void *context)
{
    memset(core, 0, sizeof *core);
    core->group = *group;
    core->processors = 1;
    core->emit = emit;
    core->context = context;
}

bool core_lasted(const struct core *core, const struct condition *condition, int ms)
{
    return condition->holds && core->now - condition->since >= ms;
}

/* When both nodes start afresh, neither has served, and the preferred one gets it. */
static bool fail_back_waits(const struct core *core, const struct core_qm *qm, const struct cib_qm *cib)
{
    int wait_s = cib != NULL ? cib->def.fail_back_s : 0;
    return wait_s != 0 && (qm->peer_served || qm->replica.peer_role == ROLE_PRIMARY) &&
           (wait_s == FAIL_BACK_NEVER || !core_lasted(core, &qm->well, wait_s * 1000));
}

struct qm_facts core_facts(const struct core *core, const struct core_qm *qm)
{
    const struct cib_qm *cib = cib_find_qm(&core->cib, qm->def.id);
    /* An idle replica also passes through Diskless and Failed on its way up and down. */
    bool in_use = qm->replica.role == ROLE_PRIMARY || replica_replicating(&qm->replica);
    return (struct qm_facts){
        .now = core->now,
        .group = &core->group,
        .membership = &core->membership,
        .nodes = core->cib.known ? core->cib.nodes : NULL,
        .cib = cib != NULL && text_is(cib->def.uid, qm->def.uid) ? cib : NULL,
        .replica = &qm->replica,
        .marks = &qm->marks,
        .witness = &core->witness,
        .record = core->witness.presence == PRESENCE_UP && qm->record_known ? &qm->record : NULL,
        .claims_back = qm->score_sent == SCORE_PREFERRED,
        .disk_slow = qm->stall.own.disk_ms >= timing_of(core->group.timing).slow_ms,
        .fail_back_waits = fail_back_waits(core, qm, cib),
        .peer_resigned = qm->stall.peer.resigned,
        .peer_leaving = core->peer_leaving,
        .cut_off = core->cut_off && core->membership.peer == PRESENCE_DOWN && !core->witness.configured &&
                   !core->cib.stonith,
        .clients_cut_off = qm->clients_cut_off,
        .disk_failed = core_lasted(core, &qm->diskless, in_use ? 0 : ALARM_AFTER_MS) || qm->marks.resigned ||
                       (qm->marks.disk_stalled && qm->marks.must_outdate),
        .peer_still_primary =
            core_lasted(core, &qm->peer_primary_alone, timing_of(core->group.timing).peer_still_primary_ms),
    };
}

bool core_halted(const struct core *core)
{
    return last_notice_last(&core->last_notices, catalogue_entry(NOTICE_HALTED)->subject) == NOTICE_HALTED;
}

static struct core_qm *find(struct core *core, const char *id)
{
    for (int i = 0; i < core->qm_count; i++)
        if (text_is(core->qms[i].def.id, id))
            return &core->qms[i];
    return NULL;
}

static void define_qm(struct core *core, const struct event *event)
{
    struct core_qm *qm = find(core, event->qm->id);
    if (qm == NULL && core->qm_count < QM_MAX) {
        qm = &core->qms[core->qm_count++];
        *qm = (struct core_qm){
            .usage_percent = -1, .cleared_at = core->now - REPEAT_EFFECT_MS, .unserved.since = core->now};
    }
    if (qm != NULL) {
        qm->def = *event->qm;
        if (qm->marks.refused != event->marks->refused)
            core_track(core, &qm->refusal_spent, false);
        qm->marks = *event->marks;
        qm->has_dns_name = event->dns_problem != NULL;
        qm->dns_problem = text_of("%s", qm->has_dns_name ? event->dns_problem : "");
        qm->older_broker = text_of("%s", event->older_broker != NULL ? event->older_broker : "");
        core_track(core, &qm->dns_failing, qm->dns_problem.s[0] != '\0');
    }
}

static void order(struct core *core, enum effect_kind kind, const struct core_qm *qm, int64_t value)
{
    core->emit(core->context, &(struct effect){.kind = kind, .qm = &qm->def, .value = value});
}

static void learn_record(struct core *core, struct core_qm *qm, const struct witness_record *record)
{
    qm->record = witness_believe(*record, qm->marks.epoch);
    qm->record_known = true;
    qm->record_since = core->now;
    if (witness_worth_keeping(record, qm->marks.epoch, core->group.self.id)) {
        qm->marks.epoch = record->epoch;
        order(core, EFFECT_MARK_EPOCH, qm, record->epoch);
    }
}

static int64_t seconds_left(const struct core *core, const struct core_qm *qm, int64_t left_kb)
{
    int64_t done_kb = qm->left_known ? qm->progress.out_of_sync_kb - left_kb : 0;
    return done_kb > 0 ? (left_kb * (core->now - qm->progress_at) / done_kb + 999) / 1000 : -1;
}

static void learn_about_qm(struct core *core, struct core_qm *qm, const struct event *event)
{
    switch (event->kind) {
    case EVENT_QM_GONE:
        notices_of_removal(core, qm);
        core->qm_count--;
        memmove(qm, qm + 1, (size_t)(&core->qms[core->qm_count] - qm) * sizeof *qm);
        break;
    case EVENT_REPLICA:
        qm->drbd = *event->replica;
        break;
    case EVENT_VITALS:
        qm->stall.own = *event->vitals;
        break;
    case EVENT_PEER_VITALS:
        qm->stall.peer = *event->peer_vitals;
        break;
    case EVENT_USAGE:
        qm->usage_percent = event->percent;
        break;
    case EVENT_PROGRESS:
        if (resync_advanced(&qm->progress, event->replica) &&
            (qm->left_known || event->replica->out_of_sync_kb < qm->progress.out_of_sync_kb)) {
            core_track(core, &qm->no_progress, false);
            qm->stalled = false;
        }
        qm->seconds_left = seconds_left(core, qm, event->replica->out_of_sync_kb);
        qm->progress_at = core->now;
        qm->progress = *event->replica;
        qm->left_known = true;
        break;
    case EVENT_CARRIER:
        core_track(core, &qm->no_carrier, event->interface[0] != '\0');
        if (qm->no_carrier.holds)
            TEXT_COPY(qm->dead_interface, event->interface);
        break;
    case EVENT_RECORD:
        learn_record(core, qm, event->record);
        break;
    case EVENT_CHECKUP:
        notices_of_checkup(core, qm, event->fault, event->fault_key);
        break;
    default:
        break;
    }
}

static void view_replica(struct core_qm *qm)
{
    qm->replica = qm->drbd;
    if (qm->marks.resigned && qm->drbd.role == ROLE_PRIMARY) {
        qm->replica.role = ROLE_SECONDARY;
        qm->replica.disk = DISK_FAILED;
        qm->replica.frozen = false;
    }
}

static void learn(struct core *core, const struct event *event)
{
    struct core_qm *qm = find(core, event->id);
    switch (event->kind) {
    case EVENT_QM:
        define_qm(core, event);
        break;
    case EVENT_DRBD_KNOWN:
        core->drbd_known = true;
        break;
    case EVENT_DRBD_LOST:
        core->drbd_known = false;
        for (int i = 0; i < core->qm_count; i++) {
            core->qms[i].drbd = core->qms[i].replica = (struct replica){0};
            core->qms[i].was_in_sync = false;
        }
        break;
    case EVENT_MEMBERSHIP:
        core->membership = *event->membership;
        break;
    case EVENT_CIB:
        core->cib = *event->cib;
        if (core->cib.known && core->cib.nodes[PEER].online)
            core->peer_leaving = core->cib.nodes[PEER].shutting_down;
        break;
    case EVENT_WITNESS:
        core->witness = *event->witness;
        core->witness_known = true;
        break;
    case EVENT_NEIGHBOURS:
        core->cut_off = event->cut_off;
        break;
    case EVENT_NOTICE:
        notices_say(core, event->notice);
        break;
    default:
        if (qm != NULL)
            learn_about_qm(core, qm, event);
        break;
    }
    if (qm != NULL && event->kind != EVENT_QM_GONE)
        view_replica(qm);
}

void core_track(const struct core *core, struct condition *condition, bool holds)
{
    if (holds != condition->holds)
        *condition = (struct condition){holds, core->now};
}

/* The count of a failure reaches the CIB a moment after its cause. */
static void excuse_failures(const struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    bool was_held_up =
        qm->held_up.holds || (qm->held_up.since != 0 && core->now - qm->held_up.since < ALARM_AFTER_MS);
    core_track(core, &qm->held_up,
               qm->marks.disk_stalled || (qm->marks.volume_stalled && stall_cause(core, qm) != OUTAGE_NONE));
    if (facts->cib == NULL)
        return;
    const struct placement *here = &facts->cib->on[SELF];
    int failures = here->broker_failures + here->replica_failures;
    if (failures != qm->failures || here->last_failure != qm->last_failure)
        qm->failed_at = core->now;
    qm->last_failure = here->last_failure;
    if (failures > qm->failures)
        qm->failed_for_memory = qm->marks.out_of_memory;
    if (failures != qm->failures)
        qm->failures_excused = failures > qm->failures ? was_held_up : qm->failures_excused && failures > 0;
    qm->failures = failures;
}

static void derive(struct core *core, struct core_qm *qm)
{
    const struct replica *replica = &qm->replica;
    core_track(core, &qm->diskless, disk_lost(replica->disk));
    core_track(core, &qm->frozen, qm->drbd.frozen);
    core_track(core, &qm->peer_primary_alone,
               core->membership.peer == PRESENCE_DOWN && replica->peer_role == ROLE_PRIMARY);
    if (core->now - qm->no_carrier.since >= (qm->no_carrier.holds ? CARRIER_LOST_MS : CARRIER_BACK_MS))
        qm->clients_cut_off = qm->no_carrier.holds;
    /* A stall outlasts the new connections that are meant to end it. */
    bool resyncing = replica_synchronizing(replica) || replica->replication == REPLICATION_BEFORE_TARGET;
    core_track(core, &qm->no_progress, resyncing);
    qm->left_known = qm->left_known && resyncing;
    qm->stalled = (qm->stalled || core_lasted(core, &qm->no_progress, RESYNC_STALL_MS)) &&
                  !replica_in_sync(replica) && replica->role != ROLE_NONE;
    if (replica->role != ROLE_PRIMARY)
        qm->usage_percent = -1;

    struct qm_facts facts = core_facts(core, qm);
    core_track(core, &qm->waiting, status_waiting(&facts, qm->def.name).s[0] != '\0');
    core_track(core, &qm->well,
               facts.cib != NULL && replica_in_sync(replica) && core->membership.peer == PRESENCE_UP &&
                   !qm->clients_cut_off && !facts.disk_slow && !facts.cib->on[SELF].barred_by_failures &&
                   !cib_node_suspended(&facts.nodes[SELF]));
    enum notice_kind status = status_derive(&facts);
    if (status != NOTICE_NONE)
        qm->status = status;
    stall_judge(core, qm, &facts);
    core_track(core, &qm->unserved,
               qm->def.phase == PHASE_READY && outage_unplanned(served_judge(core, qm, &facts).outage));
    excuse_failures(core, qm, &facts);
}

static void remember_sync(struct core *core, struct core_qm *qm)
{
    /* DRBD shows a failed disk before it calls the hook, which must find how things stood until then. */
    bool failing = qm->was_in_sync && qm->drbd.disk == DISK_FAILED && replica_replicating(&qm->drbd);
    bool in_sync = replica_in_sync(&qm->replica) || failing;
    int64_t last = in_sync ? 0 : qm->was_in_sync ? core->wall : qm->marks.last_in_sync;
    qm->was_in_sync = in_sync;
    if (last != qm->marks.last_in_sync) {
        qm->marks.last_in_sync = last;
        order(core, EFFECT_MARK_IN_SYNC, qm, last);
    }
}

/* A higher score would abort the transition that is still taking over the other queue managers. It matters
 * only once the peer is back. */
static bool others_await_takeover(const struct core *core, const struct core_qm *qm)
{
    if (!qm->peer_lost.holds || core_lasted(core, &qm->peer_lost, TAKEOVER_OF_ALL_MS))
        return false;
    for (int i = 0; i < core->cib.qm_count; i++) {
        const struct cib_qm *other = &core->cib.qms[i];
        const struct placement *here = &other->on[SELF];
        if (cib_qm_controlled(other) && here->score > 0 && !placement_barred(here) && !here->broker_running)
            return true;
    }
    return false;
}

/* A node that returns has no score, which keeps it from promotion unless a constraint adds to that. */
static bool needs_no_score(const struct core_qm *qm, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    return qm->score_sent == SCORE_UNSET && cib->on[SELF].score == SCORE_UNSET &&
           cib->on[PEER].broker_running && !cib->steered && !cib->moving && !qm->marks.refused;
}

/* When a node's controller ends, the CIB loses its scores and the attribute manager keeps them, so sending
 * the same one again writes nothing. A primary that is probed without a score is demoted. */
static bool score_erased(const struct core_qm *qm, const struct qm_facts *facts)
{
    return facts->cib->on[SELF].score == SCORE_UNSET &&
           (qm->score_shown || (qm->score_sent == SCORE_UNSET && qm->replica.role == ROLE_PRIMARY));
}

/* Scores vanish when a node leaves the cluster, so they are compared with the CIB and not with a cache. */
static void update_score(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    if (facts->cib->def.preferred != qm->def.preferred) {
        qm->def.preferred = facts->cib->def.preferred;
        order(core, EFFECT_STORE_PREFERRED, qm, qm->def.preferred);
    }
    int64_t settled = score_settled(facts);
    if (settled != qm->marks.settled) {
        qm->marks.settled = settled;
        order(core, EFFECT_MARK_SETTLED, qm, settled);
    }

    int score = score_derive(facts);
    if (score == SCORE_SERVING && facts->cib->on[SELF].score == SCORE_READY &&
        qm->score_sent != SCORE_SERVING && others_await_takeover(core, qm))
        score = SCORE_READY;
    if (score == SCORE_NEVER && needs_no_score(qm, facts))
        return;
    bool erased = score_erased(qm, facts);
    bool superseded = qm->score_sent != SCORE_UNSET && qm->score_sent != score;
    /* Pacemaker may be far behind with many queue managers, and each repetition would add to that. */
    qm->score_shown = !superseded && (qm->score_shown || facts->cib->on[SELF].score == score);
    int patience_ms = REPEAT_EFFECT_MS + (qm->score_shown ? 0 : (core->qm_count - 1) * SCORE_LAG_MS);
    bool missing = facts->cib->on[SELF].score != score &&
                   (qm->score_sent == SCORE_UNSET || core->now - qm->score_sent_at >= patience_ms);
    if (erased || (missing && qm->score_sent == score))
        order(core, EFFECT_REWRITE_ATTRIBUTES, qm, 0);
    if (erased || superseded || missing) {
        qm->score_sent = score;
        qm->score_shown = false;
        qm->score_sent_at = core->now;
        order(core, EFFECT_SCORE, qm, score);
    }
}

/* A refusal is a safety rule at work, a stall is no fault of an agent, and a broker that has run well for a
 * while starts a new count. Failures that block a node for any other reason stay until JOB_RETRY_START or an
 * operator clears them. */
static void clear_failures(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct placement *here = &facts->cib->on[SELF];
    bool failed = here->broker_failures > 0 || here->replica_failures > 0;
    bool due = qm->marks.refused ? facts_refusal_clearable(facts)
                                 : here->broker_running && !here->barred_by_failures &&
                                       core->now - qm->failed_at >= (int64_t)BROKER_FAILURES_EXPIRE_MS;
    due = due || (qm->failures_excused && !qm->held_up.holds);
    if (failed && due && !facts->cib->unmanaged && core->now - qm->cleared_at >= REPEAT_EFFECT_MS) {
        qm->cleared_at = core->now;
        order(core, EFFECT_CLEAR_FAILURES, qm, 0);
    }

    bool healthy = replica_in_sync(&qm->replica) && core->membership.peer == PRESENCE_UP;
    bool caught_up = qm->replica.role == ROLE_PRIMARY ? here->broker_running
                                                      : healthy && !here->promoted && !here->broker_running;
    /* The count of a failure reaches the CIB a moment after its result. */
    core_track(core, &qm->refusal_spent, qm->marks.refused && !failed && caught_up);
    if (core_lasted(core, &qm->refusal_spent, ALARM_AFTER_MS)) {
        qm->marks.refused = 0;
        order(core, EFFECT_FORGET_REFUSAL, qm, 0);
    }
}

/* Only where Pacemaker would also restart it: not in maintenance mode, nor at the limit of failures. */
static void permit_restart(struct core *core, struct core_qm *qm, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    bool permitted = cib != NULL && cib_qm_controlled(cib) && cib->on[SELF].broker_running &&
                     cib->on[SELF].broker_failures + 1 < BROKER_FAILURE_LIMIT &&
                     qm->replica.role == ROLE_PRIMARY && !qm->replica.frozen;
    if (permitted != qm->marks.may_restart) {
        qm->marks.may_restart = permitted;
        order(core, EFFECT_MARK_MAY_RESTART, qm, permitted);
    }
}

/* A join replaces the CIB with a copy, which may undo what the attribute manager wrote meanwhile: a failure
 * that it had cleared would then stand for ever. */
static void rewrite_after_join(struct core *core)
{
    if (!core->cib.known)
        return;
    if (!core->cib.nodes[PEER].online) {
        core->rewrite_at = core->now + REPEAT_EFFECT_MS;
    } else if (core->rewrite_at != 0 && core->now >= core->rewrite_at) {
        core->rewrite_at = 0;
        core->emit(core->context, &(struct effect){.kind = EFFECT_REWRITE_ATTRIBUTES});
    }
}

void core_step(struct core *core, const struct event *event)
{
    core->now = event->now;
    core->wall = event->wall;
    learn(core, event);
    core_track(core, &core->witness_down, core->witness.presence == PRESENCE_DOWN);
    notices_of_group(core);
    jobs_of_group(core);
    rewrite_after_join(core);
    for (int i = 0; core->drbd_known && i < core->qm_count; i++) {
        struct core_qm *qm = &core->qms[i];
        if (event->id != NULL && !text_is(event->id, qm->def.id))
            continue;
        derive(core, qm);
        struct qm_facts facts = core_facts(core, qm);
        ahead_steer(core, qm, &facts);
        notices_of_qm(core, qm, &facts);
        remember_sync(core, qm);
        jobs_of_qm(core, qm, &facts);
        permit_restart(core, qm, &facts);
        if (facts.cib != NULL) {
            update_score(core, qm, &facts);
            clear_failures(core, qm, &facts);
        }
    }
    if (core->drbd_known)
        ahead_take_over_due(core);
    enum reset reset = core->drbd_known ? stall_reset_due(core) : RESET_NONE;
    if (reset != RESET_NONE)
        core->emit(core->context, &(struct effect){.kind = EFFECT_RESET, .value = reset});
}
