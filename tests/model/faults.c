/* The faults of machines, links and disks. A witness that is down and a request that is lost need no step
 * of their own, since any request may go unanswered. */
#include "tests/model/world.h"

const char *fault_power(struct move *move)
{
    struct node *self = move->self;
    if (!self->powered)
        return NULL;
    *self = (struct node){.stored_disk = self->stored_disk,
                          .stored_peer_outdated = self->stored_peer_outdated,
                          .generation = self->generation,
                          .crashed = self->crashed || (self->role == ROLE_PRIMARY && attached(self)),
                          .behind = self->behind,
                          .fenced = self->fenced,
                          .yielded = self->yielded,
                          .owner = self->owner,
                          .claims_under_way = self->claims_under_way,
                          .complete = self->complete};
    for (int slot = 0; slot < SLOTS; slot++)
        move->peer->tasks[slot].heard = false;
    move->shared->linked = false;
    return "FAULT: loses power";
}

const char *node_boot(struct move *move)
{
    if (move->self->powered || move->rules->no_start)
        return NULL;
    move->self->powered = true;
    return "boots";
}

const char *fault_link(struct move *move)
{
    if (!move->shared->linked)
        return NULL;
    move->shared->linked = false;
    return "FAULT: the replication link fails";
}

/* Two moments at which DRBD itself goes wrong if the source's disk fails, and asks no hook. While the bitmaps
 * are exchanged, it calls the Outdated target UpToDate, before any mark is set, and serves a primary from it.
 * And a source that was interrupted then, or has not heard of the end, has writes that its current generation
 * does not tell of. */
static bool at_edge_of_resync(const struct move *move)
{
    const struct node *self = move->self;
    const struct node *peer = move->peer;
    if (self->generation == GENERATION_LEFT_OVER || peer->capped)
        return true;
    if (move->shared->linked)
        return peer->disk == DISK_OUTDATED && (self->role == ROLE_PRIMARY || peer->role == ROLE_PRIMARY);
    return self->role == ROLE_PRIMARY && self->generation == GENERATION_SHARED && !peer->complete;
}

/* A secondary that loses its disk goes on trying to connect, and a connection thaws a frozen primary whatever
 * it has missed. */
static bool idle_winner(const struct move *move)
{
    const struct node *self = move->self;
    const struct node *peer = move->peer;
    bool idle = self->role == ROLE_SECONDARY || self->tasks[AGENT].pc == RELEASE_STEP_DOWN;
    bool won = !peer->complete || self->generation == GENERATION_OWN;
    return idle && won && !connected(self) && peer->role == ROLE_PRIMARY && attached(peer) && !peer->released;
}

/* Its contents and metadata stay as they are, and any later start may attach it again. */
const char *fault_disk(struct move *move)
{
    struct node *self = move->self;
    /* A target that has been told to begin does so before it hears of anything else. */
    bool told =
        move->shared->linked && move->peer->disk == DISK_OUTDATED && self->peer_disk == DISK_INCONSISTENT;
    if (!attached(self) || told)
        return NULL;
    if ((at_edge_of_resync(move) && kept(move, GUARD_RESYNC_EDGE)) ||
        (idle_winner(move) && kept(move, GUARD_IDLE_WINNER)))
        return NULL;
    self->crashed |= self->role == ROLE_PRIMARY;
    self->disk = DISK_DISKLESS;
    if (connected(self))
        self->replication = REPLICATION_ESTABLISHED;
    return "FAULT: its disk fails";
}

const char *fault_start_diskless(struct move *move)
{
    struct node *self = move->self;
    if (!lock_free(self) || self->role != ROLE_NONE)
        return NULL;
    self->role = ROLE_SECONDARY;
    self->disk = DISK_DISKLESS;
    return "FAULT: its replica comes up, and its disk does not";
}
