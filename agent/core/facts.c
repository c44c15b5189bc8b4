#include "core/facts.h"

const struct cib_qm *cib_find_qm(const struct cib_facts *cib, const char *id)
{
    for (int i = 0; cib->known && i < cib->qm_count; i++)
        if (text_is(cib->qms[i].def.id, id))
            return &cib->qms[i];
    return NULL;
}

const struct cib_qm *cib_find_named(const struct cib_facts *cib, const char *name)
{
    for (int i = 0; cib->known && i < cib->qm_count; i++)
        if (text_is(cib->qms[i].def.name, name))
            return &cib->qms[i];
    return NULL;
}

bool cib_node_suspended(const struct cib_node *node)
{
    return node->standby || node->suspending;
}

bool cib_group_halting(const struct cib_node nodes[2])
{
    return nodes[SELF].halting || nodes[PEER].halting;
}

bool cib_qm_controlled(const struct cib_qm *qm)
{
    return qm->has_resources && !qm->ended && !qm->unmanaged;
}

bool placement_barred(const struct placement *placement)
{
    return placement->barred_by_failures || placement->barred_by_constraint;
}

bool facts_partitioned(const struct qm_facts *facts)
{
    return facts->marks->partition.exists && !replica_replicating(facts->replica);
}

bool facts_in_sync(const struct qm_facts *facts)
{
    return replica_in_sync(facts->replica) && !facts->marks->behind &&
           (facts->record == NULL || facts->record->owner == 0);
}

bool facts_refusal_clearable(const struct qm_facts *facts)
{
    const struct placement *here = &facts->cib->on[SELF];
    if (!facts->marks->refused || facts->cib->unmanaged)
        return false;
    if (facts->replica->role == ROLE_PRIMARY)
        return !here->barred_by_failures;
    return here->score == SCORE_NEVER ||
           (replica_in_sync(facts->replica) && facts->membership->peer == PRESENCE_UP);
}

const char *facts_takeover_bar(const struct qm_facts *facts)
{
    const struct replica *replica = facts->replica;
    if (replica->role != ROLE_SECONDARY)
        return NULL;
    bool peer_owns = facts->record != NULL && facts->record->owner == facts->group->peer.id;
    static const char owned[] = "the witness has recorded the other appliance as sole owner";
    if (facts->marks->behind)
        return peer_owns ? owned : "the other appliance may have newer data";
    if (!facts->witness->configured)
        return facts->cut_off && !replica_replicating(replica) && !replica_ahead(replica)
                   ? "no machine on the clients' network answers, so the other appliance may be serving"
                   : NULL;
    bool needs_record = replica_replicating(replica) ? witness_guards_promotion(replica)
                                                     : facts->membership->peer == PRESENCE_DOWN;
    if (!needs_record)
        return NULL;
    if (facts->record == NULL)
        return "the witness is unavailable";
    if (facts->record->epoch == 0)
        return "the witness has no record of it";
    return peer_owns ? owned : NULL;
}
