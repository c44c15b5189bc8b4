/* One run: a healthy pair, random faults, a rest, the mending of everything, and another rest. Even seeds
 * have a witness. Some runs begin with a single failure whose outcome is promised. Half of the runs
 * are rough: there calls of the fakes go wrong, disks fail or hang, nodes pause, brokers crash and an
 * operator may force a start. */
#include <string.h>

#include "tests/sim/world.h"

#define FAULTS_MAX 12
/* What can be broken, rounded up to a prime so that any stride reaches all of it. */
#define PARTS 17
#define REBOOT_MS 2500
#define TAKEOVER_MS 3000
#define HANG_MAX_MS 25000
/* Longer than Pacemaker waits for an action that is stuck on a frozen volume. */
#define STUCK_ACTION_MS 130000
#define STUCK_ACTIONS_MAX 8
/* Longer than any timer of the product or of a fake. */
#define REST_MS (MONITOR_MS + 1000)
#define REST_WITHIN_MS 300000

void rest(void)
{
    int64_t start = world.changed_at = world.now;
    while (judging() && world.now - world.changed_at < REST_MS) {
        world_step();
        if (world.now - start > REST_WITHIN_MS)
            oracle_fail("the pair does not come to rest");
    }
    trace_on(NULL, "* at rest");
    oracle_at_rest();
}

static void boot(struct node *node)
{
    pass_time(node->off_since + REBOOT_MS - world.now);
    power_on(node);
}

static void inject_witness_fault(void)
{
    struct node *node = random_node();
    int dice = random_between(0, 5);
    if (dice < 2 || (!world.witness.powered && dice < 4))
        witness_set_power(!world.witness.powered);
    else if (dice < 5)
        witness_set_cable(node, !node->witness_cut);
    else
        witness_lose_records();
}

static void set_trap(void)
{
    enum fake_call call = random_between(0, CALL_KINDS - 1);
    struct trap trap = {.node = random_node(), .call = call};
    trap.mishap = random_between(MISHAP_FAIL, MISHAP_POWER_CUT);
    trap.after = random_between(0, 1) == 0;
    trap.skip = random_between(0, call <= CALL_drbd_state ? 30 : 1);
    trap.ms = random_between(STEP_MS, random_between(STEP_MS, HANG_MAX_MS));
    trap_set(trap);
}

/* Once in a run, and not at the moments at which DRBD must first call the hook. */
static bool disk_may_fail(const struct node *node)
{
    const struct drbd84 *self = &node->drbd;
    const struct drbd84 *peer = &node->peer->drbd;
    return attached(node) && !world.saw[SAW_DISK_FAILURE] && !drbd84_target_told(self, peer, world.linked) &&
           !drbd84_at_edge_of_resync(self, peer, world.linked) &&
           !(drbd84_wins_over_primary(self, peer) && !node->peer->ram.released);
}

/* Its remedy takes some seconds, so the next fault often waits for about that long. */
static void inject_stall(struct node *node)
{
    world.rough = true;
    if (node->disk_hung || node->peer->disk_hung)
        set_disk_hung(node, !node->disk_hung);
    else if (world.choked || random_between(0, 3) == 0)
        set_choked(!world.choked);
    else
        set_disk_hung(node, true);
    pass_time(random_between(0, world.timing.stall_limit_ms));
}

static void inject_rough_fault(void)
{
    struct node *node = random_node();
    int dice = random_between(0, 27);
    if (dice > 19) {
        inject_stall(node);
    } else if (dice < 14) {
        for (int left = random_between(1, 6); left > 0; left--)
            set_trap();
    } else if (dice < 16) {
        set_paused(node, node->powered && !node->paused);
    } else if (dice < 18 && awake(node) && disk_may_fail(node)) {
        break_disk(node);
    } else if (dice == 18 && awake(node) && process_alive(node->ram.broker)) {
        trace_on(node, "* its broker crashes");
        world.rough = true;
        task_kill(node->ram.broker);
    } else if (dice == 19 && !world.forced) {
        /* The operator is right that the peer is off. */
        if (node->peer->powered)
            power_off(node->peer);
        pass_time(random_between(0, 3000));
        if (awake(node) && !drbd_writable(node))
            force(node);
    }
}

static void inject_fault(void)
{
    struct node *node = random_node();
    int dice = random_between(0, world.witness.exists ? 27 : 20);
    if (dice > 21) {
        inject_witness_fault();
    } else if (dice == 21) {
        cut_off(node);
    } else if (dice == 19 && world.has_neighbour) {
        set_plugged(node, node->cable_out);
    } else if (dice == 20) {
        set_client_cable(node, !node->cable_out);
    } else if (!node->powered && dice < 14) {
        boot(node);
    } else if (dice < 3) {
        power_off(node);
    } else if (dice < 5) {
        if (awake(node))
            daemon_stop(node, random_between(STEP_MS, 5000));
    } else if (dice < 7) {
        if (node->ram.entry.online)
            set_suspended(node, !node->suspended && !node->peer->suspended && world.joined);
    } else if (dice < 11) {
        set_cable(CABLE_REPLICATION, !world.cut[CABLE_REPLICATION]);
    } else if (dice < 14) {
        enum cable link = random_between(CABLE_HEARTBEAT_0, CABLE_HEARTBEAT_1);
        set_cable(link, !world.cut[link]);
    } else if (dice < 16) {
        set_cables(CABLE_HEARTBEAT_1, !world.cut[CABLE_HEARTBEAT_0]);
    } else {
        set_cables(CABLE_REPLICATION, dice < 18);
    }
}

/* Often short enough to fall inside the reaction to the last fault. */
static void pause_a_while(void)
{
    static const int longest[] = {300, 2000, 3000, 6000};
    pass_time(random_between(0, longest[random_between(0, 3)]));
}

/* False if that part was whole. */
static bool mend(int part)
{
    struct node *node = &world.nodes[part % 2];
    if (part < 2 && !node->powered)
        boot(node);
    else if (part >= 2 && part < 4 && node->witness_cut)
        witness_set_cable(node, false);
    else if (part >= 4 && part < 6 && node->cable_out)
        set_client_cable(node, false);
    else if (part == 6 && world.witness.exists && !world.witness.powered)
        witness_set_power(true);
    else if (part >= 7 && part < 7 + CABLES && world.cut[part - 7])
        set_cable(part - 7, false);
    else if (part >= 10 && part < 12 && node->paused)
        set_paused(node, false);
    else if (part >= 12 && part < 14 && node->disk_hung)
        set_disk_hung(node, false);
    else if (part == 14 && world.choked)
        set_choked(false);
    else
        return false;
    return true;
}

/* True if there was a failure to clear. */
static bool clean(void)
{
    int count = 0;
    FOR_EACH_NODE (node) {
        count += node->ram.entry.failures[REPLICA] + node->ram.entry.failures[BROKER];
        memset(node->ram.entry.failures, 0, sizeof node->ram.entry.failures);
    }
    return count > 0;
}

/* What the runbooks ask for after a failed disk or action: a suspend and resume, and 'mqha clean'. */
static void tidy_up(void)
{
    FOR_EACH_NODE (node) {
        if (node->role != ROLE_NONE && !attached(node)) {
            trace_on(node, "* an operator restarts its replica");
            node->ram.recovery = RECOVER_BY_STOP;
        }
    }
    rest();
    /* A start on a frozen volume can take the turn of the action that would thaw it, more than once. */
    for (int turns = 0; turns < STUCK_ACTIONS_MAX && !serves(&world.nodes[0]) && !serves(&world.nodes[1]);
         turns++) {
        pass_time(STUCK_ACTION_MS);
        rest();
    }
    clean();
    rest();
    /* A restart whose supervisor was killed is found only after a minute. */
    if (clean())
        rest();
}

static void mend_everything(void)
{
    traps_clear();
    int first = random_between(0, PARTS - 1);
    int stride = random_between(1, PARTS - 1);
    for (int i = 0; i < PARTS; i++)
        if (mend((first + i * stride) % PARTS))
            pause_a_while();
    FOR_EACH_NODE (node) {
        set_suspended(node, false);
        node->disk_broken = false;
    }
    if (world.rough) {
        pass_time(world.hangs_end_at - world.now);
        FOR_EACH_NODE (node)
            if (!node->powered) /* it has reset itself */
                boot(node);
        tidy_up();
    } else {
        rest();
    }
}

static void expect_service(const struct node *node, const char *when)
{
    if (!serves(node))
        oracle_fail("%s, %s does not serve", when, node->name);
}

static void lose_witness(struct node *server)
{
    world.saw[SAW_WITNESS_LOSS] = world.must_not_notice = true;
    world.must_stay = server;
    for (int left = random_between(1, 4); left > 0; left--) {
        inject_witness_fault();
        pause_a_while();
    }
    rest();
}

/* In any order, at once or one by one. */
static void split(struct node *server)
{
    world.saw[SAW_SPLIT] = true;
    world.must_stay = server;
    int first = random_between(0, CABLES - 1);
    bool at_once = random_between(0, 1) == 0;
    for (int i = 0; i < CABLES; i++) {
        set_cable((first + i) % CABLES, true);
        if (!at_once)
            pause_a_while();
    }
    rest();
    expect_service(server, "with every link between the nodes cut");
}

static void lose_node(void)
{
    world.saw[SAW_NODE_LOSS] = true;
    struct node *node = random_node();
    if (random_between(0, 1) == 0)
        power_off(node);
    else
        cut_off(node);
    rest();
    expect_service(node->peer, "with the witness and without its peer");
}

/* Clients are served again in time, no broker is blamed, and all is well again once the part works. */
static void stall(struct node *server)
{
    struct node *node = random_node();
    bool link = random_between(0, 2) == 0;
    world.saw[SAW_STALL] = true;
    world.must_stay = link || node != server ? server : NULL;
    set_choked(link);
    set_disk_hung(node, !link);
    pass_time(world.timing.stall_limit_ms + TAKEOVER_MS + world.load_ms);
    expect_service(link ? server : node->peer, "after the stall limit and a takeover");
    pass_time(random_between(0, 3 * MONITOR_MS));
    if (node->ram.commands_blocked || text_is(journal_last_id(node, "failures:QM1"), "MQHA1020E"))
        oracle_fail("%s has a command that waits for its disk, or blames its broker", node->name);
    set_choked(false);
    set_disk_hung(node, false);
    rest();
    oracle_at_end();
}

/* One node's cable, or the switch, whose ports come back one by one. */
static void unplug(void)
{
    struct node *node = random_node();
    bool both = random_between(0, 2) == 0;
    world.saw[SAW_UNPLUGGED] = world.must_not_diverge = true;
    set_plugged(node, false);
    if (both)
        set_plugged(node->peer, false);
    if (random_between(0, 1) == 0) {
        pause_a_while();
    } else {
        rest();
        if (!both)
            expect_service(node->peer, "with its peer unplugged");
    }
    set_plugged(node, true);
    pause_a_while();
    set_plugged(node->peer, true);
    rest();
    oracle_at_end();
    world.must_not_diverge = false;
}

static void fail_once(void)
{
    rest();
    oracle_at_end();
    struct node *server = &world.nodes[world.qm.preferred - 1];
    int dice = world.witness.exists ? random_between(0, 3) : 3;
    if (world.has_neighbour && !world.apart && random_between(0, 3) > 0)
        unplug();
    else if (dice == 3)
        stall(server);
    else if (dice == 0)
        lose_witness(server);
    else if (dice == 1)
        split(server);
    else
        lose_node();
    world.must_stay = NULL;
    world.must_not_notice = false;
}

void schedule_run(uint64_t seed, bool tracing)
{
    world_init(seed, seed % 2 == 0, tracing);
    bool rough = seed % 4 >= 2;
    world.apart = random_between(0, 2) == 0;
    if (!world.witness.exists && random_between(0, 3) > 0)
        know_neighbour();
    world.load_ms = random_between(0, 3) == 0 ? random_between(0, 4000) : 0;
    pass_time(5000 + world.load_ms);
    if (!rough && random_between(0, 1) == 0)
        fail_once();
    for (int left = random_between(1, FAULTS_MAX); left > 0 && judging(); left--) {
        if (rough)
            inject_rough_fault();
        inject_fault();
        pause_a_while();
    }
    if (!rough && random_between(0, 1) == 0)
        rest();
    else if (rough)
        pass_time(random_between(0, 2 * MONITOR_MS));
    mend_everything();
    oracle_at_end();
}
