/* agent/ha/replica/ownership.c, around the product's decisions. Anything can happen between a read and its
 * swap. */
#include "tests/sim/world.h"

static void set_behind(struct node *node, bool behind)
{
    if (node->marks.behind == behind)
        return;
    trace(node->world, node, "is %s", behind ? "behind" : "no longer behind");
    node->marks.behind = behind;
    daemon_tell_marks(node);
}

void ownership_fall_behind(struct node *node)
{
    set_behind(node, node->world->witness.exists);
}

static bool peer_says_in_sync(const struct node *node)
{
    return reachable(node->world) && replica_in_sync(&node->peer->ram.replica);
}

void ownership_catch_up(struct node *node)
{
    if (witness_vouches(&node->ram.replica, peer_says_in_sync(node)))
        set_behind(node, false);
}

void ownership_begin_claim(struct node *node, bool defer)
{
    node->ram.claim = (struct claim){.stage = STAGE_READING,
                                     .state = node->ram.replica,
                                     .defer = defer && node->world->options.defect != DEFECT_NO_DEFERRAL};
}

static bool end_claim(struct node *node, struct fence_decision *decision, struct fence_decision result)
{
    node->ram.claim.stage = STAGE_IDLE;
    *decision = result;
    return true;
}

bool ownership_claim(struct node *node, struct fence_decision *decision)
{
    struct world *world = node->world;
    struct claim *claim = &node->ram.claim;
    if (world->options.defect == DEFECT_NO_CLAIMS)
        return end_claim(node, decision, (struct fence_decision){VERDICT_PROCEED, "it makes no claims"});
    if (claim->stage == STAGE_READING) {
        enum outcome read = witness_read(node, &claim->talk);
        if (read == OUTCOME_PENDING)
            return false;
        struct fence_decision judged =
            witness_judge(&claim->state, read == OUTCOME_DONE ? &claim->talk.record : NULL, node->id);
        world->saw[SAW_CLAIM_LOST] |= judged.verdict == VERDICT_LET_GO || judged.verdict == VERDICT_OUTDATE;
        if (judged.verdict != VERDICT_CLAIM)
            return end_claim(node, decision, judged);
        if (claim->defer && claim->talk.peer_heard && claim->talk.record.owner == 0) {
            world->saw[SAW_DEFERRAL] = true;
            return end_claim(node, decision,
                             (struct fence_decision){VERDICT_RETRY, "the witness hears the peer"});
        }
        claim->stage = STAGE_WRITING;
    }
    enum outcome written = witness_write(node, &claim->talk, node->id);
    if (written == OUTCOME_PENDING)
        return false;
    if (written == OUTCOME_FAILED)
        return end_claim(node, decision,
                         (struct fence_decision){VERDICT_RETRY, "the claim was not confirmed"});
    world->saw[SAW_CLAIM] = true;
    return end_claim(node, decision, (struct fence_decision){VERDICT_PROCEED, "it is the sole owner"});
}

void ownership_tend(struct node *node)
{
    struct tending *tending = &node->ram.tending;
    if (tending->stage == STAGE_IDLE) {
        ownership_catch_up(node);
        *tending = (struct tending){.stage = STAGE_READING};
    }
    if (tending->stage == STAGE_READING) {
        enum outcome read = witness_read(node, &tending->talk);
        if (read == OUTCOME_PENDING)
            return;
        tending->duty = read == OUTCOME_DONE
                            ? witness_duty(&node->ram.replica, &tending->talk.record, node->id)
                            : DUTY_NONE;
        if (tending->duty == DUTY_RELEASE && (!peer_says_in_sync(node) || node->peer->marks.behind))
            tending->duty = DUTY_NONE;
        tending->stage = STAGE_WRITING;
    }
    if (tending->duty != DUTY_NONE &&
        witness_write(node, &tending->talk, tending->duty == DUTY_TAKE ? node->id : 0) == OUTCOME_PENDING)
        return;
    tending->stage = STAGE_IDLE;
}
