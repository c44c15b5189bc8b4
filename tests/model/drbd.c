/* When DRBD acts, and which hooks it calls. Its rules are in tests/drbd84. */
#include "tests/model/world.h"

void drbd_look(const struct node *node, struct task *task)
{
    task->role = node->role;
    task->peer_role = node->peer_role;
    task->disk = node->disk;
    task->peer_disk = node->peer_disk;
    task->replication = node->replication;
    task->frozen = node->frozen;
}

struct replica drbd_seen(const struct task *task)
{
    return (struct replica){.role = task->role,
                            .peer_role = task->peer_role,
                            .disk = task->disk,
                            .peer_disk = task->peer_disk,
                            .connection = task->replication != REPLICATION_OFF ? CONNECTION_CONNECTED
                                                                               : CONNECTION_TRYING,
                            .replication = task->replication,
                            .frozen = task->frozen};
}

void drbd_settle(struct world *world)
{
    drbd84_settle(&world->nodes[0].drbd, &world->nodes[1].drbd, world->shared.linked);
}

static void lose_connection(struct node *node)
{
    if (drbd84_lose_connection(&node->drbd))
        go(&node->tasks[HOOK], FENCE_LOOK);
}

const char *drbd_notice(struct move *move)
{
    if (!connected(move->self) || move->shared->linked)
        return NULL;
    lose_connection(move->self);
    return "DRBD notices that the connection is gone";
}

void drbd_disconnect(struct move *move)
{
    if (connected(move->self)) {
        move->shared->linked = false;
        lose_connection(move->self);
    }
    move->self->connection = CONNECTION_STANDALONE;
    move->self->discard = false;
}

/* replica_reconnect */
void drbd_connect(struct move *move)
{
    struct node *self = move->self;
    if (connected(self) || (!attached(self) && kept(move, GUARD_DISKLESS_APART)))
        return;
    self->connection = CONNECTION_TRYING;
    self->discard = self->role != ROLE_PRIMARY && self->yielded;
}

bool drbd_down(struct move *move)
{
    struct node *self = move->self;
    if (!drbd84_say_goodbye(&self->drbd, &move->peer->drbd, move->shared->linked))
        return false;
    drbd_disconnect(move);
    self->role = ROLE_NONE;
    self->disk = self->peer_disk = DISK_UNKNOWN;
    return true;
}

static bool accepts(const struct node *node, const struct node *peer, bool target)
{
    const struct task *agent = &node->tasks[AGENT];
    bool promoting = agent->pc >= FENCE_LOOK && agent->pc <= FENCE_EXIT && !agent->guard;
    /* A promotion holds DRBD's state mutex while its hook runs. */
    return !promoting && (node->tasks[HOOK].pc == IDLE || node->tasks[OLD_HOOK].pc == IDLE) &&
           drbd84_accepts(&node->drbd, &peer->drbd, target);
}

/* A hook that is between two tries ends, or does what the next hook does as well. */
static void disown_hook(struct node *node)
{
    struct task *hook = &node->tasks[HOOK];
    if (hook->pc != IDLE && hook->pc != FENCE_LOOK && hook->pc != FENCE_EXIT)
        node->tasks[OLD_HOOK] = *hook;
    else if (node->broker == BROKER_MUTED)
        node->broker = BROKER_SERVING;
    go(hook, IDLE);
    node->discard = false;
}

static bool may_meet(const struct move *move, enum direction direction)
{
    return !move->rules->no_replication && accepts(move->self, move->peer, direction == FROM_PEER) &&
           accepts(move->peer, move->self, direction == FROM_SELF);
}

const char *drbd_handshake(struct move *move)
{
    struct node *self = move->self;
    struct node *peer = move->peer;
    if (self->connection != CONNECTION_TRYING)
        return NULL;
    enum direction direction = drbd84_compare(&self->drbd, &peer->drbd);
    if (direction == FROM_PEER || !may_meet(move, direction))
        return NULL;
    if (direction == SPLIT_BRAIN) {
        if (!self->yielded && !peer->yielded)
            move->shared->violation = VIOLATION_PARTITIONED;
        self->connection = peer->connection = CONNECTION_STANDALONE;
        self->discard = peer->discard = false;
        return "DRBD finds a split brain";
    }
    drbd84_join_both(&self->drbd, &peer->drbd, direction);
    disown_hook(self);
    disown_hook(peer);
    move->shared->linked = true;
    return direction == FROM_SELF ? "DRBD connects, to resync from this node" : "DRBD connects";
}

const char *drbd_half_handshake(struct move *move)
{
    struct node *peer = move->peer;
    enum direction direction = drbd84_compare(&move->self->drbd, &peer->drbd);
    if (direction == SPLIT_BRAIN || !may_meet(move, direction))
        return NULL;
    drbd84_join(&move->self->drbd, &peer->drbd, direction == FROM_SELF, direction == FROM_PEER);
    disown_hook(move->self);
    unsigned broker = peer->broker;
    disown_hook(peer);
    if (peer->frozen) {
        peer->broker = broker;
        go(&peer->tasks[HOOK], FENCE_LOOK);
    }
    return "FAULT: DRBD connects on this side, and the link fails before it does on the other";
}

/* What both before-resync hooks do. */
static void forget_the_past(struct move *move)
{
    move->self->yielded = false;
    if (kept(move, GUARD_FORCE_ENDS))
        move->self->tasks[AGENT].forced = false;
}

static const char *resync_as_source(struct move *move)
{
    struct node *self = move->self;
    if (!move->shared->linked)
        return NULL;
    if (move->peer->replication == REPLICATION_ESTABLISHED) {
        drbd84_end_as_source(&self->drbd);
        return "DRBD learns that the resync is over";
    }
    forget_the_past(move);
    drbd84_begin_as_source(&self->drbd);
    return "before-resync-source runs; DRBD now takes the peer for Inconsistent";
}

/* The source has begun by the time that the target's hook is called. */
static const char *prepare_target(struct move *move)
{
    struct node *self = move->self;
    struct node *peer = move->peer;
    switch (self->stage) {
    case STAGE_BITMAPS:
        if (!move->shared->linked || peer->peer_disk != DISK_INCONSISTENT ||
            peer->generation == GENERATION_SHARED || peer->yielded ||
            (peer->tasks[AGENT].forced && kept(move, GUARD_FORCE_ENDS)))
            return NULL;
        drbd84_rename(&self->drbd, &peer->drbd);
        return "DRBD takes the resync's generation identifier";
    case STAGE_RENAMED:
        self->stage = STAGE_MARKED;
        return ownership_fall_behind(move, GUARD_BEHIND_RESYNC) ? "before-resync-target sets the mark" : NULL;
    default:
        if (self->complete && !peer->complete)
            move->shared->violation = VIOLATION_OVERWRITTEN;
        forget_the_past(move);
        self->fenced = false;
        drbd84_begin_as_target(&self->drbd);
        return "the resync begins to overwrite this copy";
    }
}

const char *drbd_resync(struct move *move)
{
    struct node *self = move->self;
    if (self->replication == REPLICATION_SOURCE)
        return resync_as_source(move);
    if (self->replication == REPLICATION_BEFORE_TARGET)
        return prepare_target(move);
    if (self->replication != REPLICATION_TARGET || !move->shared->linked)
        return NULL;
    drbd84_end_as_target(&self->drbd, &move->peer->drbd);
    return "the resync ends here";
}
