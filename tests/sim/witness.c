/* The witness's machine, and a node's talks with it. The swap is the product's. */
#include "tests/sim/world.h"

bool witness_reachable(const struct node *node)
{
    return node->world->witness.powered && !node->witness_cut;
}

void witness_set_power(struct world *world, bool powered)
{
    if (world->witness.powered != powered)
        trace(world, NULL, "* the witness %s", powered ? "boots" : "loses power");
    world->witness.powered = powered;
    if (!powered)
        world->witness.heard_at[0] = world->witness.heard_at[1] = 0;
}

void witness_set_link(struct node *node, bool cut)
{
    if (node->witness_cut != cut)
        trace(node->world, node, "* its link to the witness is %s", cut ? "cut" : "mended");
    node->witness_cut = cut;
}

void witness_lose_records(struct world *world)
{
    trace(world, NULL, "* the witness loses its records");
    world->witness.record = (struct witness_record){0};
}

enum outcome witness_read(struct node *node, struct talk *talk)
{
    struct world *world = node->world;
    if (!witness_reachable(node)) {
        if (talk->gives_up_at == 0)
            talk->gives_up_at = world->now + world->timing.witness_wait_ms;
        if (world->now < talk->gives_up_at)
            return OUTCOME_PENDING;
        *talk = (struct talk){0};
        return OUTCOME_FAILED;
    }
    int64_t peer_heard_at = world->witness.heard_at[node->peer->id - 1];
    world->witness.heard_at[node->id - 1] = world->now;
    *talk = (struct talk){.record = world->witness.record,
                          .peer_heard =
                              peer_heard_at != 0 && world->now - peer_heard_at < (int64_t)WITNESS_HEARS_MS};
    return OUTCOME_DONE;
}

static bool swap(struct node *node, const struct talk *talk, int owner)
{
    struct witness_machine *witness = &node->world->witness;
    bool swapped = witness_swap(&witness->record, talk->record.epoch, owner, ++witness->last_epoch);
    trace(node->world, node, "witness: %s %s", owner != 0 ? "claim" : "release",
          swapped ? "recorded" : "refused");
    node->world->saw[SAW_STALE_SWAP] |= !swapped;
    node->world->saw[SAW_RECORD_REMADE] |= swapped && talk->record.epoch == 0 && witness->last_epoch > 2;
    node->world->changed_at = node->world->now;
    return swapped;
}

enum outcome witness_write(struct node *node, struct talk *talk, int owner)
{
    struct world *world = node->world;
    if (talk->arrives_at == 0)
        talk->arrives_at = world->now + (int64_t)random_between(world, 0, 3) * STEP_MS;
    if (talk->gives_up_at != 0)
        return world->now < talk->gives_up_at ? OUTCOME_PENDING : OUTCOME_FAILED;
    if (world->now < talk->arrives_at)
        return OUTCOME_PENDING;
    if (witness_reachable(node))
        return swap(node, talk, owner) ? OUTCOME_DONE : OUTCOME_FAILED;
    /* Either the request was lost, or only its reply. */
    if (random_between(world, 0, 1) == 0)
        world->saw[SAW_LOST_REPLY] |= swap(node, talk, owner);
    talk->gives_up_at = world->now + world->timing.witness_wait_ms;
    return OUTCOME_PENDING;
}
