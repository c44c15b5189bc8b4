#include "core/facts.h"

const struct cib_qm *cib_find_qm(const struct cib_facts *cib, const char *id)
{
    for (int i = 0; cib->known && i < cib->qm_count; i++)
        if (text_is(cib->qms[i].def.id, id))
            return &cib->qms[i];
    return NULL;
}

bool cib_node_suspended(const struct cib_node *node)
{
    return node->standby || node->suspending;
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
