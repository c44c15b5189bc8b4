#include "core/fence_rules.h"

#include <stdlib.h>

struct fence_decision fence_decide(const struct replica *local, enum fence_answer answer, bool peer_is_member,
                                   bool forced)
{
    bool primary = local->role == ROLE_PRIMARY;
    if (replica_replicating(local))
        return (struct fence_decision){VERDICT_NEEDLESS, "replication is back"};

    switch (answer) {
    case ANSWER_OUTDATED:
        return (struct fence_decision){VERDICT_PROCEED, "the peer has outdated its copy"};
    case ANSWER_INCONSISTENT:
        return (struct fence_decision){VERDICT_PROCEED, "the peer has no whole copy"};
    case ANSWER_PRIMARY:
        return (struct fence_decision){primary ? VERDICT_LET_GO : VERDICT_OUTDATE, "the peer is primary"};
    case ANSWER_AHEAD:
        if (forced)
            return (struct fence_decision){VERDICT_PROCEED, "an operator chose this copy over the peer's"};
        return (struct fence_decision){primary ? VERDICT_LET_GO : VERDICT_OUTDATE, "the peer has newer data"};
    case ANSWER_UNCONFIRMED:
    case ANSWER_SILENT:
    case ANSWER_CUT_OFF:
        break;
    }
    if (forced)
        return (struct fence_decision){VERDICT_PROCEED, "an operator forced this node"};
    if (answer == ANSWER_UNCONFIRMED || peer_is_member)
        return (struct fence_decision){VERDICT_RETRY, "the peer is there but does not confirm"};
    if (answer == ANSWER_CUT_OFF)
        return (struct fence_decision){VERDICT_RETRY, "neither the peer nor any third machine answers"};
    if (local->disk != DISK_UP_TO_DATE)
        return (struct fence_decision){VERDICT_REFUSE, "the peer is silent and may have newer data"};
    return (struct fence_decision){VERDICT_PROCEED, "the peer is silent on every link"};
}

struct fence_decision fence_decide_stonith(const struct replica *local, enum fence_answer answer,
                                           bool peer_is_member, bool forced, bool overdue)
{
    struct fence_decision decision = fence_decide(local, answer, peer_is_member, forced);
    /* Pacemaker fences a lost peer by itself before it promotes. */
    if (local->role != ROLE_PRIMARY || forced)
        return decision;
    if ((decision.verdict == VERDICT_PROCEED && answer == ANSWER_SILENT) ||
        (decision.verdict == VERDICT_RETRY && overdue))
        return (struct fence_decision){VERDICT_STONITH, "Pacemaker has fenced the peer"};
    return decision;
}

enum fence_answer fence_respond(const struct replica *local)
{
    if (local->role == ROLE_PRIMARY)
        return ANSWER_PRIMARY;
    if (local->disk == DISK_INCONSISTENT)
        return ANSWER_INCONSISTENT;
    /* DRBD undoes an outdate while it believes itself connected, and will notice the loss in a moment. */
    if (replica_replicating(local) || local->disk == DISK_CHANGING)
        return ANSWER_UNCONFIRMED;
    return replica_ahead(local) ? ANSWER_AHEAD : ANSWER_OUTDATED;
}

bool fence_peer_may_be_stale(const struct replica *local, bool was_in_sync, bool behind)
{
    return !replica_replicating(local) || (behind ? local->peer_role != ROLE_PRIMARY : !was_in_sync);
}

struct partition partition_agree(const struct partition_side *a, const struct partition_side *b,
                                 int preferred, int64_t wall)
{
    const struct partition_side *low = a->node < b->node ? a : b;
    const struct partition_side *high = low == a ? b : a;
    int64_t low_generation = low->record.exists ? low->record.generation : 0;
    int64_t high_generation = high->record.exists ? high->record.generation : 0;
    if (low_generation > 0 || high_generation > 0)
        return high_generation > low_generation ? high->record : low->record;

    struct partition agreed = {.exists = true, .generation = 1, .detected = wall};
    int64_t older_ms = low->idle_ms - high->idle_ms;
    if (low->primary && high->primary && llabs(older_ms) > PARTITION_TIE_MS)
        agreed.keeper = older_ms > 0 ? high->node : low->node;
    else if (low->primary && high->primary)
        agreed.keeper = preferred != 0 ? preferred : low->node;
    else if (low->primary || high->primary)
        agreed.keeper = low->primary ? low->node : high->node;
    return agreed;
}

const char *promotion_bar(const struct replica *local, const struct partition *partition, bool must_outdate,
                          int self)
{
    if (local->role == ROLE_NONE)
        return "its replica is stopped";
    if (partition->exists && !replica_replicating(local) && partition->keeper != self)
        return "the copies have diverged and this one was not chosen";
    if (local->role == ROLE_PRIMARY)
        return NULL;
    if (must_outdate || local->disk == DISK_OUTDATED)
        return "its copy is outdated";
    if (local->disk == DISK_INCONSISTENT)
        return "its copy is incomplete";
    if (local->disk != DISK_UP_TO_DATE && local->disk != DISK_CONSISTENT)
        return "its disk is not available";
    return NULL;
}
