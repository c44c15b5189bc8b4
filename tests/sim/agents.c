/* The resource agents, the hook, the peer service and the jobs, around the product's decisions. A request
 * to the peer and the decision on its answer are one step. */
#include "core/timing.h"
#include "tests/sim/world.h"

#define ASK_AGAIN_MS 200

/* partition_lead */
static bool ahead(const struct node *node)
{
    const struct replica *replica = &node->ram.replica;
    bool unclear = replica->disk == DISK_CONSISTENT ||
                   (replica->disk == DISK_UP_TO_DATE && replica->role == ROLE_SECONDARY &&
                    !replica_replicating(replica) && !replica_ahead(replica));
    if (replica->role != ROLE_NONE && !unclear)
        return replica_ahead(replica);
    return !node->marks.fenced && !node->marks.yielded && node->volume.disk == DISK_CONSISTENT &&
           node->volume.own_changes;
}

static bool holds_lock(const struct node *node)
{
    return node->ram.action == ACTION_PROMOTE && node->world->now >= node->ram.action_ready_at;
}

/* fencing_answer */
static enum fence_answer respond(struct node *node)
{
    const struct replica *replica = &node->ram.replica;
    if (holds_lock(node))
        return ANSWER_UNCONFIRMED;
    enum fence_answer answer =
        node->world->witness.exists ? witness_respond(replica) : fence_respond(replica);
    if (answer != ANSWER_OUTDATED && answer != ANSWER_INCONSISTENT)
        return answer;
    bool out_already = answer == ANSWER_INCONSISTENT || replica->disk == DISK_OUTDATED;
    if (!out_already && ahead(node))
        return ANSWER_AHEAD;
    ownership_fall_behind(node);
    if (out_already)
        return answer;
    if (replica->role != ROLE_NONE) {
        drbd_outdate(node);
        node->world->saw[SAW_OUTDATE] = true;
    } else {
        node->marks.fenced = true;
        daemon_tell_marks(node);
    }
    return ANSWER_OUTDATED;
}

static void set_muted(struct node *node, bool muted)
{
    if (!node->ram.serving || node->ram.muted == muted)
        return;
    trace(node->world, node, "the broker is %s", muted ? "muted" : "heard again");
    node->ram.muted = muted;
    node->world->saw[SAW_UNMUTE] |= !muted;
    if (!muted)
        node->world->announced = node->id;
}

/* replica_tend */
static bool stopped_trying(const struct node *node)
{
    return node->ram.replica.role != ROLE_NONE && node->ram.replica.connection == CONNECTION_STANDALONE &&
           (!node->marks.partition.exists || node->marks.yielded);
}

static void tend_replica(struct node *node)
{
    if (stopped_trying(node) && !holds_lock(node))
        drbd_connect(node, node->ram.replica.role != ROLE_PRIMARY && node->marks.yielded);
}

/* True once an attempt to reach the peer has ended, in a connection or in silence. */
static bool attempt_over(struct node *node)
{
    struct world *world = node->world;
    if (world->now < node->ram.ask_again_at)
        return false;
    if (node->ram.asking_since == 0)
        node->ram.asking_since = world->now;
    if (!reachable(world) && world->now - node->ram.asking_since < world->timing.silence_ms)
        return false;
    node->ram.asking_since = 0;
    node->ram.ask_again_at = world->now + ASK_AGAIN_MS;
    return true;
}

/* Steps down from a frozen volume. The broker goes first, so that nobody is told of the thawed writes. */
static void release(struct node *node)
{
    node->ram.serving = node->ram.muted = false;
    node->ram.hook_since = node->ram.asking_since = 0;
    node->ram.claim.stage = STAGE_IDLE;
    node->marks.yielded |= !node->volume.own_changes;
    daemon_tell_marks(node);
    drbd_resume_io(node);
    drbd_set_role(node, ROLE_SECONDARY);
    drbd_connect(node, node->marks.yielded);
}

static void let_go(struct node *node)
{
    node->world->saw[SAW_LET_GO] = true;
    node->marks.refused = true;
    release(node);
    if (!node->world->witness.exists || node->marks.yielded)
        drbd_outdate(node);
    if (reachable(node->world))
        tend_replica(node->peer);
}

/* fencing_try. True once it has a decision. */
static bool try_fencing(struct node *node, int64_t waited, struct fence_decision *decision,
                        enum fence_answer *answer)
{
    struct world *world = node->world;
    const struct replica *replica = &node->ram.replica;
    *answer = ANSWER_SILENT;
    if (node->ram.claim.stage != STAGE_IDLE)
        return ownership_claim(node, decision);
    if (!attempt_over(node))
        return false;
    if (reachable(world))
        *answer = respond(node->peer);
    if (!world->witness.exists) {
        *decision = fence_decide(replica, *answer, node->ram.membership.peer == PRESENCE_UP, false);
        return true;
    }
    *decision = witness_fence(replica, *answer, node->marks.behind, false);
    if (decision->verdict != VERDICT_CLAIM)
        return true;
    ownership_begin_claim(node, replica->role != ROLE_PRIMARY && !replica_ahead(replica) &&
                                    waited < world->timing.precedence_ms);
    return ownership_claim(node, decision);
}

static void carry_out(struct node *node, enum fence_verdict verdict, enum fence_answer answer)
{
    struct world *world = node->world;
    if (verdict == VERDICT_PROCEED) {
        world->isolated |= !world->witness.exists && node->peer->powered && !reachable(world);
        world->saw[SAW_TAKEOVER] |= !node->peer->powered && node->ram.replica.role != ROLE_PRIMARY;
        set_muted(node, false);
        drbd_peer_fenced(node, answer == ANSWER_INCONSISTENT ? DISK_INCONSISTENT : DISK_OUTDATED);
    } else if (verdict == VERDICT_OUTDATE && world->witness.exists) {
        ownership_fall_behind(node);
    } else if (verdict == VERDICT_OUTDATE) {
        drbd_outdate(node);
    } else if (verdict == VERDICT_LET_GO && node->ram.replica.frozen) {
        let_go(node);
    }
}

/* One step of the fence-peer hook. OUTCOME_DONE if DRBD may go on alone. */
static enum outcome fence_peer(struct node *node)
{
    struct world *world = node->world;
    const struct replica *replica = &node->ram.replica;
    if (node->ram.hook_since == 0) {
        node->ram.hook_since = world->now;
        node->ram.hook_overtaken = false;
    }
    int64_t waited = world->now - node->ram.hook_since;
    bool primary = replica->role == ROLE_PRIMARY;
    struct fence_decision decision = {VERDICT_PROCEED, "it asks nobody"};
    enum fence_answer answer = ANSWER_SILENT;
    if (node->ram.claim.stage == STAGE_IDLE && (node->ram.hook_overtaken || (primary && !replica->frozen))) {
        if (!replica->frozen)
            set_muted(node, false);
        node->ram.hook_since = node->ram.asking_since = 0;
        return OUTCOME_FAILED;
    }
    if (world->options.defect != DEFECT_RECKLESS_HOOK && !try_fencing(node, waited, &decision, &answer))
        return OUTCOME_PENDING;
    trace(world, node, "hook: %s", decision.reason);
    if (node->ram.hook_overtaken)
        return OUTCOME_PENDING;
    if (primary && world->witness.exists &&
        (decision.verdict == VERDICT_RETRY || decision.verdict == VERDICT_REFUSE))
        set_muted(node, true);
    if (decision.verdict == VERDICT_RETRY && (primary || waited <= world->timing.promote_fence_ms)) {
        world->saw[SAW_RETRY] = true;
        return OUTCOME_PENDING;
    }
    node->ram.hook_since = 0;
    carry_out(node, decision.verdict, answer);
    return decision.verdict == VERDICT_PROCEED ? OUTCOME_DONE : OUTCOME_FAILED;
}

static struct partition_side side_of(const struct node *node)
{
    return (struct partition_side){node->id, node->ram.replica.role == ROLE_PRIMARY, node->marks.partition};
}

void hook_split_brain(struct node *node)
{
    struct world *world = node->world;
    if (world->witness.exists && (node->marks.yielded || node->peer->marks.yielded))
        return;
    struct partition_side here = side_of(node);
    struct partition_side there = side_of(node->peer);
    struct partition agreed = partition_agree(&here, &there, world->qm.preferred, world->now);
    trace(world, node, "partition: the keeper is node %d", agreed.keeper);
    world->saw[SAW_PARTITION] = true;
    for (struct node *each = world->nodes; each < world->nodes + 2; each++) {
        each->marks.partition = agreed;
        daemon_tell_marks(each);
    }
}

void hook_before_resync(struct node *node, bool target)
{
    if (target)
        ownership_fall_behind(node);
    else
        ownership_catch_up(node);
    if (target && node->volume.disk != DISK_INCONSISTENT)
        node->marks.fallback = random_between(node->world, 0, 9) == 0 ? FALLBACK_NONE : node->world->now;
    node->marks.yielded = false;
    node->marks.partition = (struct partition){0};
    daemon_tell_marks(node);
}

/* partition_consult, for a node that is ahead, whose hook DRBD would skip. */
static void look_for_partition(struct node *node)
{
    if (reachable(node->world) && !replica_replicating(&node->peer->ram.replica) && ahead(node->peer))
        hook_split_brain(node);
}

/* fencing_follow_up */
static void follow_up(struct node *node)
{
    struct world *world = node->world;
    const struct node *peer = node->peer;
    if (node->ram.replica.role != ROLE_PRIMARY || !replica_ahead(&node->ram.replica) || !reachable(world))
        return;
    bool known = node->marks.partition.exists && peer->marks.partition.exists;
    bool fenced = peer->marks.fenced;
    enum disk disk = peer->ram.replica.disk;
    look_for_partition(node);
    if (peer->ram.replica.role != ROLE_PRIMARY && !node->marks.partition.exists)
        respond(node->peer);

    bool found = !known && node->marks.partition.exists && peer->marks.partition.exists;
    bool outdated = fenced != peer->marks.fenced || disk != peer->ram.replica.disk;
    world->saw[SAW_LATE_PARTITION] |= found;
    world->saw[SAW_LATE_OUTDATE] |= outdated;
    if (found || outdated)
        world->changed_at = world->now;
}

void hook_step(struct node *node)
{
    const struct replica *replica = &node->ram.replica;
    if (replica->frozen || (replica->role == ROLE_PRIMARY && node->ram.hook_since != 0))
        fence_peer(node);

    if (stopped_trying(node))
        node->world->changed_at = node->world->now;
    if ((node->world->now - node->ram.booted_at) % MONITOR_MS == 0) {
        tend_replica(node);
        follow_up(node);
    }
}

static const char *bar_of(const struct node *node)
{
    return promotion_bar(&node->ram.replica, &node->marks.partition, node->marks.fenced, node->id);
}

static enum outcome refuse(struct node *node, const char *why)
{
    trace(node->world, node, "promotion refused: %s", why);
    node->world->saw[SAW_REFUSAL] = true;
    node->marks.refused = true;
    node->ram.asking_since = 0;
    daemon_tell_marks(node);
    return OUTCOME_FAILED;
}

static const char *peer_objection(struct node *node)
{
    look_for_partition(node);
    if (reachable(node->world) && node->peer->ram.replica.role == ROLE_PRIMARY)
        return "the peer is primary";
    if (!node->world->witness.exists && !reachable(node->world) && node->world->joined)
        return "the peer is there but does not answer";
    return bar_of(node);
}

/* witness_may_promote. True once it has a decision. */
static bool witness_leave(struct node *node, struct fence_decision *leave)
{
    const struct replica *replica = &node->ram.replica;
    enum fence_answer answer;
    if (node->marks.behind) {
        *leave = (struct fence_decision){replica_replicating(replica) ? VERDICT_RETRY : VERDICT_REFUSE,
                                         "this copy may have missed writes"};
    } else if (witness_guards_promotion(replica) && replica->peer_role == ROLE_PRIMARY) {
        *leave = (struct fence_decision){VERDICT_RETRY, "the peer is primary"};
    } else if (witness_guards_promotion(replica)) {
        if (!replica_replicating(replica))
            return try_fencing(node, 0, leave, &answer);
        ownership_begin_claim(node, false);
        return ownership_claim(node, leave);
    }
    return true;
}

/* may_promote. True once it has a decision. */
static bool may_promote(struct node *node, struct fence_decision *leave)
{
    struct world *world = node->world;
    if (node->ram.claim.stage != STAGE_IDLE) {
        bool over = ownership_claim(node, leave);
        world->saw[SAW_GUARDED_CLAIM] |= over && leave->verdict == VERDICT_PROCEED;
        return over;
    }
    ownership_catch_up(node);
    const char *bar = bar_of(node);
    if (bar == NULL && replica_ahead(&node->ram.replica)) {
        /* With a witness, the request that follows takes the time. */
        if (!world->witness.exists && !attempt_over(node))
            return false;
        world->saw[SAW_STORED_FLAG] = true;
        bar = peer_objection(node);
    }
    *leave = (struct fence_decision){bar != NULL ? VERDICT_REFUSE : VERDICT_PROCEED, bar};
    return bar != NULL || !world->witness.exists || witness_leave(node, leave);
}

/* drbdsetup primary */
static enum outcome become_primary(struct node *node)
{
    const struct replica *replica = &node->ram.replica;
    if (node->ram.hook_since != 0)
        return fence_peer(node);
    if (bar_of(node) != NULL || replica->peer_role == ROLE_PRIMARY)
        return OUTCOME_FAILED;
    if (replica_replicating(replica))
        return drbd_link_works(node) ? OUTCOME_DONE : OUTCOME_PENDING;
    return replica_ahead(replica) ? OUTCOME_DONE : fence_peer(node);
}

/* promotion_perform */
static enum outcome promote(struct node *node)
{
    struct world *world = node->world;
    struct fence_decision leave = {VERDICT_PROCEED, NULL};
    if (node->ram.hook_since == 0 && !may_promote(node, &leave))
        return OUTCOME_PENDING;
    if (leave.verdict != VERDICT_PROCEED && leave.verdict != VERDICT_RETRY)
        return refuse(node, leave.reason);
    enum outcome outcome = leave.verdict == VERDICT_RETRY ? OUTCOME_FAILED : become_primary(node);
    if (outcome == OUTCOME_FAILED &&
        world->now - node->ram.action_ready_at >= world->timing.promote_patience_ms)
        return refuse(node, leave.verdict == VERDICT_RETRY ? leave.reason : "DRBD refuses");
    if (outcome != OUTCOME_DONE)
        return OUTCOME_PENDING;
    node->ram.asking_since = 0;
    drbd_set_role(node, ROLE_PRIMARY);
    /* recheck_after_promote refuses that, but only a disk that fails should make it necessary, and none does
     * here. */
    if (world->witness.exists && (node->marks.behind || node->ram.replica.disk != DISK_UP_TO_DATE))
        oracle_fail(world, "%s became primary though it may have missed writes", node->name);
    if (node->marks.yielded) {
        node->marks.yielded = false;
        daemon_tell_marks(node);
    }
    return OUTCOME_DONE;
}

static enum outcome demote(struct node *node)
{
    const struct replica *replica = &node->ram.replica;
    if (replica->role != ROLE_PRIMARY)
        return OUTCOME_DONE;
    if (replica_replicating(replica) && !drbd_link_works(node))
        return OUTCOME_PENDING; /* unmounting writes */
    if (!replica->frozen && node->ram.hook_since != 0)
        return OUTCOME_PENDING; /* the model runs one hook at a time */
    if (replica_ahead(replica) && node->world->joined)
        look_for_partition(node);
    if (replica->frozen)
        release(node);
    else
        drbd_set_role(node, ROLE_SECONDARY);
    return OUTCOME_DONE;
}

static void start(struct node *node)
{
    drbd_up(node);
    if (node->ram.replica.disk != DISK_UP_TO_DATE || node->marks.fenced)
        ownership_fall_behind(node);
    if (node->marks.fenced) {
        drbd_outdate(node);
        node->marks.fenced = false;
        daemon_tell_marks(node);
    }
    drbd_connect(node, node->marks.yielded);
}

enum outcome agent_run(struct node *node, enum action action)
{
    switch (action) {
    case ACTION_PROMOTE:
        return promote(node);
    case ACTION_DEMOTE:
        return demote(node);
    case ACTION_START:
        start(node);
        break;
    case ACTION_STOP:
        drbd_down(node);
        break;
    case ACTION_START_BROKER:
        node->ram.serving = node->ram.replica.role == ROLE_PRIMARY;
        if (node->ram.serving)
            node->world->announced = node->id;
        return node->ram.serving ? OUTCOME_DONE : OUTCOME_FAILED;
    case ACTION_STOP_BROKER:
        node->ram.serving = node->ram.muted = false;
        break;
    case ACTION_NONE:
        break;
    }
    return OUTCOME_DONE;
}

/* One step of mqha-job. */
void chore_run(struct node *node, enum job job)
{
    const struct replica *replica = &node->ram.replica;
    if (job == JOB_TEND_WITNESS) {
        ownership_tend(node);
    } else if (job == JOB_RECONNECT && replica->replication == REPLICATION_SOURCE && !holds_lock(node)) {
        node->world->saw[SAW_STALL_ENDED] = true;
        drbd_restart_resync(node);
    } else if (job == JOB_DROP_FALLBACK && replica_in_sync(replica)) {
        node->marks.fallback = 0;
        daemon_tell_marks(node);
    } else if (job == JOB_ANNOUNCE && node->ram.serving && !node->ram.muted) {
        node->world->announced = node->id;
    }
}
