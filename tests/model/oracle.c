/* The clients' writes, and what must hold in every state. */
#include "tests/model/world.h"

static bool completes_writes(const struct world *world, const struct node *node)
{
    return !node->released && !node->on_trial && drbd84_writable(&node->drbd, world->shared.linked);
}

bool oracle_serving(const struct world *world, int node)
{
    return world->nodes[node].broker == BROKER_SERVING && completes_writes(world, &world->nodes[node]);
}

const char *client_write(struct move *move)
{
    if (!oracle_serving(move->world, move->id - 1))
        return NULL;
    struct node *missed = !attached(move->self)                       ? move->self
                          : !drbd84_writes_to_peer(&move->self->drbd) ? move->peer
                                                                      : NULL;
    if (missed == NULL || !missed->complete)
        return NULL;
    missed->complete = false;
    return "acknowledges a write that reaches one disk";
}

/* Whether partition_answer would record one, if the node consulted its peer now. */
static bool finds_partition(const struct node *node, const struct node *peer)
{
    if (connected(node) || connected(peer) || !peer->powered || node->yielded || peer->yielded)
        return false;
    struct replica state = drbd84_view(&node->drbd);
    return replica_ahead(&state) && fencing_lead(peer);
}

static enum violation check_node(const struct world *world, const struct node *node, const struct node *peer)
{
    if (completes_writes(world, node)) {
        bool reads_peer = node->disk != DISK_UP_TO_DATE && drbd84_writes_to_peer(&node->drbd);
        if (completes_writes(world, peer))
            return VIOLATION_TWO_WRITERS;
        if (!(reads_peer ? peer : node)->complete)
            return VIOLATION_STALE_WRITER;
    }
    if (node->released && node->broker != BROKER_NONE)
        return VIOLATION_LOSER_SERVES;
    return VIOLATION_NONE;
}

void oracle_check(const struct rules *rules, struct world *world)
{
    struct shared *shared = &world->shared;
    bool partition_counts = !shared->excused && !rules->only_data;
    if (shared->violation == VIOLATION_PARTITIONED && !partition_counts)
        shared->violation = VIOLATION_NONE;
    for (int i = 0; i < 2 && shared->violation == VIOLATION_NONE; i++) {
        shared->violation = check_node(world, &world->nodes[i], &world->nodes[1 - i]);
        if (!shared->violation && partition_counts && finds_partition(&world->nodes[i], &world->nodes[1 - i]))
            shared->violation = VIOLATION_PARTITIONED;
    }
}

const char *violation_text(enum violation violation)
{
    static const char *const texts[] = {
        [VIOLATION_NONE] = "no violation",
        [VIOLATION_TWO_WRITERS] = "two nodes can write",
        [VIOLATION_STALE_WRITER] = "a primary lacks an acknowledged write",
        [VIOLATION_OVERWRITTEN] = "a resync overwrites the only copy of a write",
        [VIOLATION_PARTITIONED] = "the pair becomes Partitioned",
        [VIOLATION_LOSER_SERVES] = "a thawed loser has a broker",
        [VIOLATION_NOT_MUTED] = "a frozen broker is left reachable",
    };
    return texts[violation];
}
