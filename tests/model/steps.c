/* Everything that can happen next. */
#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "tests/model/world.h"

struct step {
    step_fn *take;
    int choices;
};

static const struct step SPONTANEOUS[] = {
    {drbd_notice, 1},        {drbd_handshake, 1},
    {drbd_resync, 1},        {node_boot, 1},
    {replica_start, 1},      {replica_tend, 1},
    {promotion_begin, 1},    {fencing_take_request, SLOTS + 1},
    {ownership_catch_up, 2}, {ownership_release_late, 1},
    {witness_receive, 2},
};

static const struct step INTERFERENCE[] = {{replica_stop, 1}, {replica_demote, 1}};

/* These are taken as soon as they are possible. None of them keeps anything else from happening, and each
 * only adds to what can go wrong, so a history that puts one off has nothing more to show. */
static step_fn *const EAGER[] = {broker_start, client_write, ownership_tend, ownership_send_claim};

static const struct {
    char letter;
    step_fn *take;
} FAULTS[] = {
    {'p', fault_power},    {'l', fault_link},           {'h', drbd_half_handshake},
    {'d', fault_disk},     {'n', fault_start_diskless}, {'r', fencing_take_late_request},
    {'w', witness_forget}, {'o', witness_restore},      {'f', promotion_force},
    {'s', replica_stop},   {'m', replica_demote},
};

static struct step step_at(enum pc pc)
{
    if (pc <= FENCE_EXIT)
        return (struct step){fencing_try, pc == IDLE ? 0 : 2};
    if (pc <= RELEASE_STEP_DOWN)
        return (struct step){replica_release, 1};
    if (pc <= ANSWER_OUTDATE)
        return (struct step){fencing_answer, 1};
    return (struct step){pc <= START_OUTDATE ? replica_starting : promotion_continue, 1};
}

struct world world_healthy(void)
{
    struct node node = {.powered = true,
                        .role = ROLE_SECONDARY,
                        .disk = DISK_UP_TO_DATE,
                        .peer_disk = DISK_UP_TO_DATE,
                        .connection = CONNECTION_CONNECTED,
                        .replication = REPLICATION_ESTABLISHED,
                        .complete = true};
    struct world world = {{node, node}, {.linked = true, .recorded = true}};
    world.nodes[0].role = ROLE_PRIMARY;
    world.nodes[0].mounted = true;
    world.nodes[0].broker = BROKER_SERVING;
    drbd_settle(&world);
    return world;
}

static struct move move_of(const struct rules *rules, struct world *world, int node, enum slot slot)
{
    struct node *self = &world->nodes[node];
    return (struct move){rules,    world, &world->shared,     self, &world->nodes[1 - node],
                         node + 1, slot,  &self->tasks[slot], 0};
}

static void note(struct successor *next, int node, const char *what)
{
    assert(next->count < EVENT_MAX);
    next->events[next->count++] = (struct event){node, what};
}

static void follow_through(const struct rules *rules, struct successor *next)
{
    drbd_settle(&next->world);
    oracle_check(rules, &next->world);
    for (int node = 0; node < 2 && next->world.shared.violation == VIOLATION_NONE; node++) {
        struct move move = move_of(rules, &next->world, node, AGENT);
#pragma GCC unroll 4
        for (size_t i = 0; i < COUNT(EAGER); i++)
            for (const char *what; (what = EAGER[i](&move)) != NULL;)
                note(next, node, what);
    }
}

/* Gives the number of worlds that the step leads to. */
static inline __attribute__((always_inline)) int take(const struct rules *rules, const struct world *world,
                                                      int node, enum slot slot, struct step step,
                                                      struct successor *next)
{
    int count = 0;
    for (int choice = 0; choice < step.choices; choice++) {
        next[count].world = *world;
        struct move move = move_of(rules, &next[count].world, node, slot);
        move.choice = choice;
        const char *what = step.take(&move);
        if (what == NULL || memcmp(move.world, world, sizeof *world) == 0)
            continue;
        next[count].count = 0;
        note(&next[count], node, what);
        follow_through(rules, &next[count++]);
    }
    return count;
}

bool world_apply(const struct rules *rules, const struct world *world, int node, step_fn *step,
                 struct successor *next)
{
    return take(rules, world, node, AGENT, (struct step){step, 1}, next) == 1;
}

static inline __attribute__((always_inline)) int take_all(const struct rules *rules,
                                                          const struct world *world, const struct step *steps,
                                                          size_t size, struct successor *next)
{
    int count = 0;
    for (int node = 0; node < 2; node++)
#pragma GCC unroll 16
        for (size_t i = 0; i < size; i++)
            count += take(rules, world, node, AGENT, steps[i], next + count);
    return count;
}

int world_steps(const struct rules *rules, const struct world *world, struct successor *next)
{
    int count = take_all(rules, world, SPONTANEOUS, COUNT(SPONTANEOUS), next);
    for (int node = 0; node < 2; node++)
        for (int slot = 0; slot < SLOTS; slot++)
            count += take(rules, world, node, slot, step_at(world->nodes[node].tasks[slot].pc), next + count);
    return count +
           (rules->calm ? 0 : take_all(rules, world, INTERFERENCE, COUNT(INTERFERENCE), next + count));
}

int world_faults(const struct rules *rules, const struct world *world, char kind, struct successor *next)
{
    int count = 0;
    for (size_t i = 0; i < COUNT(FAULTS); i++)
        for (int node = 0; node < 2 && (kind == 0 || kind == FAULTS[i].letter); node++)
            count += take(rules, world, node, AGENT, (struct step){FAULTS[i].take, 1}, next + count);
    return count;
}
