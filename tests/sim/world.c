/* The machines, the wires and the passing of time. */
#include "tests/sim/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/paths.h"
#include "state/definitions.h"

struct world world;

/* SplitMix64, so that a seed means the same on every machine. */
int random_between(int low, int high)
{
    world.random += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = world.random;
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return low + (int)((mixed ^ (mixed >> 31)) % (uint64_t)(high - low + 1));
}

struct node *random_node(void)
{
    return &world.nodes[random_between(0, 1)];
}

void trace_on(const struct node *node, const char *format, ...)
{
    if (!world.tracing)
        return;
    const struct task *task = task_current();
    printf("%8.3f  %-5s  %-22s  ", (double)world.now / 1000, node != NULL ? node->name : "",
           task != NULL && task->node == node
               ? text_of("%s %s", task->name, task->argument != NULL ? task->argument : "").s
               : "");
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

bool awake(const struct node *node)
{
    return node->powered && !node->paused;
}

bool carries(enum cable cable)
{
    return !world.cut[cable] && awake(&world.nodes[0]) && awake(&world.nodes[1]);
}

bool reachable(void)
{
    bool by_clients = world.has_neighbour && !world.apart;
    FOR_EACH_NODE (node)
        by_clients = by_clients && awake(node) && !node->cable_out;
    return carries(CABLE_HEARTBEAT_0) || carries(CABLE_HEARTBEAT_1) || carries(CABLE_REPLICATION) ||
           by_clients;
}

void know_neighbour(void)
{
    world.has_neighbour = true;
    trace("* the nodes know their gateway%s",
          world.apart ? ", and cannot reach each other on its network" : "");
}

static struct member member_of(const struct node *node)
{
    struct member member = {node->id, "", {{"eth13", ""}, {"eth17", ""}}, {"eth21", ""}};
    TEXT_COPY(member.name, node->name);
    TEXT_FORMAT(member.replication.address, "192.0.2.%d", node->id);
    return member;
}

static void install(struct node *node)
{
    node->group = (struct group){2, member_of(node), member_of(node->peer), world.profile, 0};
    node->stored_disk = DISK_CONSISTENT;
    node->complete = true;
    struct visit before = visit_begin(node);
    definition_save(&world.qm, NULL);
    mark_set(&world.qm, MARK_PREFERRED, world.qm.preferred, NULL);
    if (world.witness.exists)
        file_write(WITNESS_FILE, "", 0600, NULL);
    visit_end(before);
    power_on(node);
}

void world_init(uint64_t seed, bool witness, bool tracing)
{
    static struct core cores[2];
    FOR_EACH_NODE (node)
        for (int i = 0; i < node->file_count; i++)
            free(node->files[i].text);
    tasks_reset();
    world = (struct world){.seed = seed, .tracing = tracing, .random = seed};
    /* Seed 0 is for the written cases, which need to know who serves. */
    world.profile = seed != 0 && random_between(0, 3) == 0 ? TIMING_FAST : TIMING_DEFAULT;
    world.timing = timing_of(world.profile);
    world.witness.exists = world.witness.powered = witness;
    world.qm = (struct qm){.name = "QM1",
                           .id = "QM1",
                           .uid = "0123456789abcdef",
                           .profile = "valkey",
                           .size_mb = QM_SIZE_MIN_MB,
                           .port = 6379,
                           .replicated = true,
                           .preferred = seed != 0 ? random_between(1, 2) : 1,
                           .preferred_since = 1,
                           .fail_back_s = seed % 4 == 3 ? 3 : 0};
    trace("* timing %s, %s witness, node %d preferred", timing_name(world.profile), witness ? "a" : "no",
          world.qm.preferred);
    for (enum lock lock = 0; lock < LOCKS; lock++)
        world.lock_paths[lock] = lock_path(&world.qm, lock);
    for (int i = 0; i < 2; i++) {
        world.nodes[i].peer = &world.nodes[1 - i];
        world.nodes[i].id = i + 1;
        world.nodes[i].name = i == 0 ? "alpha" : "beta";
        world.nodes[i].core = &cores[i];
    }
    FOR_EACH_NODE (node)
        install(node);
}

void world_step(void)
{
    tasks_run_until(world.now + STEP_MS);
    corosync_step();
    drbd_step();
    pacemaker_step();
    struct node *first = random_node();
    daemon_step(first);
    daemon_step(first->peer);
    oracle_step();
}

void pass_time(int64_t ms)
{
    for (int64_t end = world.now + ms; judging() && world.now < end;)
        world_step();
}
