/* One run: a healthy pair, random faults, a rest, the mending of everything, and another rest. */
#include "core/timing.h"
#include "tests/sim/world.h"

#define FAULTS_MAX 12
#define REBOOT_MS 2500
/* Longer than any timer of the product or of a model. */
#define REST_MS (ALARM_AFTER_MS + 600)
#define REST_WITHIN_MS 90000

static bool sound(const struct world *world)
{
    return world->failure.s[0] == '\0';
}

static void pass_time(struct world *world, int64_t ms)
{
    for (int64_t end = world->now + ms; sound(world) && world->now < end;)
        world_step(world);
}

static void rest(struct world *world)
{
    /* Long enough for the oracle's deadline to pass, with the links as they are. */
    if (world->diverged)
        pass_time(world, REPORT_WITHIN_MS + STEP_MS);
    int64_t start = world->changed_at = world->now;
    while (sound(world) && world->now - world->changed_at < REST_MS) {
        world_step(world);
        if (world->now - start > REST_WITHIN_MS)
            oracle_fail(world, "the pair does not come to rest");
    }
    trace(world, NULL, "* at rest");
    oracle_at_rest(world);
}

static void set_link(struct world *world, enum link link, bool cut)
{
    static const char *const names[] = {"eth13", "eth17", "eth21"};
    if (world->cut[link] != cut)
        trace(world, NULL, "* %s is %s", names[link], cut ? "cut" : "mended");
    world->cut[link] = cut;
}

static void set_links(struct world *world, enum link last, bool cut)
{
    for (enum link link = LINK_HEARTBEAT_0; link <= last; link++)
        set_link(world, link, cut);
}

static void boot(struct node *node)
{
    pass_time(node->world, node->off_since + REBOOT_MS - node->world->now);
    power_on(node);
}

static void set_suspended(struct node *node, bool suspended)
{
    if (node->suspended != suspended)
        trace(node->world, node, "* is %s", suspended ? "suspended" : "resumed");
    node->suspended = suspended;
}

static void inject_fault(struct world *world)
{
    struct node *node = &world->nodes[random_between(world, 0, 1)];
    int dice = random_between(world, 0, 19);
    if (!node->powered && dice < 14) {
        boot(node);
    } else if (dice < 3) {
        power_off(node);
    } else if (dice < 5) {
        daemon_stop(node, random_between(world, STEP_MS, 5000));
    } else if (dice < 7) {
        if (node->ram.entry.online)
            set_suspended(node, !node->suspended && !node->peer->suspended && world->joined);
    } else if (dice < 11) {
        set_link(world, LINK_REPLICATION, !world->cut[LINK_REPLICATION]);
    } else if (dice < 14) {
        enum link link = random_between(world, LINK_HEARTBEAT_0, LINK_HEARTBEAT_1);
        set_link(world, link, !world->cut[link]);
    } else if (dice < 16) {
        set_links(world, LINK_HEARTBEAT_1, !world->cut[LINK_HEARTBEAT_0]);
    } else {
        set_links(world, LINK_REPLICATION, dice < 18);
    }
}

/* Often short enough to fall inside the reaction to the last fault. */
static void pause_a_while(struct world *world)
{
    static const int longest[] = {300, 2000, 3000, 6000};
    pass_time(world, random_between(world, 0, longest[random_between(world, 0, 3)]));
}

static void mend_everything(struct world *world)
{
    int first = random_between(world, 0, 4);
    int stride = random_between(world, 1, 4);
    for (int i = 0; i < 5; i++) {
        int part = (first + i * stride) % 5;
        if (part < LINKS && world->cut[part])
            set_link(world, part, false);
        else if (part >= LINKS && !world->nodes[part - LINKS].powered)
            boot(&world->nodes[part - LINKS]);
        else
            continue;
        pause_a_while(world);
    }
    for (struct node *node = world->nodes; node < world->nodes + 2; node++)
        set_suspended(node, false);
}

const struct world *schedule_run(uint64_t seed, struct options options)
{
    static struct world world;
    world_init(&world, seed, options);
    pass_time(&world, 5000);
    for (int left = random_between(&world, 1, FAULTS_MAX); left > 0 && sound(&world); left--) {
        inject_fault(&world);
        pause_a_while(&world);
    }
    if (sound(&world) && random_between(&world, 0, 1) == 0)
        rest(&world);
    if (sound(&world)) {
        mend_everything(&world);
        rest(&world);
        oracle_at_end(&world);
    }
    return &world;
}
