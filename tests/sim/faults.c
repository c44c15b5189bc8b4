/* What can happen to the machines and cables, and what an operator can do. */
#include "ha/replica/promotion.h"
#include "tests/sim/world.h"

void power_on(struct node *node)
{
    trace_on(node, "* boots");
    node->powered = true;
    node->ram = (struct memory){.booted_at = world.now, .entry.standby = node->suspended};
}

void power_off(struct node *node)
{
    trace_on(node, "* loses power");
    node->powered = node->paused = world.linked = false;
    node->off_since = world.now;
    node->ram = (struct memory){0};
    drbd84_lose_power(&node->drbd);
    tasks_lose_power(node);
    files_lose_power(node);
}

static void change(const struct node *node, bool *state, bool to, const char *what, const char *on,
                   const char *off)
{
    if (*state != to)
        trace_on(node, "* %s %s", what, to ? on : off);
    *state = to;
}

void set_paused(struct node *node, bool paused)
{
    change(node, &node->paused, paused, "the machine", "pauses", "wakes");
    world.rough |= world.saw[SAW_PAUSE] |= paused;
}

void set_cable(enum cable cable, bool cut)
{
    static const char *const names[] = {"eth13", "eth17", "eth21"};
    change(NULL, &world.cut[cable], cut, names[cable], "is cut", "is mended");
}

void set_cables(enum cable last, bool cut)
{
    for (enum cable cable = CABLE_HEARTBEAT_0; cable <= last; cable++)
        set_cable(cable, cut);
}

void set_client_cable(struct node *node, bool out)
{
    change(node, &node->cable_out, out, "its client cable", "is out", "is back");
}

void set_suspended(struct node *node, bool suspended)
{
    change(node, &node->suspended, suspended, "the node", "is suspended", "is resumed");
}

void witness_set_cable(struct node *node, bool cut)
{
    change(node, &node->witness_cut, cut, "its link to the witness", "is cut", "is mended");
}

/* On a pair whose one link is the clients' network too. */
void set_plugged(struct node *node, bool plugged)
{
    set_client_cable(node, !plugged);
    set_cables(CABLE_REPLICATION, !plugged || node->peer->cable_out);
}

void cut_off(struct node *node)
{
    set_cables(CABLE_REPLICATION, true);
    witness_set_cable(node, true);
}

void witness_set_power(bool powered)
{
    if (powered && !world.witness.powered)
        world.witness.starting_until = world.now + WITNESS_STARTING_MS;
    change(NULL, &world.witness.powered, powered, "the witness", "boots", "loses power");
    if (!powered)
        world.witness.heard_at[0] = world.witness.heard_at[1] = 0;
}

void witness_lose_records(void)
{
    trace_on(NULL, "* the witness loses its records");
    world.witness.record = (struct witness_record){0};
}

void witness_restore(struct witness_record backup)
{
    trace_on(NULL, "* the witness is restored to epoch %d", (int)backup.epoch);
    world.witness.record = backup;
    world.witness.last_epoch = backup.epoch;
}

void break_disk(struct node *node)
{
    trace_on(node, "* its disk fails");
    node->disk_broken = world.rough = world.saw[SAW_DISK_FAILURE] = true;
    drbd84_lose_disk(&node->drbd);
    drbd_commit();
}

void set_disk_hung(struct node *node, bool hung)
{
    change(node, &node->disk_hung, hung, "its disk", "hangs", "answers again");
    node->ram.commands_blocked &= hung;
}

void set_root_hung(struct node *node, bool hung)
{
    change(node, &node->root_hung, hung, "its root disk", "hangs", "answers again");
}

void set_choked(bool choked)
{
    change(NULL, &world.choked, choked, "eth21", "drops large frames", "passes large frames");
}

static int make_primary(struct task *task)
{
    (void)task;
    struct error err;
    if (mark_set(&world.qm, MARK_REFUSED, 1, &err) && promotion_force(&world.qm, &err) &&
        promotion_perform(&world.qm, &err))
        return 0;
    trace("%s", err.text);
    return 1;
}

struct process force(struct node *node)
{
    trace_on(node, "* an operator forces this node");
    world.forced = world.rough = world.saw[SAW_FORCE] = true;
    return task_start((struct task){node, "make-primary", make_primary, .argument = "--force"});
}
