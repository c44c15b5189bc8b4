/* The machines, the wires and the clock. */
#include "tests/sim/world.h"

#include <stdarg.h>
#include <stdio.h>

/* SplitMix64, so that a seed means the same on every machine. */
int random_between(struct world *world, int low, int high)
{
    world->random += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = world->random;
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return low + (int)((mixed ^ (mixed >> 31)) % (uint64_t)(high - low + 1));
}

void trace(const struct world *world, const struct node *node, const char *format, ...)
{
    if (!world->options.trace)
        return;
    printf("%6.1f  %-5s  ", (double)world->now / 1000, node != NULL ? node->name : "");
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

bool carries(const struct world *world, enum link link)
{
    return !world->cut[link] && world->nodes[0].powered && world->nodes[1].powered;
}

bool reachable(const struct world *world)
{
    return carries(world, LINK_HEARTBEAT_0) || carries(world, LINK_HEARTBEAT_1) ||
           carries(world, LINK_REPLICATION);
}

void power_on(struct node *node)
{
    trace(node->world, node, "* boots");
    node->powered = true;
    node->ram = (struct memory){.booted_at = node->world->now};
    node->ram.entry.standby = node->suspended;
}

void power_off(struct node *node)
{
    trace(node->world, node, "* loses power");
    node->powered = false;
    node->off_since = node->world->now;
    node->ram = (struct memory){0};
    node->marks.refused = false;
    node->marks.settled = 0;
}

void world_init(struct world *world, uint64_t seed, struct options options)
{
    static struct core cores[2];
    *world = (struct world){.options = options, .random = seed};
    world->profile = random_between(world, 0, 3) == 0 ? TIMING_FAST : TIMING_DEFAULT;
    world->timing = timing_of(world->profile);
    world->witness.exists = world->witness.powered = world->saw[SAW_WITNESS] = seed % 2 == 0;
    trace(world, NULL, "* timing %s, %s witness", timing_name(world->profile),
          world->witness.exists ? "a" : "no");
    world->qm = (struct qm){.name = "QM1", .id = "QM1", .uid = "1", .replicated = true, .preferred_since = 1};
    world->qm.preferred = random_between(world, 1, 2);
    for (int i = 0; i < 2; i++) {
        world->nodes[i] = (struct node){.world = world,
                                        .peer = &world->nodes[1 - i],
                                        .id = i + 1,
                                        .name = i == 0 ? "alpha" : "beta",
                                        .volume.disk = DISK_CONSISTENT,
                                        .core = &cores[i]};
        power_on(&world->nodes[i]);
    }
}

void world_step(struct world *world)
{
    world->now += STEP_MS;
    corosync_step(world);
    drbd_step(world);
    struct node *first = &world->nodes[random_between(world, 0, 1)];
    hook_step(first);
    hook_step(first->peer);
    pacemaker_step(world);
    daemon_step(first);
    daemon_step(first->peer);
    oracle_step(world);
}
