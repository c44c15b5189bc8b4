#include "core/witness_rules.h"

#include <stddef.h>

bool witness_swap(struct witness_record *held, int64_t seen_epoch, int owner, int64_t fresh)
{
    if (held->epoch != seen_epoch)
        return false;
    *held = (struct witness_record){fresh, owner};
    return true;
}

struct witness_record witness_believe(struct witness_record record, int64_t highest_seen)
{
    return record.epoch < highest_seen ? (struct witness_record){0} : record;
}

bool witness_worth_keeping(const struct witness_record *record, int64_t highest_seen, int self)
{
    return record->epoch > highest_seen && record->owner != self;
}

bool witness_renewable(const struct replica *local, const struct witness_record *record)
{
    return replica_in_sync(local) && record->epoch != 0 && record->owner == 0;
}

struct fence_decision witness_fence(const struct replica *local, enum fence_answer answer, bool behind,
                                    bool forced)
{
    if (replica_replicating(local) || forced)
        return fence_decide(local, answer, true, forced);
    if (behind && local->role != ROLE_PRIMARY)
        return (struct fence_decision){VERDICT_REFUSE, "this copy may have missed writes"};
    if (answer != ANSWER_SILENT && answer != ANSWER_UNCONFIRMED)
        return fence_decide(local, answer, true, false);
    if (local->disk != DISK_UP_TO_DATE)
        return (struct fence_decision){VERDICT_REFUSE, "the peer does not confirm and may have newer data"};
    return (struct fence_decision){VERDICT_CLAIM, "the peer does not confirm"};
}

struct fence_decision witness_judge(const struct replica *local, const struct witness_record *record,
                                    int self)
{
    if (record == NULL)
        return (struct fence_decision){VERDICT_RETRY, "neither the peer nor the witness answers"};
    if (record->epoch == 0)
        return (struct fence_decision){VERDICT_RETRY,
                                       "the peer does not confirm and the witness has no record"};
    if (record->owner != 0 && record->owner != self)
        return (struct fence_decision){local->role == ROLE_PRIMARY ? VERDICT_LET_GO : VERDICT_OUTDATE,
                                       "the witness has recorded the peer as sole owner"};
    return (struct fence_decision){VERDICT_CLAIM, "the witness has recorded this node as sole owner"};
}

enum fence_answer witness_respond(const struct replica *local)
{
    /* A disk that cannot be read may hold the newest data. */
    if (local->role == ROLE_SECONDARY && disk_lost(local->disk))
        return ANSWER_UNCONFIRMED;
    return fence_respond(local);
}

bool witness_guards_promotion(const struct replica *local)
{
    if (!replica_replicating(local))
        return replica_ahead(local);
    return !replica_in_sync(local) && local->replication != REPLICATION_SOURCE;
}

bool witness_vouches(const struct replica *local, bool peer_in_sync)
{
    return local->replication == REPLICATION_SOURCE || (replica_in_sync(local) && peer_in_sync);
}

enum witness_duty witness_duty(const struct replica *local, const struct witness_record *record, int self)
{
    if (local->role == ROLE_PRIMARY && !local->frozen && replica_ahead(local))
        return record->owner != self ? DUTY_TAKE : DUTY_NONE;
    if (replica_in_sync(local) && (record->epoch == 0 || record->owner == self))
        return DUTY_RELEASE;
    return DUTY_NONE;
}
