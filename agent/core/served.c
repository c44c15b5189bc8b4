#include "core/served.h"

#include "core/stall.h"
#include "core/status.h"

/* OUTAGE_UNKNOWN unless this node is primary, or has resigned. */
static enum outage outage_here(const struct core *core, const struct core_qm *qm,
                               const struct qm_facts *facts)
{
    if (qm->marks.resigned)
        return qm->stall.resigned_for != OUTAGE_UNKNOWN ? qm->stall.resigned_for : OUTAGE_DISK;
    if (!core->drbd_known || qm->replica.role != ROLE_PRIMARY)
        return OUTAGE_UNKNOWN;
    /* While it is connected, a primary without its disk works from the peer's. */
    if (disk_lost(qm->replica.disk) && !replica_replicating(&qm->replica))
        return OUTAGE_DISK_FAILED;
    if (stall_cause(core, qm) != OUTAGE_NONE)
        return stall_cause(core, qm);
    if (facts->clients_cut_off)
        return OUTAGE_CLIENT_LINK;
    const struct cib_qm *cib = facts->cib;
    if (qm->stall.own.broker != BROKER_ABSENT || (cib != NULL && cib->on[SELF].broker_running))
        return OUTAGE_NONE;
    if (cib == NULL)
        return qm->stall.own.known ? OUTAGE_STARTING : OUTAGE_UNKNOWN;
    return cib->on[SELF].barred_by_failures ? OUTAGE_FAILURES
           : cib->unmanaged                 ? OUTAGE_NO_NODE
                                            : OUTAGE_STARTING;
}

static struct served on(enum side primary, enum outage outage)
{
    bool other = outage == OUTAGE_PEER_DISK || outage == OUTAGE_LINK;
    return (struct served){outage, !other ? primary : primary == SELF ? PEER : SELF};
}

static bool could_start(const struct qm_facts *facts, enum side side)
{
    const struct placement *placement = &facts->cib->on[side];
    return facts->nodes[side].online && (side == SELF || facts->membership->peer != PRESENCE_DOWN) &&
           !cib_node_suspended(&facts->nodes[side]) && !placement_barred(placement);
}

/* Neither node is known to be primary. */
static struct served without_primary(const struct core_qm *qm, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    bool peer_owns = facts->record != NULL && facts->record->owner == facts->group->peer.id;
    if (cib == NULL || (facts->membership->peer == PRESENCE_DOWN && peer_owns && facts->witness->hears_peer))
        return (struct served){OUTAGE_UNKNOWN, PEER};
    if (qm->waiting.holds)
        return (struct served){OUTAGE_NO_COPY, PEER};
    /* A node that is free to start it does not help while only the other one has a score. */
    bool starts = false;
    for (enum side side = SELF; side <= PEER; side++)
        starts = starts || (could_start(facts, side) && cib->on[side].score != SCORE_NEVER);
    for (enum side side = SELF; !starts && side <= PEER; side++)
        if (cib->on[side].barred_by_failures && facts->nodes[side].online)
            return (struct served){OUTAGE_FAILURES, side};
    bool held_back = cib->unmanaged || (!could_start(facts, SELF) && !could_start(facts, PEER));
    return (struct served){held_back ? OUTAGE_NO_NODE : OUTAGE_STARTING, SELF};
}

struct served served_judge(const struct core *core, const struct core_qm *qm, const struct qm_facts *facts)
{
    const struct cib_qm *cib = facts->cib;
    enum outage here = outage_here(core, qm, facts);
    /* The peer's own word is a moment old, so the CIB counts where it has one on the peer and DRBD agrees. */
    bool in_cib = cib != NULL && facts->nodes[PEER].online && core->membership.peer != PRESENCE_DOWN;
    bool runs_there = in_cib && cib->on[PEER].broker_running;
    enum outage there = qm->stall.peer.outage;
    if (there == OUTAGE_UNKNOWN && runs_there)
        there = OUTAGE_NONE;
    else if (there == OUTAGE_NONE && in_cib && !cib->on[PEER].promoted && !cib->unmanaged &&
             qm->replica.peer_role == ROLE_SECONDARY)
        there = OUTAGE_UNKNOWN;
    if (here == OUTAGE_NONE || there == OUTAGE_NONE)
        return on(here == OUTAGE_NONE ? SELF : PEER, OUTAGE_NONE);
    if (core_halted(core))
        return on(SELF, OUTAGE_SHUT_DOWN);
    if (cib != NULL && cib->ended)
        return on(SELF, OUTAGE_ENDED);
    if (here != OUTAGE_UNKNOWN && !(qm->marks.resigned && there != OUTAGE_UNKNOWN))
        return on(SELF, here);
    return there != OUTAGE_UNKNOWN ? on(PEER, there) : without_primary(qm, facts);
}

struct served_words served_words(const struct core_qm *qm, const struct qm_facts *facts, struct served served)
{
    const char *name = qm->def.name;
    const char *node = served.side == SELF ? facts->group->self.name : facts->group->peer.name;
    return (struct served_words){outage_reason(served.outage, name, node),
                                 served.outage == OUTAGE_NO_COPY ? status_waiting(facts, name)
                                                                 : outage_fix(served.outage, name, node)};
}

struct text served_why_dropped(const struct core_qm *qm, const struct qm_facts *facts)
{
    if (qm->stall.dropped_for == OUTAGE_UNKNOWN)
        return text_of("it held up writes; check its disk and the replication link");
    struct served_words words = served_words(qm, facts, (struct served){qm->stall.dropped_for, PEER});
    return text_of("%s; %s", words.reason.s, words.fix.s);
}

struct peer_vitals served_vitals(const struct core *core, const struct core_qm *qm)
{
    struct qm_facts facts = core_facts(core, qm);
    return (struct peer_vitals){.known = qm->stall.own.known,
                                .disk_ms = qm->stall.own.disk_ms,
                                .disk_stalled = qm->marks.disk_stalled,
                                .resigned = qm->marks.resigned,
                                .parked = qm->marks.parked,
                                .outage = outage_here(core, qm, &facts)};
}
