/* The DRBD 8.4 module, with protocol C, resource-and-stonith and every after-sb policy at disconnect. */
#include "tests/model/world.h"

struct replica drbd_view(const struct node *node)
{
    return (struct replica){.role = node->role,
                            .peer_role = node->peer_role,
                            .disk = node->disk,
                            .peer_disk = node->peer_disk,
                            .connection = node->connection,
                            .replication = node->replication,
                            .frozen = node->frozen};
}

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

static bool peer_is_out(const struct node *node)
{
    return node->peer_disk == DISK_OUTDATED || node->peer_disk == DISK_INCONSISTENT;
}

static void begin_generation(struct node *node, struct node *peer)
{
    node->generation = GENERATION_OWN;
    if (peer->exposed == EXPOSED_PEERS)
        peer->exposed = EXPOSED_NEITHER;
}

void drbd_new_generation(struct move *move)
{
    begin_generation(move->self, move->peer);
}

static void settle(struct node *node, struct node *peer, bool linked)
{
    if (linked) {
        node->peer_role = peer->role;
        if (!attached(peer) || !attached(node)) {
            node->peer_disk = peer->disk == DISK_OUTDATED ? DISK_UP_TO_DATE : peer->disk;
            node->replication = REPLICATION_ESTABLISHED;
        }
    }
    if (node->replication == REPLICATION_ESTABLISHED && node->disk >= DISK_OUTDATED)
        node->disk = DISK_UP_TO_DATE;
    if (node->replication != REPLICATION_BEFORE_TARGET)
        node->stage = STAGE_BITMAPS;
    node->capped &= node->disk == DISK_OUTDATED;

    bool alone = connected(node) ? node->peer_disk == DISK_DISKLESS : !node->frozen;
    bool written = node->role == ROLE_PRIMARY || node->peer_role == ROLE_PRIMARY;
    if (alone && written && node->disk == DISK_UP_TO_DATE && node->generation == GENERATION_SHARED)
        begin_generation(node, peer);
    if (attached(node)) {
        node->stored_disk = node->disk == DISK_UP_TO_DATE ? DISK_CONSISTENT : node->disk;
        node->stored_peer_outdated = peer_is_out(node);
    }
    if (node->disk == DISK_UP_TO_DATE && node->peer_disk == DISK_UP_TO_DATE)
        node->crashed = false;
}

/* What follows from a change at once: the peer hears of it, and the metadata is written. */
void drbd_settle(struct world *world)
{
    for (int i = 0; i < 2; i++)
        settle(&world->nodes[i], &world->nodes[1 - i], world->shared.linked);
    for (int i = 0; i < 2; i++) {
        struct node *node = &world->nodes[i];
        if (node->role != ROLE_PRIMARY || attached(node))
            node->exposed = EXPOSED_OWN;
        else if (world->shared.linked && node->peer_disk == DISK_UP_TO_DATE)
            node->exposed = EXPOSED_PEERS;
    }
}

static void lose_connection(struct node *node)
{
    node->connection = CONNECTION_TRYING;
    node->replication = REPLICATION_OFF;
    node->peer_role = ROLE_NONE;
    if (peer_is_out(node))
        return;
    node->peer_disk = DISK_UNKNOWN;
    if (node->role == ROLE_PRIMARY && attached(node)) {
        node->frozen = true;
        go(&node->tasks[HOOK], FENCE_LOOK);
    }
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

bool drbd_outdate(struct node *node)
{
    if (node->disk == DISK_OUTDATED || node->disk == DISK_INCONSISTENT)
        return true;
    if (!attached(node) || connected(node) || node->role == ROLE_PRIMARY)
        return false;
    node->disk = DISK_OUTDATED;
    return true;
}

bool drbd_down(struct move *move)
{
    struct node *self = move->self;
    struct node *peer = move->peer;
    if (connected(self) &&
        (!move->shared->linked || (peer->role == ROLE_PRIMARY && peer->disk != DISK_UP_TO_DATE)))
        return false;
    /* The peer hears of the end of a resync first. */
    if (self->replication == REPLICATION_ESTABLISHED && peer->replication == REPLICATION_SOURCE)
        return false;
    if (connected(self) && peer->role == ROLE_PRIMARY && attached(self)) {
        if (self->disk != DISK_INCONSISTENT)
            self->stored_disk = DISK_OUTDATED;
        peer->peer_disk = self->stored_disk;
        lose_connection(peer);
    }
    drbd_disconnect(move);
    self->role = ROLE_NONE;
    self->disk = self->peer_disk = DISK_UNKNOWN;
    return true;
}

enum direction {
    NO_RESYNC,
    FROM_SELF,
    FROM_PEER,
    SPLIT_BRAIN,
};

static enum direction from(bool self)
{
    return self ? FROM_SELF : FROM_PEER;
}

/* drbd_uuid_compare and drbd_sync_handshake. Between two crashed primaries either may be chosen. */
static enum direction compare(const struct node *self, const struct node *peer)
{
    if (!attached(self) || !attached(peer))
        return NO_RESYNC;
    if ((self->disk == DISK_INCONSISTENT) != (peer->disk == DISK_INCONSISTENT))
        return from(peer->disk == DISK_INCONSISTENT);
    if (self->generation == GENERATION_OWN && peer->generation == GENERATION_OWN)
        return self->discard == peer->discard ? SPLIT_BRAIN : from(peer->discard);
    if (self->generation == GENERATION_OWN || peer->generation == GENERATION_OWN)
        return from(self->generation == GENERATION_OWN);
    if (self->generation != peer->generation)
        return from(self->generation == GENERATION_LEFT_OVER);
    if (!self->crashed && !peer->crashed)
        return NO_RESYNC;
    if (self->role == ROLE_PRIMARY || peer->role == ROLE_PRIMARY)
        return from(self->role == ROLE_PRIMARY);
    return from(self->crashed);
}

static void join(struct node *node, const struct node *peer, bool source, bool target)
{
    node->connection = CONNECTION_CONNECTED;
    node->peer_role = peer->role;
    node->frozen = false;
    node->replication = source   ? REPLICATION_SOURCE
                        : target ? REPLICATION_BEFORE_TARGET
                                 : REPLICATION_ESTABLISHED;
    node->capped = target;
    if (node->disk >= DISK_OUTDATED)
        node->disk = target ? DISK_OUTDATED : DISK_UP_TO_DATE;
    node->peer_disk = peer->disk < DISK_OUTDATED ? peer->disk : source ? DISK_CONSISTENT : DISK_UP_TO_DATE;
}

static void join_both(struct move *move, enum direction direction)
{
    join(move->self, move->peer, direction == FROM_SELF, direction == FROM_PEER);
    join(move->peer, move->self, direction == FROM_PEER, direction == FROM_SELF);
}

static bool same_generation(const struct node *a, const struct node *b)
{
    return a->generation != GENERATION_OWN && b->generation != GENERATION_OWN;
}

static bool accepts(const struct node *node, const struct node *peer, bool target)
{
    const struct task *agent = &node->tasks[AGENT];
    bool promoting = agent->pc >= FENCE_LOOK && agent->pc <= FENCE_EXIT && !agent->guard;
    /* A promotion holds DRBD's state mutex while its hook runs. */
    if (node->connection != CONNECTION_TRYING || promoting)
        return false;
    if (node->tasks[HOOK].pc != IDLE && node->tasks[OLD_HOOK].pc != IDLE)
        return false;
    if (node->role != ROLE_PRIMARY)
        return true;
    if (peer->role == ROLE_PRIMARY || (target && node->disk >= DISK_CONSISTENT))
        return false;
    return attached(node) ||
           (peer->disk >= DISK_OUTDATED && (node->exposed == EXPOSED_PEERS ||
                                            (node->exposed == EXPOSED_OWN && same_generation(node, peer))));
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
    enum direction direction = compare(self, peer);
    if (direction == FROM_PEER || !may_meet(move, direction))
        return NULL;
    if (direction == SPLIT_BRAIN) {
        if (!self->yielded && !peer->yielded)
            move->shared->violation = VIOLATION_PARTITIONED;
        self->connection = peer->connection = CONNECTION_STANDALONE;
        self->discard = peer->discard = false;
        return "DRBD finds a split brain";
    }
    join_both(move, direction);
    disown_hook(self);
    disown_hook(peer);
    move->shared->linked = true;
    return direction == FROM_SELF ? "DRBD connects, to resync from this node" : "DRBD connects";
}

const char *drbd_half_handshake(struct move *move)
{
    struct node *peer = move->peer;
    enum direction direction = compare(move->self, peer);
    if (direction == SPLIT_BRAIN || !may_meet(move, direction))
        return NULL;
    join(move->self, peer, direction == FROM_SELF, direction == FROM_PEER);
    disown_hook(move->self);
    unsigned broker = peer->broker;
    disown_hook(peer);
    if (peer->frozen) {
        peer->broker = broker;
        go(&peer->tasks[HOOK], FENCE_LOOK);
    }
    return "FAULT: DRBD connects on this side, and the link fails before it does on the other";
}

bool drbd_attach(struct move *move)
{
    struct node *self = move->self;
    if (attached(self))
        return true;
    /* Where no current disk is left to compare with, only the data that was last exposed may come back. */
    bool other_data = self->exposed != EXPOSED_OWN ||
                      (self->peer_role == ROLE_PRIMARY && move->peer->generation == GENERATION_OWN);
    if ((connected(self) && !move->shared->linked) || (other_data && self->peer_disk != DISK_UP_TO_DATE))
        return false;
    self->disk = self->stored_disk;
    if (connected(self)) {
        enum direction direction = compare(self, move->peer);
        if (direction == SPLIT_BRAIN || (direction == FROM_SELF && move->peer->role == ROLE_PRIMARY)) {
            self->disk = DISK_DISKLESS;
            return false;
        }
        join_both(move, direction);
        return true;
    }
    if (self->stored_peer_outdated)
        self->peer_disk = DISK_OUTDATED;
    if (self->disk == DISK_CONSISTENT && self->peer_disk == DISK_OUTDATED)
        self->disk = DISK_UP_TO_DATE;
    return true;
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
        self->replication = REPLICATION_ESTABLISHED;
        self->peer_disk = DISK_UP_TO_DATE;
        self->generation = GENERATION_SHARED;
        return "DRBD learns that the resync is over";
    }
    forget_the_past(move);
    self->peer_disk = DISK_INCONSISTENT;
    if (self->generation == GENERATION_SHARED)
        self->generation = GENERATION_LEFT_OVER;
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
        self->generation = GENERATION_SHARED;
        peer->generation = GENERATION_OWN;
        self->stage = STAGE_RENAMED;
        return "DRBD takes the resync's generation identifier";
    case STAGE_RENAMED:
        self->stage = STAGE_MARKED;
        return ownership_fall_behind(move, GUARD_BEHIND_RESYNC) ? "before-resync-target sets the mark" : NULL;
    default:
        if (self->complete && !peer->complete)
            move->shared->violation = VIOLATION_OVERWRITTEN;
        forget_the_past(move);
        self->fenced = self->complete = false;
        self->disk = DISK_INCONSISTENT;
        self->replication = REPLICATION_TARGET;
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
    self->replication = REPLICATION_ESTABLISHED;
    self->disk = DISK_UP_TO_DATE;
    self->complete = move->peer->complete;
    move->peer->generation = GENERATION_LEFT_OVER;
    return "the resync ends here";
}
