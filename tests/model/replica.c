/* ha/replica/replica.c. Pacemaker may call for any of this at any time. */
#include "tests/model/world.h"

bool replica_letting_go(const struct node *node)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        enum pc pc = node->tasks[slot].pc;
        if (pc >= RELEASE_KILL && pc <= (slot == AGENT ? RELEASE_RESUME : RELEASE_STEP_DOWN))
            return true;
    }
    return false;
}

static const char *finish_start(struct move *move)
{
    if (move->self->connection == CONNECTION_STANDALONE)
        drbd_connect(move);
    go(move->task, IDLE);
    return "start: done";
}

const char *replica_starting(struct move *move)
{
    struct node *self = move->self;
    struct task *task = move->task;
    switch (task->pc) {
    case START_ATTACH:
        go(task, drbd84_attach(&self->drbd, &move->peer->drbd, move->shared->linked) ? START_LOOK : IDLE);
        return task->pc == IDLE ? "start: the disk does not attach" : "start: attaches the disk";
    case START_LOOK:
        if (connected(self) || self->role == ROLE_PRIMARY || (self->disk == DISK_UP_TO_DATE && !self->fenced))
            return finish_start(move);
        go(task, START_MARK);
        return "start: finds that the disk may be stale";
    case START_MARK:
        go(task, START_OUTDATE);
        return ownership_fall_behind(move, GUARD_BEHIND_ATTACH) ? "start: sets the mark" : NULL;
    default:
        if (self->fenced && !drbd84_outdate(&self->drbd)) {
            go(task, IDLE);
            return "start: cannot outdate the disk";
        }
        self->fenced = false;
        return finish_start(move);
    }
}

const char *replica_start(struct move *move)
{
    struct node *self = move->self;
    if (!lock_free(self) || attached(self) || move->rules->no_start)
        return NULL;
    if (self->role == ROLE_PRIMARY && kept(move, GUARD_ATTACH_SECONDARY))
        return NULL;
    bool doubtful = connected(self) || (self->role != ROLE_NONE && kept(move, GUARD_BEHIND_REATTACH));
    if (doubtful && !ownership_fall_behind(move, GUARD_BEHIND_ATTACH))
        return NULL;
    go(move->task, START_ATTACH);
    if (self->role != ROLE_NONE)
        return "start: finds the replica up without its disk";
    /* Nobody else can act on a replica that is locked and has not connected. */
    self->role = ROLE_SECONDARY;
    while (move->task->pc != IDLE)
        if (replica_starting(move) == NULL)
            return NULL;
    return "starts its replica";
}

const char *replica_stop(struct move *move)
{
    return lock_free(move->self) && move->self->role == ROLE_SECONDARY && !move->rules->no_start &&
                   drbd_down(move)
               ? "stops its replica"
               : NULL;
}

const char *replica_tend(struct move *move)
{
    struct node *self = move->self;
    if (self->role == ROLE_NONE || self->connection != CONNECTION_STANDALONE || !lock_free(self) ||
        replica_letting_go(self))
        return NULL;
    drbd_connect(move);
    return "the monitor connects again";
}

const char *replica_demote(struct move *move)
{
    struct node *self = move->self;
    if (!lock_free(self) || self->role != ROLE_PRIMARY)
        return NULL;
    if (!attached(self) && !connected(self) && kept(move, GUARD_DISKLESS_APART))
        drbd_disconnect(move);
    go(move->task, self->frozen ? RELEASE_LOCK : RELEASE_STEP_DOWN);
    move->task->frozen = self->frozen;
    return self->frozen ? "demote: finds the volume frozen" : "demote: begins";
}

static const char *take_release_lock(struct move *move)
{
    bool taken = !replica_letting_go(move->self);
    if (move->slot == AGENT) {
        move->task->pc = taken ? RELEASE_KILL : RELEASE_STEP_DOWN;
        return taken ? "demote: takes the release lock" : "demote: leaves the thaw to the hook";
    }
    go(move->task, taken && move->self->frozen ? RELEASE_KILL : IDLE);
    return move->task->pc == IDLE ? "let go: has nothing to do" : "let go: finds the volume frozen";
}

static const char *step_down(struct move *move)
{
    struct node *self = move->self;
    bool letting_go = move->slot != AGENT;
    bool reconnect = letting_go || move->task->frozen;
    bool outdate = letting_go && (self->yielded || !kept(move, GUARD_OUTDATE_YIELDED));
    /* A frozen volume cannot be unmounted. */
    if (self->frozen || (letting_go && !lock_free(self)))
        return NULL;
    go(move->task, IDLE);
    if (self->role == ROLE_NONE) {
        self->fenced |= outdate;
        return "let go: finds the replica stopped";
    }
    self->role = ROLE_SECONDARY;
    self->broker = BROKER_NONE;
    self->mounted = self->released = self->on_trial = false;
    if (outdate && !connected(self) && !drbd84_outdate(&self->drbd))
        return "let go: becomes secondary, and cannot outdate its copy";
    if (reconnect)
        drbd_connect(move);
    return letting_go ? "let go: becomes secondary" : "demote: becomes secondary";
}

const char *replica_release(struct move *move)
{
    struct node *self = move->self;
    struct task *task = move->task;
    switch (task->pc) {
    case RELEASE_LOCK:
        return take_release_lock(move);
    case RELEASE_KILL:
        if (kept(move, GUARD_KILL_FIRST))
            self->broker = BROKER_NONE;
        task->pc = RELEASE_DISCONNECT;
        return "release: kills the broker";
    case RELEASE_DISCONNECT:
        drbd_disconnect(move);
        if (self->frozen && self->generation == GENERATION_SHARED && kept(move, GUARD_YIELD))
            self->yielded = true;
        task->pc = self->frozen ? RELEASE_RESUME : RELEASE_STEP_DOWN;
        return "release: disconnects, and yields if it has no writes of its own";
    case RELEASE_RESUME:
        self->released |= self->frozen;
        drbd84_resume_io(&self->drbd);
        task->pc = RELEASE_STEP_DOWN;
        return "release: resume-io";
    default:
        return step_down(move);
    }
}
