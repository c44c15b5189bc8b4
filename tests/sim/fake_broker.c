/* The broker and its supervisor, its volume's file system and snapshot, and its floating address. */
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "ha/service/restart.h"
#include "ha/service/starter.h"
#include "ha/takeover/start.h"
#include "system/broker/supervisor.h"
#include "system/net/address.h"
#include "system/net/interfaces.h"
#include "system/net/presence.h"
#include "system/storage/filesystem.h"
#include "system/storage/holders.h"
#include "system/storage/volume.h"
#include "tests/sim/world.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* What a fork would copy. */
struct supervisor {
    struct supervision supervision;
    struct run run;
    struct process broker;
};

static int run_broker(struct task *task)
{
    struct supervisor *supervisor = task->data;
    supervisor->supervision.run(&supervisor->run);
    return 1;
}

static int supervise(struct task *task)
{
    struct supervisor *supervisor = task->data;
    task_stop(supervisor->broker, false);
    task_await(supervisor->broker, FOREVER_MS);
    supervisor->supervision.ended(&supervisor->run, supervisor->broker, false);
    free(supervisor);
    return 0;
}

bool supervisor_start(const struct supervision *supervision, struct error *err)
{
    if (!fake_begin(CALL_broker_spawn, NULL, err))
        return false;
    struct supervisor *supervisor = must(malloc(sizeof *supervisor));
    *supervisor =
        (struct supervisor){.supervision = *supervision, .run = *(struct run *)supervision->context};
    supervisor->run.plan.qm = &world.qm;
    supervisor->run.node = here()->name;
    supervisor->broker = task_start((struct task){here(), "broker", run_broker, .data = supervisor});
    task_stop(supervisor->broker, true);
    bool saved = process_save(supervision->record, supervisor->broker, err);
    if (!saved)
        task_kill(supervisor->broker);
    task_start((struct task){here(), "supervisor", supervise, .data = supervisor});
    return saved;
}

/* A read or write of the volume waits while it is frozen, or a disk or the link stalls. */
static bool volume_io(struct error *err)
{
    const struct node *node = here();
    while (drbd_holds_writes(node) || (connected(node) && !drbd_link_works()))
        clock_sleep(STEP_MS);
    return drbd_writable(node) || FAIL(err, FAULT_FAILED, "the volume has no current data");
}

bool launch_exec(const struct launch *launch, const char *directory, struct error *err)
{
    struct memory *ram = &here()->ram;
    if (!fake_begin(CALL_broker_exec, NULL, err) || !volume_io(err))
        return false;
    if (!ram->mounted || process_alive(ram->broker))
        return FAIL(err, FAULT_FAILED, "the volume is not mounted, or the port is taken");
    trace("runs");
    ram->broker = task_current()->process;
    ram->loaded_at = world.now + world.load_ms;
    fake_end(NULL);
    for (;;)
        clock_sleep(FOREVER_MS);
}

/* It syncs its store before it ends, and does nothing while it is stopped. */
void process_signal(struct process process, int signal_number)
{
    if (!process_alive(process))
        return;
    trace("sends the broker %s", signal_number == SIGKILL   ? "SIGKILL"
                                 : signal_number == SIGTERM ? "SIGTERM"
                                 : signal_number == SIGSTOP ? "SIGSTOP"
                                                            : "SIGCONT");
    world.saw[SAW_UNMUTE] |= signal_number == SIGCONT && task_stopped(process);
    if (signal_number == SIGSTOP || signal_number == SIGCONT)
        task_stop(process, signal_number == SIGSTOP);
    else if (signal_number == SIGKILL || (!task_stopped(process) && drbd_writable(here())))
        task_kill(process);
}

void process_abort(struct process process)
{
    if (process_alive(process))
        trace("kills the starter");
    task_kill(process);
}

static int run_starter(struct task *task)
{
    if (starter_begin(&world.qm, NULL))
        start_perform(&world.qm, task->node->name);
    return 0;
}

struct process start_detach(const struct qm *qm, const char *node)
{
    return task_start((struct task){here(), "starter", run_starter, .data = NULL});
}

bool process_same(struct process one, struct process other)
{
    return one.pid != 0 && one.pid == other.pid && one.started == other.started;
}

bool profile_load(const char *name, struct profile *profile, struct error *err)
{
    profile->start_timeout_s = 30;
    profile->stop_timeout_s = 5;
    profile->stop_signal = SIGTERM;
    return true;
}

bool plan_load(const struct qm *qm, struct plan *plan, struct error *err)
{
    plan->qm = qm;
    return profile_load(qm->profile, &plan->launch.profile, err);
}

json_t *plan_for_volume(const struct qm *qm, json_t *setup, bool isolated, struct plan *plan,
                        struct error *err)
{
    return plan_load(qm, plan, err) ? json_true() : NULL;
}

bool plan_stage(const struct plan *plan, json_t *files, bool open, struct error *err)
{
    return !process_alive(here()->ram.broker) || FAIL(err, FAULT_FAILED, "the port is taken");
}

void plan_discard_leftovers(const struct qm *qm)
{
}

bool plan_answers(struct plan *plan, bool hastily)
{
    struct process broker = here()->ram.broker;
    return process_alive(broker) && !task_stopped(broker) && drbd_writable(here()) &&
           world.now >= here()->ram.loaded_at;
}

int holders_signal(dev_t device, int signal_number)
{
    int count = process_alive(here()->ram.broker);
    process_signal(here()->ram.broker, signal_number);
    return count;
}

bool filesystem_mounted(const char *device, const char *directory)
{
    return here()->ram.mounted;
}

bool filesystem_mount(const char *device, const char *directory, bool read_only, struct error *err)
{
    if (!fake_begin(CALL_mount, NULL, err) || (!here()->ram.mounted && !volume_io(err)))
        return false;
    trace("mounts the volume");
    here()->ram.mounted = true;
    oracle_check();
    return fake_end(err);
}

bool filesystem_unmount(const char *device, struct error *err)
{
    if (!fake_begin(CALL_unmount, NULL, err))
        return false;
    holders_signal(0, SIGKILL);
    if (here()->ram.mounted)
        volume_io(NULL);
    holders_signal(0, SIGKILL);
    here()->ram.mounted = false;
    return fake_end(err);
}

bool volume_add_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                         struct error *err)
{
    return fake_begin(CALL_snapshot, NULL, err);
}

int64_t pool_free_mb(const char *pool, struct error *err)
{
    return world.seed != 0 && random_between(0, 9) == 0 ? 0 : QM_SIZE_MIN_MB;
}

static bool set_address(bool up, struct error *err)
{
    if (!fake_begin(CALL_address, NULL, err))
        return false;
    if (here()->ram.address_up != up)
        trace("%s the floating address", up ? "adds" : "removes");
    here()->ram.address_up = up;
    return fake_end(err);
}

bool address_add(const struct endpoint *endpoint, struct error *err)
{
    return set_address(true, err);
}

bool address_remove(const struct endpoint *endpoint, struct error *err)
{
    return set_address(false, err);
}

bool interface_has_address(const char *interface, const char *address)
{
    return interface == NULL || here()->ram.address_up;
}

void presence_announce(const struct endpoint *endpoint)
{
    world.announced = here()->id;
}
