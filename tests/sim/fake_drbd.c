/* The DRBD module's timers and hooks, and the commands of system/drbd/control.h. Its rules are in
 * tests/drbd84. */
#include "base/clock.h"
#include "base/spawn.h"
#include "ha/replica/hook.h"
#include "system/drbd/control.h"
#include "system/net/sockets.h"
#include "tests/sim/fakes.h"

#define PING_MS (DRBD_PING_INTERVAL_S * 1000)

bool drbd_link_works(void)
{
    return world.linked && carries(CABLE_REPLICATION);
}

static bool hung(const struct node *node)
{
    return node->disk_hung && attached(node);
}

static bool data_reaches(const struct node *node)
{
    return drbd_link_works() && !world.choked && !hung(node);
}

bool drbd_holds_writes(const struct node *node)
{
    return node->frozen || hung(node) || (drbd84_writes_to_peer(&node->drbd) && !data_reaches(node->peer));
}

bool drbd_writable(const struct node *node)
{
    return drbd84_writable(&node->drbd, drbd_link_works()) && !drbd_holds_writes(node);
}

static void show(struct node *node)
{
    static const char *const links[] = {"Off", "Established", "WFBitMapT", "SyncSource", "SyncTarget"};
    struct replica now = drbd84_view(&node->drbd);
    const struct replica *shown = &node->ram.shown;
    if (now.role == shown->role && now.peer_role == shown->peer_role && now.disk == shown->disk &&
        now.peer_disk == shown->peer_disk && now.connection == shown->connection &&
        now.replication == shown->replication && now.frozen == shown->frozen)
        return;
    world.saw[SAW_BROKEN_RESYNC] |= replica_synchronizing(shown) && !replica_replicating(&now);
    node->ram.shown = now;
    trace_on(node, "drbd: %s/%s %s/%s %s%s", role_name(now.role), role_name(now.peer_role),
             disk_name(now.disk), disk_name(now.peer_disk),
             now.connection == CONNECTION_STANDALONE ? "StandAlone" : links[now.replication],
             now.frozen ? " frozen" : "");
    daemon_tell_replica(node);
}

/* Ends every change of state. */
void drbd_commit(void)
{
    drbd84_settle(&world.nodes[0].drbd, &world.nodes[1].drbd, drbd_link_works());
    FOR_EACH_NODE (node)
        show(node);
    oracle_check();
}

static int run_hook(struct task *task)
{
    struct text handler = text_of("%s", task->argument);
    return hook_main(2, (char *[]){"mqha-hook", handler.s, NULL});
}

static struct process call_hook(struct node *node, const char *handler,
                                void (*ended)(const struct task *, int))
{
    return task_start(
        (struct task){node, "hook", run_hook, ended, handler, node->ram.connections, .data = NULL});
}

static bool overtaken(const struct task *hook)
{
    return hook->number != hook->node->ram.connections;
}

static bool grants(int status)
{
    return status == HOOK_PEER_OUTDATED || status == HOOK_PEER_INCONSISTENT;
}

static void fence_peer_ended(const struct task *hook, int status)
{
    struct node *node = hook->node;
    if (overtaken(hook) || node->role == ROLE_NONE)
        return;
    if (grants(status)) {
        world.saw[SAW_TAKEOVER] |= !node->peer->powered && node->role != ROLE_PRIMARY;
        node->peer_disk = status == HOOK_PEER_INCONSISTENT ? DISK_INCONSISTENT : DISK_OUTDATED;
        node->frozen = false;
    } else if (status == HOOK_OUTDATE_SELF) {
        drbd84_outdate(&node->drbd);
    }
    drbd_commit();
}

/* DRBD first writes its metadata. */
static void call_due_hook(struct node *node)
{
    if (!node->ram.hook_due || node->disk_hung)
        return;
    node->ram.hook_due = false;
    node->ram.fence_hook = call_hook(node, "fence-peer", fence_peer_ended);
}

static void lose_connection(struct node *node, enum connection then)
{
    if (connected(node)) {
        world.linked = false;
        node->ram.hook_due = drbd84_lose_connection(&node->drbd);
    } else if (node->connection == CONNECTION_TRYING && node->frozen && attached(node)) {
        node->ram.hook_due = true;
        world.saw[SAW_HOOK_RERUN] |= !process_alive(node->ram.fence_hook);
    }
    call_due_hook(node);
    node->connection = then;
    node->discard &= then != CONNECTION_STANDALONE;
}

/* Each side notices a dead link in its own time, and a cut that ends before then goes unnoticed. */
static void watch_link(struct node *node)
{
    if (!connected(node) || drbd_link_works() || node->slow_to_notice || node->paused) {
        node->ram.notices_loss_at = 0;
    } else if (node->ram.notices_loss_at == 0) {
        node->ram.notices_loss_at =
            world.now +
            random_between(0, carries(CABLE_REPLICATION) ? STEP_MS : world.timing.detection_ms - STEP_MS);
    } else if (world.now >= node->ram.notices_loss_at) {
        lose_connection(node, CONNECTION_TRYING);
    }
}

static void shake_hands(void)
{
    struct node *one = random_node();
    struct node *other = one->peer;
    enum direction direction = drbd84_compare(&one->drbd, &other->drbd);
    if (direction != SPLIT_BRAIN && drbd84_accepts(&one->drbd, &other->drbd, direction == FROM_PEER) &&
        drbd84_accepts(&other->drbd, &one->drbd, direction == FROM_SELF)) {
        drbd84_join_both(&one->drbd, &other->drbd, direction);
        world.linked = true;
        world.resync_hangs = false;
    } else {
        trace_on(NULL, "drbd: %s",
                 direction == SPLIT_BRAIN ? "split brain" : "a primary refuses the connection");
    }
    FOR_EACH_NODE (node) {
        node->ram.connections += world.linked;
        node->discard = false;
        if (!world.linked)
            node->connection = CONNECTION_STANDALONE;
        if (direction == SPLIT_BRAIN)
            call_hook(node, "split-brain", NULL);
    }
}

/* DRBD takes a hook that was killed for one that agreed. */
static void resync_hook_ended(const struct task *hook, int status)
{
    struct node *node = hook->node;
    if (overtaken(hook) ||
        (node->replication != REPLICATION_SOURCE && node->replication != REPLICATION_BEFORE_TARGET))
        return;
    if (status > 0) {
        lose_connection(node, CONNECTION_STANDALONE);
    } else if (node->replication == REPLICATION_SOURCE) {
        drbd84_begin_as_source(&node->drbd);
    } else {
        if (node->complete && !node->peer->complete && !world.forced)
            oracle_fail("a resync overwrites the only copy of a write on %s", node->name);
        drbd84_begin_as_target(&node->drbd);
        world.resync_hangs = world.seed != 0 && random_between(0, 49) == 0;
    }
    drbd_commit();
}

static void advance_resync(struct node *source)
{
    struct node *target = source->peer;
    if (target->replication == REPLICATION_ESTABLISHED) {
        drbd84_end_as_source(&source->drbd);
    } else if (target->replication == REPLICATION_TARGET) {
        drbd84_end_as_target(&target->drbd, &source->drbd);
    } else if (source->ram.began_resync != source->ram.connections) {
        source->ram.began_resync = source->ram.connections;
        source->ram.resync_hook = call_hook(source, "before-resync-source", resync_hook_ended);
    } else {
        drbd84_rename(&target->drbd, &source->drbd);
        target->ram.resync_hook = call_hook(target, "before-resync-target", resync_hook_ended);
    }
}

void drbd_step(void)
{
    bool meeting = carries(CABLE_REPLICATION);
    bool waiting = false;
    struct node *source = NULL;
    if (drbd_link_works())
        world.replicated_at = world.now;
    FOR_EACH_NODE (node) {
        watch_link(node);
        call_due_hook(node);
        meeting = meeting && node->connection == CONNECTION_TRYING && !process_alive(node->ram.promotion) &&
                  !hung(node);
        waiting = waiting || process_alive(node->ram.resync_hook);
        if (node->replication == REPLICATION_SOURCE && !hung(node) && data_reaches(node->peer))
            source = node;
    }
    if (waiting || meeting || source != NULL)
        world.changed_at = world.now;
    if (waiting || (!meeting && (source == NULL || world.resync_hangs))) {
        world.drbd_next_at = 0;
    } else if (world.drbd_next_at == 0) {
        world.drbd_next_at =
            world.now + random_between(0, meeting ? world.timing.connect_interval_s * 1000 : 700);
    } else if (world.now >= world.drbd_next_at) {
        world.drbd_next_at = 0;
        if (meeting)
            shake_hands();
        else
            advance_resync(source);
    }
    drbd_commit();
}

int64_t replication_quiet_ms(void)
{
    return world.now - world.replicated_at + world.replicated_at % PING_MS / 2;
}

bool sockets_each(socket_fn *visit, void *context, struct error *err)
{
    (void)err;
    struct tcp_ends ends = {.remote = ip_of(here()->group.peer.replication.address),
                            .local_port = PORT_REPLICATION_BASE};
    if (connected(here()))
        visit(context, &ends, (struct tcp_activity){.quiet_ms = replication_quiet_ms()});
    return true;
}

/* The commands. There is one resource, so none looks at which is meant. */
#define RESOURCE __attribute__((unused)) struct drbd_resource res

/* A command that waits for the disk cannot be killed, and holds up every other. */
static bool begin_command(enum fake_call call, bool needs_disk, struct error *err)
{
    struct node *node = here();
    if (!fake_begin(call, NULL, err))
        return false;
    if (needs_disk && node->disk_hung) {
        trace("%s waits for the disk", call_name(call));
        node->ram.commands_blocked = true;
    }
    while (node->ram.commands_blocked)
        clock_sleep(STEP_MS);
    return true;
}

static bool done(bool accepted, const char *what, struct error *err)
{
    drbd_commit();
    return fake_end(err) && (accepted || FAIL(err, FAULT_FAILED, "DRBD refuses to %s", what));
}

int drbd_module(struct error *err)
{
    (void)err;
    return 8;
}

bool drbd_write_config(const struct drbd_setup *setup, struct error *err)
{
    (void)setup;
    return fake_begin(CALL_drbd_configure, NULL, err);
}

bool drbd_state(RESOURCE, struct replica *replica, struct error *err)
{
    bool works = begin_command(CALL_drbd_state, false, err);
    *replica = works ? drbd84_view(&here()->drbd) : (struct replica){0};
    return works && fake_end(err);
}

bool drbd_state_in_hook(struct drbd_resource res, struct replica *replica, struct error *err)
{
    return drbd_state(res, replica, err);
}

bool drbd_read_metadata(RESOURCE, struct drbd_metadata *metadata, struct error *err)
{
    if (!fake_begin(CALL_drbd_metadata, NULL, err))
        return false;
    *metadata = (struct drbd_metadata){here()->stored_disk, here()->generation != GENERATION_SHARED};
    return done(!here()->disk_broken, "read a failed disk", err);
}

bool drbd_attach(RESOURCE, struct error *err)
{
    struct node *node = here();
    if (!begin_command(CALL_drbd_attach, true, err))
        return false;
    if (node->role == ROLE_NONE) {
        node->role = ROLE_SECONDARY;
        node->disk = DISK_DISKLESS;
    }
    bool negotiates = !attached(node) && connected(node);
    FOR_EACH_NODE (each)
        each->ram.connections += negotiates;
    return done(!node->disk_broken && drbd84_attach(&node->drbd, &node->peer->drbd, drbd_link_works()),
                "attach", err);
}

bool drbd_connect(RESOURCE, bool discard, struct error *err)
{
    struct node *node = here();
    if (!begin_command(CALL_drbd_connect, false, err))
        return false;
    bool accepted = node->role != ROLE_NONE && node->connection == CONNECTION_STANDALONE &&
                    (!discard || node->role != ROLE_PRIMARY);
    if (accepted) {
        node->connection = CONNECTION_TRYING;
        node->discard = discard;
    }
    return done(accepted, "connect", err);
}

bool drbd_disconnect(RESOURCE, struct error *err)
{
    if (!begin_command(CALL_drbd_disconnect, true, err))
        return false;
    world.saw[SAW_STALL_ENDED] |= world.resync_hangs && drbd_link_works();
    lose_connection(here(), CONNECTION_STANDALONE);
    return done(true, "disconnect", err);
}

bool drbd_down(RESOURCE, struct error *err)
{
    struct node *node = here();
    if (!begin_command(CALL_drbd_down, true, err))
        return false;
    bool accepted = node->role != ROLE_PRIMARY && !process_alive(node->ram.promotion) &&
                    drbd84_say_goodbye(&node->drbd, &node->peer->drbd, drbd_link_works());
    if (accepted) {
        lose_connection(node, CONNECTION_STANDALONE);
        node->role = ROLE_NONE;
        node->disk = node->peer_disk = DISK_UNKNOWN;
        node->ram.connections++;
    }
    return done(accepted, "go down", err);
}

/* It goes on even if the process that asked for it is killed. */
static int set_primary(struct task *task)
{
    struct node *node = task->node;
    bool forced = task->number != 0;
    while (connected(node) && (!drbd_link_works() || node->replication == REPLICATION_BEFORE_TARGET))
        clock_sleep(STEP_MS);
    if (node->role != ROLE_SECONDARY)
        return node->role == ROLE_NONE;
    if (connected(node)) {
        if (node->peer->role == ROLE_PRIMARY ||
            (node->disk != DISK_UP_TO_DATE && node->peer_disk != DISK_UP_TO_DATE))
            return 1;
    } else {
        if (node->disk < (forced ? DISK_OUTDATED : DISK_CONSISTENT))
            return 1;
        bool skips_hook = node->peer_disk != DISK_UNKNOWN && (node->disk == DISK_UP_TO_DATE || forced);
        world.saw[SAW_STORED_FLAG] |= skips_hook;
        bool granted =
            skips_hook || grants(task_await(call_hook(node, "fence-peer", fence_peer_ended), FOREVER_MS));
        if (!drbd84_finish_promotion(&node->drbd, &node->peer->drbd, granted, forced))
            return 1;
    }
    node->role = ROLE_PRIMARY;
    node->discard = false;
    drbd_commit();
    return 0;
}

bool drbd_primary(RESOURCE, bool force, struct error *err)
{
    struct memory *ram = &here()->ram;
    if (!begin_command(CALL_drbd_primary, true, err))
        return false;
    while (process_alive(ram->promotion))
        task_await(ram->promotion, FOREVER_MS);
    ram->promotion = task_start((struct task){here(), "drbdsetup", set_primary, .argument = "primary",
                                              .number = force, .in_kernel = true});
    return done(task_await(ram->promotion, SPAWN_DEADLINE_MS) == 0, "become primary", err);
}

bool drbd_secondary(RESOURCE, struct error *err)
{
    struct node *node = here();
    if (!begin_command(CALL_drbd_secondary, true, err))
        return false;
    bool accepted = node->role != ROLE_NONE && !node->ram.mounted && !node->frozen;
    if (accepted) {
        node->role = ROLE_SECONDARY;
        node->ram.released = false;
    }
    return done(accepted, "become secondary", err);
}

bool drbd_outdate(RESOURCE, struct error *err)
{
    if (!begin_command(CALL_drbd_outdate, true, err))
        return false;
    world.saw[SAW_OUTDATE] |= text_is(task_current()->name, "mqha-peer");
    return done(drbd84_outdate(&here()->drbd), "outdate the disk", err);
}

/* The model is of 8.4, which logs every write. */
bool drbd_empty_activity_log(RESOURCE, struct error *err)
{
    (void)err;
    return true;
}

bool drbd_resume_io(RESOURCE, struct error *err)
{
    if (!begin_command(CALL_drbd_resume_io, true, err))
        return false;
    world.saw[SAW_LET_GO] |= text_is(task_current()->name, "hook");
    here()->ram.released |= here()->frozen;
    drbd84_resume_io(&here()->drbd);
    return done(true, "resume", err);
}
