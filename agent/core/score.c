#include "core/score.h"

static bool pair_healthy(const struct qm_facts *facts)
{
    return replica_in_sync(facts->replica) && facts->membership->peer != PRESENCE_DOWN;
}

int64_t score_settled(const struct qm_facts *facts)
{
    const struct placement *here = &facts->cib->on[SELF];
    if (facts->cib->def.preferred != facts->group->self.id || !pair_healthy(facts) ||
        here->score == SCORE_UNSET || facts->clients_cut_off || here->barred_by_failures ||
        cib_node_suspended(&facts->nodes[SELF]) || cib_group_halting(facts->nodes) ||
        (facts->nodes[SELF].held && facts->replica->role != ROLE_PRIMARY))
        return 0;
    if (facts->replica->role == ROLE_PRIMARY && here->broker_running &&
        facts->cib->on[PEER].score <= SCORE_READY)
        return facts->cib->def.preferred_since;
    return facts->marks->settled;
}

enum score score_derive(const struct qm_facts *facts)
{
    const struct replica *replica = facts->replica;
    const struct cib_qm *qm = facts->cib;
    const struct placement *here = &qm->on[SELF];
    int self = facts->group->self.id;

    if (cib_node_suspended(&facts->nodes[SELF]) ||
        promotion_bar(replica, &facts->marks->partition, facts->marks->must_outdate, self) != NULL ||
        facts_takeover_bar(facts) != NULL)
        return SCORE_NEVER;
    /* The secondary gives up first, so that nothing follows the primary when it steps down. */
    if (cib_group_halting(facts->nodes) && (replica->role != ROLE_PRIMARY || qm->on[PEER].score <= 0))
        return SCORE_NEVER;

    bool wanted_back = qm->def.preferred == self && facts->marks->settled != qm->def.preferred_since;
    if (replica->role == ROLE_PRIMARY) {
        if (facts->disk_failed || (facts->clients_cut_off && pair_healthy(facts)))
            return SCORE_AILING;
        /* A primary that is frozen, or thawed to let go, may have a successor, and must not outscore it. */
        if (replica->frozen || (!replica_replicating(replica) && !replica_ahead(replica)))
            return SCORE_READY;
        if (!here->broker_running)
            return facts->claims_back || here->score == SCORE_PREFERRED ? SCORE_PREFERRED : SCORE_READY;
        return wanted_back ? SCORE_PREFERRED : pair_healthy(facts) ? SCORE_READY : SCORE_SERVING;
    }

    /* DRBD 9 passes through Consistent when it loses its peer. A copy that starts so has had no handshake,
     * and if mqhad missed the restart, only a refusal shows that the score is from before it. */
    if (facts->peer_still_primary ||
        (replica->disk == DISK_CONSISTENT && (here->score <= 0 || facts->marks->refused)))
        return SCORE_NEVER;
    if (facts->clients_cut_off)
        return SCORE_LAST_RESORT;
    bool fit = pair_healthy(facts) && facts_in_sync(facts) && !facts->marks->differs &&
               !facts->nodes[SELF].held && !facts->disk_slow && !facts->fail_back_waits;
    return wanted_back && fit && !qm->ended && !placement_barred(here) ? SCORE_PREFERRED : SCORE_READY;
}
