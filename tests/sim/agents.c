/* The resource agents, the hook and the peer service, around the product's fence functions. A request and the
 * decision on its answer are one step. */
#include "core/timing.h"
#include "tests/sim/world.h"

#define ASK_AGAIN_MS 200

/* partition_lead */
static bool ahead(const struct node *node)
{
    if (node->ram.replica.role != ROLE_NONE && node->ram.replica.disk != DISK_CONSISTENT)
        return replica_ahead(&node->ram.replica);
    return !node->marks.fenced && !node->marks.yielded && node->volume.disk == DISK_CONSISTENT &&
           node->volume.own_changes;
}

/* The peer service's answer to "give up your copy". */
static enum fence_answer respond(struct node *node)
{
    /* A promotion holds the replica's lock. */
    if (node->ram.action == ACTION_PROMOTE && node->world->now >= node->ram.action_ready_at)
        return ANSWER_UNCONFIRMED;
    if (node->ram.replica.role != ROLE_NONE) {
        enum fence_answer answer = fence_respond(&node->ram.replica);
        if (answer == ANSWER_OUTDATED && ahead(node))
            return ANSWER_AHEAD;
        if (answer == ANSWER_OUTDATED)
            drbd_outdate(node);
        node->world->saw[SAW_OUTDATE] |= answer == ANSWER_OUTDATED;
        return answer;
    }
    if (ahead(node))
        return ANSWER_AHEAD;
    node->marks.fenced = true;
    daemon_tell_marks(node);
    return ANSWER_OUTDATED;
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
    node->ram.serving = false;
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
    drbd_outdate(node);
}

/* One round of the fence-peer hook. */
static enum fence_verdict fence_peer(struct node *node)
{
    struct world *world = node->world;
    if (world->options.reckless_hook) {
        drbd_peer_fenced(node, DISK_OUTDATED);
        return VERDICT_PROCEED;
    }
    if (!attempt_over(node))
        return VERDICT_RETRY;
    enum fence_answer answer = reachable(world) ? respond(node->peer) : ANSWER_SILENT;
    struct fence_decision decision =
        fence_decide(&node->ram.replica, answer, node->ram.membership.peer == PRESENCE_UP, false);
    trace(world, node, "hook: %s", decision.reason);
    switch (decision.verdict) {
    case VERDICT_PROCEED:
        world->isolated |= node->peer->powered && !reachable(world);
        world->saw[SAW_TAKEOVER] |= !node->peer->powered && node->ram.replica.role != ROLE_PRIMARY;
        drbd_peer_fenced(node, answer == ANSWER_INCONSISTENT ? DISK_INCONSISTENT : DISK_OUTDATED);
        break;
    case VERDICT_OUTDATE:
        drbd_outdate(node);
        break;
    case VERDICT_LET_GO:
        let_go(node);
        break;
    case VERDICT_RETRY:
        world->saw[SAW_RETRY] = true;
        break;
    case VERDICT_REFUSE:
    case VERDICT_NEEDLESS:
    case VERDICT_CLAIM:
    case VERDICT_SHOOT:
        break;
    }
    return decision.verdict;
}

static struct partition_side side_of(const struct node *node)
{
    return (struct partition_side){node->id, node->ram.replica.role == ROLE_PRIMARY, node->marks.partition};
}

void hook_split_brain(struct node *node)
{
    struct world *world = node->world;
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

void hook_before_resync(struct node *node)
{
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
    if (replica->frozen)
        fence_peer(node);
    else if (node->ram.action != ACTION_PROMOTE)
        node->ram.asking_since = 0;

    bool monitor_due = (node->world->now - node->ram.booted_at) % MONITOR_MS == 0;
    /* The monitor reconnects a replica that has stopped trying for any reason but a partition. */
    if (replica->role != ROLE_NONE && replica->connection == CONNECTION_STANDALONE &&
        (!node->marks.partition.exists || node->marks.yielded)) {
        node->world->changed_at = node->world->now;
        if (monitor_due)
            drbd_connect(node, replica->role != ROLE_PRIMARY && node->marks.yielded);
    }
    if (monitor_due)
        follow_up(node);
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
    daemon_tell_marks(node);
    return OUTCOME_FAILED;
}

static const char *peer_objection(struct node *node)
{
    look_for_partition(node);
    if (reachable(node->world) && node->peer->ram.replica.role == ROLE_PRIMARY)
        return "the peer is primary";
    if (!reachable(node->world) && node->world->joined)
        return "the peer is there but does not answer";
    return bar_of(node);
}

static enum outcome promote(struct node *node)
{
    struct world *world = node->world;
    const struct replica *replica = &node->ram.replica;
    int64_t waited = world->now - node->ram.action_since;
    if (bar_of(node) != NULL)
        return refuse(node, bar_of(node));

    if (replica_replicating(replica)) {
        if (replica->peer_role == ROLE_PRIMARY)
            return waited < world->timing.promote_patience_ms ? OUTCOME_PENDING
                                                              : refuse(node, "the peer is primary");
        if (!drbd_link_works(node))
            return OUTCOME_PENDING;
    } else if (replica_ahead(replica)) {
        if (!attempt_over(node))
            return OUTCOME_PENDING;
        world->saw[SAW_STORED_FLAG] = true;
        const char *objection = peer_objection(node);
        if (objection != NULL)
            return refuse(node, objection);
    } else {
        enum fence_verdict verdict = fence_peer(node);
        if (verdict == VERDICT_RETRY && waited < world->timing.promote_fence_ms)
            return OUTCOME_PENDING;
        if (verdict != VERDICT_PROCEED)
            return refuse(node, "the peer was not fenced");
    }
    drbd_set_role(node, ROLE_PRIMARY);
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
        return node->ram.serving ? OUTCOME_DONE : OUTCOME_FAILED;
    case ACTION_STOP_BROKER:
        node->ram.serving = false;
        break;
    case ACTION_NONE:
        break;
    }
    return OUTCOME_DONE;
}
