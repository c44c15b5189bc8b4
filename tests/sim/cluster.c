/* Corosync, and a Pacemaker without fencing that takes one action at a time in each membership. */
#include "core/timing.h"
#include "tests/sim/world.h"

static enum presence presence_of(const struct node *node, bool present, enum presence before)
{
    if (present)
        return PRESENCE_UP;
    bool starting = before == PRESENCE_UNKNOWN && node->world->now - node->ram.booted_at < JOIN_GRACE_MS;
    return starting ? PRESENCE_UNKNOWN : PRESENCE_DOWN;
}

void corosync_step(struct world *world)
{
    bool heard = carries(world, LINK_HEARTBEAT_0) || carries(world, LINK_HEARTBEAT_1);
    if (heard == world->joined) {
        world->membership_changes_at = 0;
    } else if (world->membership_changes_at == 0) {
        world->membership_changes_at =
            world->now + (heard ? random_between(world, STEP_MS, world->timing.token_ms)
                                : world->timing.token_ms + world->timing.consensus_ms);
    } else if (world->now >= world->membership_changes_at) {
        world->joined = heard;
        world->membership_changes_at = 0;
        trace(world, NULL, "corosync: %s", heard ? "one membership" : "apart");
    }

    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        if (!node->powered)
            continue;
        struct membership *membership = &node->ram.membership;
        membership->peer = presence_of(node, world->joined, membership->peer);
        for (enum link link = LINK_HEARTBEAT_0; link <= LINK_HEARTBEAT_1; link++)
            membership->links[link] = presence_of(node, carries(world, link), membership->links[link]);
        node->ram.entry.online |=
            world->joined ||
            world->now - node->ram.booted_at >= (int64_t)timing_of(TIMING_DEFAULT).dc_deadtime_s * 1000;
        if (world->joined && heard) {
            node->knows_peer_standby = node->peer->ram.entry.standby;
            node->knows_peer_suspending = node->peer->ram.entry.suspending;
        }
    }
}

struct entry pacemaker_view(const struct node *node, enum side side)
{
    if (side == SELF)
        return node->ram.entry;
    if (node->world->joined && node->peer->powered)
        return node->peer->ram.entry;
    if (node->world->joined)
        return node->ram.told_entries[PEER];
    return (struct entry){.standby = node->knows_peer_standby, .suspending = node->knows_peer_suspending};
}

static void finish_action(struct node *node)
{
    static const char *const names[] = {"",       "start",        "stop",       "promote",
                                        "demote", "start broker", "stop broker"};
    enum action action = node->ram.action;
    if (action == ACTION_NONE || node->world->now < node->ram.action_ready_at)
        return;
    enum outcome outcome = agent_run(node, action);
    if (outcome == OUTCOME_PENDING)
        return;
    trace(node->world, node, "pacemaker: %s %s", names[action], outcome == OUTCOME_DONE ? "done" : "failed");
    node->ram.action = ACTION_NONE;
    struct entry *entry = &node->ram.entry;
    if (outcome == OUTCOME_FAILED)
        entry->failures++;
    else if (action == ACTION_START || action == ACTION_STOP)
        entry->active = action == ACTION_START;
    else if (action == ACTION_PROMOTE || action == ACTION_DEMOTE)
        entry->promoted = action == ACTION_PROMOTE;
    else
        entry->broker_running = action == ACTION_START_BROKER;
}

/* A promoted replica wins a tie. */
static int weight_of(const struct node *node)
{
    const struct entry *entry = &node->ram.entry;
    return entry->active && !entry->standby && entry->score > 0 ? entry->score + entry->promoted : 0;
}

static enum action next_action(const struct node *node, const struct node *rival)
{
    const struct entry *entry = &node->ram.entry;
    int lead = weight_of(node) - (rival != NULL ? weight_of(rival) : 0);
    bool chosen = lead > 0 || (lead == 0 && weight_of(node) > 0 && node->id == 1);
    bool has_let_go = node->ram.replica.role != ROLE_PRIMARY;
    if (entry->promoted && (!chosen || has_let_go))
        return entry->broker_running ? ACTION_STOP_BROKER : ACTION_DEMOTE;
    if (entry->active == entry->standby)
        return entry->standby ? ACTION_STOP : ACTION_START;
    if (!chosen || (rival != NULL && rival->ram.entry.promoted))
        return ACTION_NONE;
    return !entry->promoted ? ACTION_PROMOTE : !entry->broker_running ? ACTION_START_BROKER : ACTION_NONE;
}

static void schedule(struct node *node)
{
    struct world *world = node->world;
    const struct node *rival = world->joined ? node->peer : NULL;
    /* A member that has died holds everything up until Corosync drops it. */
    if (!node->ram.entry.online || node->ram.action != ACTION_NONE ||
        (rival != NULL && (!rival->powered || rival->ram.action != ACTION_NONE)))
        return;
    node->ram.action = next_action(node, rival);
    if (node->ram.action != ACTION_NONE) {
        node->ram.action_since = world->now;
        node->ram.action_ready_at = world->now + random_between(world, STEP_MS, 5 * STEP_MS);
    }
}

void pacemaker_step(struct world *world)
{
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        finish_action(node);
        /* Suspending moves the queue manager away first, and then stops the replica. */
        struct entry *entry = &node->ram.entry;
        entry->standby = node->powered && node->suspended &&
                         (entry->standby || (entry->suspending && !entry->promoted &&
                                             (!world->joined || node->peer->ram.action == ACTION_NONE)));
        entry->suspending = node->powered && node->suspended && !entry->standby;
    }
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        schedule(node);
        if (node->ram.action != ACTION_NONE)
            world->changed_at = world->now;
    }
}
