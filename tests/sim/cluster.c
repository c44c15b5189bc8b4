/* Corosync, and a Pacemaker without STONITH that takes one action at a time in each membership. */
#include "resource-agents/ocf.h"
#include "state/stonith_file.h"
#include "system/pacemaker/tools.h"
#include "tests/sim/fakes.h"

#define ACTION_TIMEOUT_MS 120000
/* An action that keeps failing is not tried for ever, so that the pair comes to rest. */
#define FAILURES_MAX 20

static enum presence presence_of(const struct node *node, bool present, enum presence before)
{
    if (present)
        return PRESENCE_UP;
    bool starting = before == PRESENCE_UNKNOWN && world.now - node->ram.booted_at < JOIN_GRACE_MS;
    return starting ? PRESENCE_UNKNOWN : PRESENCE_DOWN;
}

void corosync_step(void)
{
    bool heard = carries(CABLE_HEARTBEAT_0) || carries(CABLE_HEARTBEAT_1);
    if (heard == world.joined) {
        world.membership_changes_at = 0;
    } else if (world.membership_changes_at == 0) {
        world.membership_changes_at = world.now + (heard ? random_between(STEP_MS, world.timing.token_ms)
                                                         : world.timing.token_ms + world.timing.consensus_ms);
    } else if (world.now >= world.membership_changes_at) {
        world.joined = heard;
        world.membership_changes_at = 0;
        trace_on(NULL, "corosync: %s", heard ? "one membership" : "apart");
    }

    FOR_EACH_NODE (node) {
        if (!awake(node))
            continue;
        struct membership *membership = &node->ram.membership;
        membership->peer = presence_of(node, world.joined, membership->peer);
        for (enum cable link = CABLE_HEARTBEAT_0; link <= CABLE_HEARTBEAT_1; link++)
            membership->links[link] = presence_of(node, carries(link), membership->links[link]);
        node->ram.entry.online |= world.joined || world.now - node->ram.booted_at >=
                                                      (int64_t)timing_of(TIMING_DEFAULT).dc_deadtime_s * 1000;
        if (world.joined && heard) {
            node->knows_peer_standby = node->peer->ram.entry.standby;
            node->knows_peer_suspending = node->peer->ram.entry.suspending;
        }
    }
}

struct entry pacemaker_view(const struct node *node, enum side side)
{
    if (side == SELF)
        return node->ram.entry;
    if (world.joined && awake(node->peer))
        return node->peer->ram.entry;
    if (world.joined)
        return node->ram.daemon.told_entries[PEER];
    return (struct entry){.standby = node->knows_peer_standby, .suspending = node->knows_peer_suspending};
}

static int run_agent(struct task *task)
{
    struct text action = text_of("%s", task->argument);
    return (task->number == REPLICA ? replica_main : broker_main)(2, (char *[]){"agent", action.s, NULL});
}

struct process agent_start(struct node *node, enum resource resource, const char *action,
                           void (*ended)(const struct task *task, int status))
{
    return task_start((struct task){node, resource == REPLICA ? "replica" : "broker", run_agent, ended,
                                    action, resource, .data = NULL});
}

static void note_failure(struct node *node, enum resource resource, enum recovery recovery)
{
    node->ram.entry.failures[resource]++;
    node->ram.entry.last_failure = world.now;
    node->ram.recovery = recovery > node->ram.recovery ? recovery : node->ram.recovery;
    world.changed_at = world.now;
}

bool pacemaker_report_broker_failure(const struct qm *qm, const char *node, struct error *err)
{
    (void)qm;
    (void)node;
    (void)err;
    note_failure(here(), BROKER, RECOVER_BROKER);
    return true;
}

bool pacemaker_count_broker_failure(const struct qm *qm, struct error *err)
{
    (void)qm;
    (void)err;
    note_failure(here(), BROKER, RECOVER_NOTHING);
    return true;
}

bool stonith_refresh(void)
{
    return false;
}

bool pacemaker_stonith(const char *node, int64_t recent_ms, struct error *err)
{
    (void)recent_ms;
    if (world.stonith_works && here()->peer->powered)
        power_off(here()->peer);
    return world.stonith_works || FAIL(err, FAULT_FAILED, "no device can cut the power of %s", node);
}

/* The resources' on-fail settings, as system/pacemaker/cib_edit.c makes them. A stop that fails is tried
 * again, as after 'mqha clean'. */
static void action_ended(const struct task *task, int status)
{
    struct memory *ram = &task->node->ram;
    struct entry *entry = &ram->entry;
    bool failed = status != OCF_SUCCESS;
    bool starts = text_is(task->argument, "start");
    bool promotes = text_is(task->argument, "promote");
    trace("pacemaker: %s %s %s", task->name, task->argument, failed ? "failed" : "done");
    world.changed_at = world.now;
    entry->start_pending = false;
    if (task->number == BROKER)
        entry->broker_running = starts || failed;
    else if (starts || text_is(task->argument, "stop"))
        entry->active = starts || failed;
    else
        entry->promoted = promotes;
    /* Only a frozen volume makes a start time out here, and that counts as a failure of the broker. */
    world.rough |= failed && task->number == BROKER && world.now - ram->action_since > MONITOR_MS;
    world.saw[SAW_REFUSAL] |= failed && promotes;
    if (failed)
        note_failure(task->node, (enum resource)task->number,
                     task->number == BROKER ? RECOVER_BROKER
                     : promotes             ? RECOVER_BY_DEMOTION
                                            : RECOVER_BY_STOP);
    bool undone[] = {true, !entry->broker_running, !entry->promoted, !entry->active};
    if (undone[ram->recovery])
        ram->recovery = RECOVER_NOTHING;
}

static void monitor_ended(const struct task *task, int status)
{
    const struct entry *entry = &task->node->ram.entry;
    bool promoted = task->number == REPLICA && entry->promoted;
    if (status == (promoted ? OCF_PROMOTED : OCF_SUCCESS) ||
        (task->number == BROKER && !entry->broker_running))
        return;
    trace("pacemaker: the %s's monitor failed with %d", task->name, status);
    note_failure(task->node, (enum resource)task->number,
                 task->number == BROKER ? RECOVER_BROKER
                 : promoted             ? RECOVER_BY_DEMOTION
                                        : RECOVER_BY_STOP);
}

static void monitor(struct node *node, enum resource resource)
{
    struct memory *ram = &node->ram;
    if (!(resource == REPLICA ? ram->entry.active : ram->entry.broker_running) ||
        world.now < ram->monitor_at[resource] || ram->recovery != RECOVER_NOTHING ||
        process_alive(ram->monitors[resource]) || (process_alive(ram->action) && ram->acting_on == resource))
        return;
    ram->monitor_at[resource] = world.now + MONITOR_MS;
    ram->monitors[resource] = agent_start(node, resource, "monitor", monitor_ended);
}

/* A promoted replica wins a tie. */
static int weight_of(const struct node *node)
{
    const struct entry *entry = &node->ram.entry;
    bool stays = entry->promoted && node->ram.recovery < RECOVER_BY_DEMOTION;
    return entry->active && !entry->standby && entry->score > 0 && node != world.banned &&
                   node != world.shunned && entry->failures[REPLICA] + entry->failures[BROKER] < FAILURES_MAX
               ? entry->score + stays
               : 0;
}

struct action {
    enum resource resource;
    const char *name; /* NULL for none */
};

static struct action next_action(const struct node *node, const struct node *rival)
{
    const struct entry *entry = &node->ram.entry;
    enum recovery recovery = node->ram.recovery;
    int lead = weight_of(node) - (rival != NULL ? weight_of(rival) : 0);
    bool chosen = lead > 0 || (lead == 0 && weight_of(node) > 0 && node->id == 1);
    if (entry->broker_running && (!chosen || world.ended || recovery != RECOVER_NOTHING))
        return (struct action){BROKER, "stop"};
    if (entry->promoted && (!chosen || recovery >= RECOVER_BY_DEMOTION))
        return (struct action){REPLICA, "demote"};
    if (entry->active && (entry->standby || recovery == RECOVER_BY_STOP))
        return (struct action){REPLICA, "stop"};
    if (!entry->active && !entry->standby && !node->disk_broken)
        return (struct action){REPLICA, "start"};
    if (!chosen || (rival != NULL && rival->ram.entry.promoted))
        return (struct action){0};
    return !entry->promoted ? (struct action){REPLICA, "promote"}
                            : (struct action){BROKER, entry->broker_running || world.ended ? NULL : "start"};
}

bool pacemaker_idle(const char *name)
{
    (void)name;
    const struct node *self = here();
    bool idle = !world.unmanaged && !world.held_up;
    FOR_EACH_NODE (node)
        if (node == self || world.joined)
            idle = idle && awake(node) && !process_alive(node->ram.action) &&
                   next_action(node, world.joined ? node->peer : NULL).name == NULL;
    return idle;
}

static void schedule(struct node *node)
{
    struct memory *ram = &node->ram;
    const struct node *rival = world.joined ? node->peer : NULL;
    if (process_alive(ram->action) && world.now - ram->action_since > ACTION_TIMEOUT_MS)
        task_kill(ram->action);
    /* A member that has died holds everything up until Corosync drops it, as does one whose log hangs. */
    if (!ram->entry.online || world.held_up || process_alive(ram->action) || node->root_hung ||
        (rival != NULL && (!awake(rival) || rival->root_hung || process_alive(rival->ram.action))))
        return;
    struct action action = next_action(node, rival);
    if (action.name == NULL)
        return;
    world.changed_at = world.now;
    if (process_alive(ram->monitors[action.resource]) || random_between(0, 2) != 0)
        return;
    ram->acting_on = action.resource;
    ram->action_since = world.now;
    ram->entry.start_pending = action.resource == BROKER && text_is(action.name, "start");
    ram->monitor_at[action.resource] = world.now + 2000;
    ram->action = agent_start(node, action.resource, action.name, action_ended);
}

void pacemaker_step(void)
{
    struct node *node = random_node();
    for (int left = 2; left > 0; left--, node = node->peer) {
        if (world.unmanaged || world.maintenance || !awake(node))
            continue;
        /* Suspending moves the queue manager away first, and then stops the replica. */
        struct entry *entry = &node->ram.entry;
        entry->standby = node->suspended &&
                         (entry->standby || (entry->suspending && !entry->promoted &&
                                             (!world.joined || !process_alive(node->peer->ram.action))));
        entry->suspending = node->suspended && !entry->standby;
        schedule(node);
        monitor(node, REPLICA);
        monitor(node, BROKER);
        /* An action on a frozen volume can wait for ever, and the pair is then at rest. */
        if (process_alive(node->ram.action) && !node->frozen)
            world.changed_at = world.now;
    }
}
