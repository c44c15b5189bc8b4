/* The faults of machines, links and disks. A witness that is down and a request that is lost need no step
 * of their own, since any request may go unanswered. */
#include "tests/model/world.h"

const char *fault_power(struct move *move)
{
    struct node *self = move->self;
    if (!self->powered)
        return NULL;
    drbd84_lose_power(&self->drbd);
    *self = (struct node){.drbd = self->drbd,
                          .behind = self->behind,
                          .fenced = self->fenced,
                          .yielded = self->yielded,
                          .owner = self->owner,
                          .claims_under_way = self->claims_under_way};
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

const char *fault_disk(struct move *move)
{
    struct node *self = move->self;
    const struct node *peer = move->peer;
    bool linked = move->shared->linked;
    if (!attached(self) || drbd84_target_told(&self->drbd, &peer->drbd, linked))
        return NULL;
    /* The hook acts at more moments than these two, but no other safeguard may lean on that. */
    struct replica state = drbd84_view(&self->drbd);
    bool idle = self->role == ROLE_SECONDARY || self->tasks[AGENT].pc == RELEASE_STEP_DOWN;
    bool needed = drbd84_at_edge_of_resync(&self->drbd, &peer->drbd, linked) ||
                  (idle && !peer->released && drbd84_wins_over_primary(&self->drbd, &peer->drbd));
    if (needed && fence_peer_may_be_stale(&state, replica_in_sync(&state), self->behind) &&
        kept(move, GUARD_DISK_HANGS_UP))
        drbd_disconnect(move);
    drbd84_lose_disk(&self->drbd);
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
