/* One run: a healthy pair, random faults, a rest, the mending of everything, and another rest. Even seeds
 * have a witness, and some of them begin with a single failure whose outcome is promised. */
#include "core/timing.h"
#include "tests/sim/world.h"

#define FAULTS_MAX 12
/* What can be broken, rounded up to a prime so that any stride reaches all of it. */
#define PARTS 11
#define REBOOT_MS 2500
/* Longer than any timer of the product or of a model. */
#define REST_MS (ALARM_AFTER_MS + 600)
#define REST_WITHIN_MS 180000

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

static void set_cable(struct node *node, bool out)
{
    if (node->cable_out != out)
        trace(node->world, node, "* its client cable is %s", out ? "out" : "back");
    node->cable_out = out;
}

static void inject_witness_fault(struct world *world)
{
    struct node *node = &world->nodes[random_between(world, 0, 1)];
    int dice = random_between(world, 0, 5);
    if (dice < 2 || (!world->witness.powered && dice < 4))
        witness_set_power(world, !world->witness.powered);
    else if (dice < 5)
        witness_set_link(node, !node->witness_cut);
    else
        witness_lose_records(world);
}

static void cut_off(struct node *node)
{
    set_links(node->world, LINK_REPLICATION, true);
    witness_set_link(node, true);
}

static void inject_fault(struct world *world)
{
    struct node *node = &world->nodes[random_between(world, 0, 1)];
    int dice = random_between(world, 0, world->witness.exists ? 27 : 20);
    if (dice > 21) {
        inject_witness_fault(world);
    } else if (dice == 21) {
        cut_off(node);
    } else if (dice == 20) {
        set_cable(node, !node->cable_out);
    } else if (!node->powered && dice < 14) {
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

/* False if that part was whole. */
static bool mend(struct world *world, int part)
{
    struct node *node = &world->nodes[part % 2];
    if (part < 2 && !node->powered)
        boot(node);
    else if (part >= 2 && part < 4 && node->witness_cut)
        witness_set_link(node, false);
    else if (part >= 4 && part < 6 && node->cable_out)
        set_cable(node, false);
    else if (part == 6 && world->witness.exists && !world->witness.powered)
        witness_set_power(world, true);
    else if (part >= 7 && part < 7 + LINKS && world->cut[part - 7])
        set_link(world, part - 7, false);
    else
        return false;
    return true;
}

static void mend_everything(struct world *world)
{
    int first = random_between(world, 0, PARTS - 1);
    int stride = random_between(world, 1, PARTS - 1);
    for (int i = 0; i < PARTS; i++)
        if (mend(world, (first + i * stride) % PARTS))
            pause_a_while(world);
    for (struct node *node = world->nodes; node < world->nodes + 2; node++)
        set_suspended(node, false);
}

static void lose_witness(struct world *world, struct node *server)
{
    world->saw[SAW_WITNESS_LOSS] = world->must_not_notice = true;
    world->must_stay = server;
    for (int left = random_between(world, 1, 4); left > 0; left--) {
        inject_witness_fault(world);
        pause_a_while(world);
    }
    rest(world);
}

/* In any order, at once or one by one. */
static void split(struct world *world, struct node *server)
{
    world->saw[SAW_SPLIT] = true;
    world->must_stay = server;
    int first = random_between(world, 0, LINKS - 1);
    bool at_once = random_between(world, 0, 1) == 0;
    for (int i = 0; i < LINKS; i++) {
        set_link(world, (first + i) % LINKS, true);
        if (!at_once)
            pause_a_while(world);
    }
    rest(world);
    oracle_serves(server, "with every link between the nodes cut");
}

static void lose_node(struct world *world)
{
    world->saw[SAW_NODE_LOSS] = true;
    struct node *node = &world->nodes[random_between(world, 0, 1)];
    if (random_between(world, 0, 1) == 0)
        power_off(node);
    else
        cut_off(node);
    rest(world);
    oracle_serves(node->peer, "with the witness and without its peer");
}

static void fail_once(struct world *world)
{
    rest(world);
    oracle_at_end(world);
    struct node *server = &world->nodes[world->qm.preferred - 1];
    int dice = random_between(world, 0, 2);
    if (dice == 0)
        lose_witness(world, server);
    else if (dice == 1)
        split(world, server);
    else
        lose_node(world);
    world->must_stay = NULL;
    world->must_not_notice = false;
}

const struct world *schedule_run(uint64_t seed, struct options options)
{
    static struct world world;
    world_init(&world, seed, options);
    pass_time(&world, 5000);
    if (world.witness.exists && random_between(&world, 0, 3) == 0)
        fail_once(&world);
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
