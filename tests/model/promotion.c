/* ha/replica/promotion.c, and the start of the broker. No score or ban holds Pacemaker back, and neither does
 * the peer's objection, which a silent peer does not make. */
#include "tests/model/world.h"

static const char *become_primary(struct move *move)
{
    move->self->role = ROLE_PRIMARY;
    move->self->discard = false;
    move->self->on_trial = kept(move, GUARD_LOOK_AGAIN);
    /* The last check will fail, but DRBD may start a generation by then that looks like a second history. */
    move->shared->excused |= move->self->disk != DISK_UP_TO_DATE;
    go(move->task, PROMOTE_CHECK);
    return "promote: DRBD makes it primary";
}

void promotion_hook_ended(struct move *move, bool granted)
{
    struct node *self = move->self;
    bool forced = move->task->overriding;
    /* DRBD notes that the peer is out even so, and a disk that returns then looks as if it were ahead. */
    move->shared->excused |= granted && !attached(self);
    if (!drbd84_finish_promotion(&self->drbd, &move->peer->drbd, granted, forced))
        go(move->task, IDLE);
    else
        become_primary(move);
}

/* drbd_set_role */
static const char *ask_drbd(struct move *move)
{
    struct node *self = move->self;
    if (connected(self)) {
        /* DRBD waits for the peer's consent, and for the end of a resync's handshake. */
        if (!move->shared->linked || self->replication == REPLICATION_BEFORE_TARGET)
            return NULL;
        if (move->peer->role != ROLE_PRIMARY &&
            (self->disk == DISK_UP_TO_DATE || self->peer_disk == DISK_UP_TO_DATE))
            return become_primary(move);
    } else if (self->disk >= (move->task->overriding ? DISK_OUTDATED : DISK_CONSISTENT)) {
        if (self->peer_disk != DISK_UNKNOWN && (self->disk == DISK_UP_TO_DATE || move->task->overriding)) {
            promotion_hook_ended(move, true);
            return "promote: DRBD makes it primary, and calls no hook";
        }
        go(move->task, FENCE_LOOK);
        return "promote: DRBD calls the hook";
    }
    go(move->task, IDLE);
    return "promote: DRBD refuses";
}

/* may_promote. False if it refuses. */
static bool seek_leave(struct move *move)
{
    struct task *task = move->task;
    struct replica state = drbd_seen(task);
    bool replicating = replica_replicating(&state);
    if (promotion_bar(&state, &(struct partition){0}, move->self->fenced, move->id) != NULL)
        return false;
    if (state.role == ROLE_PRIMARY) {
        go(task, PROMOTE_CHECK);
        return true;
    }
    if (move->self->behind && kept(move, GUARD_BEHIND_BARS))
        return false;
    if (!witness_guards_promotion(&state) || (!replicating && !kept(move, GUARD_PROMOTION_ALONE))) {
        go(task, PROMOTE_PRIMARY);
        return true;
    }
    task->pc = replicating ? FENCE_CLAIM : FENCE_ASK;
    task->guard = true;
    return state.peer_role != ROLE_PRIMARY;
}

const char *promotion_begin(struct move *move)
{
    struct node *self = move->self;
    if (!lock_free(self) || self->role == ROLE_NONE || (self->mounted && !self->yielded))
        return NULL;
    if (self->catch_up != 0)
        return NULL;
    drbd_look(self, move->task);
    return seek_leave(move) ? "promote: takes the mark's lock, and reads DRBD's state and its marks" : NULL;
}

bool promotion_holds_mark(const struct node *node)
{
    enum pc pc = node->tasks[AGENT].pc;
    return node->role == ROLE_SECONDARY && (pc == PROMOTE_PRIMARY || (pc >= FENCE_LOOK && pc <= FENCE_EXIT));
}

/* The operator is right that the peer is off, and accepts the loss of what this copy lacks. */
const char *promotion_force(struct move *move)
{
    struct node *self = move->self;
    if (move->shared->forced || move->peer->powered || !lock_free(self) || self->role != ROLE_SECONDARY ||
        (connected(self) && self->peer_disk != DISK_DISKLESS) || self->disk < DISK_OUTDATED)
        return NULL;
    ownership_seize(move);
    move->shared->forced = move->shared->excused = self->complete = true;
    *move->task =
        (struct task){.pc = PROMOTE_PRIMARY, .forced = true, .overriding = self->disk < DISK_CONSISTENT};
    return "FAULT: an operator forces this node, which seizes the record";
}

static const char *recheck_after_promote(struct move *move)
{
    struct node *self = move->self;
    struct replica state = drbd84_view(&self->drbd);
    bool current =
        self->disk == DISK_UP_TO_DATE && !self->frozen && !(self->behind && kept(move, GUARD_BEHIND_BARS));
    if (!current && kept(move, GUARD_LOOK_AGAIN)) {
        go(move->task, IDLE);
        return "promote: looks again, and fails";
    }
    if (!connected(self) || !witness_guards_promotion(&state) || !kept(move, GUARD_CLAIM_AGAIN)) {
        go(move->task, PROMOTE_UNYIELD);
        return "promote: looks again";
    }
    go(move->task, FENCE_CLAIM);
    drbd_look(self, move->task);
    move->task->guard = true;
    return "promote: looks again, and needs the record";
}

/* Under the release lock. */
static const char *unyield(struct move *move)
{
    struct node *self = move->self;
    if (replica_letting_go(self) && kept(move, GUARD_STAY_YIELDED)) {
        go(move->task, IDLE);
        return "promote: finds the node letting go, and fails";
    }
    self->on_trial = self->yielded = false;
    self->fenced &= !move->task->forced;
    *move->task = (struct task){.pc = PROMOTE_MOUNT};
    return "promote: clears the mark \"yielded\"";
}

const char *promotion_continue(struct move *move)
{
    struct node *self = move->self;
    switch (move->task->pc) {
    case PROMOTE_PRIMARY:
        return ask_drbd(move);
    case PROMOTE_CHECK:
        return recheck_after_promote(move);
    case PROMOTE_UNYIELD:
        return unyield(move);
    default:
        if (self->frozen)
            return NULL;
        self->mounted = true;
        go(move->task, IDLE);
        return "promote: mounts the volume";
    }
}

/* Pacemaker orders this with the replica's own operations, but knows nothing of the hook. */
const char *broker_start(struct move *move)
{
    struct node *self = move->self;
    if (!self->mounted || self->frozen || self->broker != BROKER_NONE || !lock_free(self))
        return NULL;
    if (replica_letting_go(self) && kept(move, GUARD_NO_RESTART))
        return NULL;
    self->broker = BROKER_SERVING;
    if (self->released)
        move->shared->violation = VIOLATION_LOSER_SERVES;
    return "starts the broker";
}
