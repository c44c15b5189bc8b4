#include "tests/sim/process.h"

#include <assert.h>
#include <stdlib.h>
#include <ucontext.h>

#include "base/clock.h"
#include "tests/sim/world.h"

#define TASKS_MAX 96
#define TRAPS_MAX 80
#define FIRST_PID 100
#define STACK_BYTES (2 << 20)
#define NEVER INT64_MAX

struct slot {
    struct task task; /* first, so that a task is its slot */
    bool alive, stopped;
    int64_t wake_at;
    struct process awaited;
    int awaited_status;
    struct trap *pending; /* it strikes after the call that is under way */
    ucontext_t context;
    void *stack;
};

static struct slot slots[TASKS_MAX];
static int slots_used;
static int64_t last_start;
static struct slot *on_stack; /* also during a visit */
static struct visit now_in;
static ucontext_t scheduler;
static struct trap traps[TRAPS_MAX];
static int trap_count;

struct task *task_current(void)
{
    return now_in.task;
}

struct node *here(void)
{
    return now_in.node;
}

struct visit visit_begin(struct node *node)
{
    struct visit before = now_in;
    now_in = (struct visit){NULL, node};
    return before;
}

void visit_end(struct visit visit)
{
    now_in = visit;
}

static struct slot *find(struct process process)
{
    int index = process.pid - FIRST_PID;
    return index >= 0 && index < slots_used && slots[index].alive &&
                   slots[index].task.process.started == process.started
               ? &slots[index]
               : NULL;
}

static void block_until(int64_t time)
{
    assert(now_in.task != NULL);
    on_stack->wake_at = time;
    swapcontext(&on_stack->context, &scheduler);
}

static void finish(struct slot *slot, int status)
{
    struct task task = slot->task;
    slot->alive = false;
    files_unlock_all(task.node, task.process);
    for (struct slot *other = slots; other < slots + slots_used; other++) {
        if (other->alive && other->awaited.started == task.process.started) {
            other->awaited_status = status;
            other->wake_at = world.now;
        }
    }
    if (task.ended != NULL) {
        struct visit before = visit_begin(task.node);
        task.ended(&task, status);
        visit_end(before);
    }
}

static void enter(void)
{
    finish(on_stack, on_stack->task.run(&on_stack->task));
    block_until(NEVER);
}

struct process task_start(struct task task)
{
    struct slot *slot = slots;
    while (slot < slots + slots_used && (slot->alive || slot == on_stack))
        slot++;
    assert(slot < slots + TASKS_MAX);
    slots_used += slot == slots + slots_used;
    task.process = (struct process){FIRST_PID + (pid_t)(slot - slots), ++last_start};
    void *stack = slot->stack != NULL ? slot->stack : must(malloc(STACK_BYTES));
    *slot = (struct slot){
        .task = task, .alive = true, .wake_at = world.now + random_between(0, 10), .stack = stack};
    getcontext(&slot->context);
    slot->context.uc_stack = (stack_t){.ss_sp = slot->stack, .ss_size = STACK_BYTES};
    makecontext(&slot->context, enter, 0);
    return slot->task.process;
}

void task_kill(struct process process)
{
    struct slot *slot = find(process);
    if (slot != NULL)
        finish(slot, KILLED);
}

void task_stop(struct process process, bool stopped)
{
    if (find(process) != NULL)
        find(process)->stopped = stopped;
}

bool task_stopped(struct process process)
{
    return find(process) != NULL && find(process)->stopped;
}

int task_await(struct process process, int wait_ms)
{
    struct slot *self = on_stack;
    self->awaited = process;
    self->awaited_status = KILLED;
    if (find(process) != NULL)
        block_until(world.now + wait_ms);
    self->awaited = (struct process){0};
    return self->awaited_status;
}

void tasks_reset(void)
{
    slots_used = trap_count = 0;
    last_start = 0;
}

void tasks_lose_power(const struct node *node)
{
    for (struct slot *slot = slots; slot < slots + slots_used; slot++)
        slot->alive = slot->alive && slot->task.node != node;
}

void tasks_run_until(int64_t time)
{
    while (judging()) {
        struct slot *next = NULL;
        for (struct slot *slot = slots; slot < slots + slots_used; slot++)
            if (slot->alive && slot->wake_at <= time && !slot->stopped && !slot->task.node->paused &&
                (next == NULL || slot->wake_at < next->wake_at))
                next = slot;
        if (next == NULL)
            break;
        world.now = next->wake_at > world.now ? next->wake_at : world.now;
        on_stack = next;
        now_in = (struct visit){&next->task, next->task.node};
        swapcontext(&scheduler, &next->context);
        on_stack = NULL;
        now_in = (struct visit){0};
        oracle_check();
    }
    world.now = time;
}

const char *call_name(enum fake_call call)
{
#define AS_TEXT(name) #name,
    static const char *const names[] = {CALLS(AS_TEXT)};
    return names[call];
}

const struct trap *trap_set(struct trap trap)
{
    assert(trap_count < TRAPS_MAX);
    traps[trap_count] = trap;
    return &traps[trap_count++];
}

void traps_clear(void)
{
    for (struct trap *trap = traps; trap < traps + trap_count; trap++) {
        if (trap->mishap == MISHAP_HOLD && find(trap->victim) != NULL)
            find(trap->victim)->wake_at = world.now;
        trap->node = NULL;
        trap->victim = (struct process){0};
    }
}

static bool strike(struct trap *trap, struct error *err)
{
    static const char *const words[] = {"fails", "hangs", "is the last of its process", "meets a power cut",
                                        "is held"};
    struct task *task = now_in.task;
    enum mishap mishap = trap->mishap == MISHAP_KILL && task->in_kernel ? MISHAP_FAIL : trap->mishap;
    trace("* %s %s%s", call_name(trap->call), words[mishap], trap->after ? ", after its effect" : "");
    trap->struck++;
    trap->victim = task->process;
    world.struck[trap->call] = world.rough = true;
    world.lost_step |= mishap == MISHAP_FAIL || mishap == MISHAP_KILL;
    if (mishap == MISHAP_FAIL)
        return FAIL(err, FAULT_FAILED, "%s failed", call_name(trap->call));
    if (mishap == MISHAP_KILL)
        task_kill(task->process);
    else if (mishap == MISHAP_POWER_CUT)
        power_off(task->node);
    else if (mishap == MISHAP_HANG && world.now + trap->ms > world.hangs_end_at)
        world.hangs_end_at = world.now + trap->ms;
    block_until(mishap == MISHAP_HANG ? world.now + trap->ms : NEVER);
    return true;
}

bool fake_end(struct error *err)
{
    if (now_in.task == NULL || on_stack->pending == NULL)
        return true;
    struct trap *trap = on_stack->pending;
    on_stack->pending = NULL;
    return trap->node == NULL || strike(trap, err);
}

bool fake_begin(enum fake_call call, const char *path, struct error *err)
{
    if (now_in.task == NULL)
        return true;
    fake_end(NULL);
    /* A call that starts a program takes longer, and others may get in between any two calls. */
    if (call > CALL_drbd_state || random_between(0, 7) == 0)
        clock_sleep(random_between(0, call > CALL_drbd_state ? 10 : 2));
    for (struct trap *trap = traps; trap < traps + trap_count; trap++) {
        if (trap->call != call || trap->node != now_in.node || (trap->skip < 0 && !trap->lasting) ||
            (trap->process != NULL && !text_is(trap->process, now_in.task->name)) ||
            (trap->path != NULL && !text_ends(path, trap->path)) || trap->skip-- > 0)
            continue;
        if (!trap->after)
            return strike(trap, err);
        on_stack->pending = trap;
        break;
    }
    return true;
}

/* The fakes of base/clock.h and system/broker/process.h. */

int64_t clock_now(void)
{
    return world.now;
}

int64_t clock_wall(void)
{
    return world.now;
}

void clock_sleep(int ms)
{
    block_until(world.now + ms);
}

bool process_alive(struct process process)
{
    return find(process) != NULL;
}

struct process process_identify(pid_t pid)
{
    int index = pid - FIRST_PID;
    return index >= 0 && index < slots_used && slots[index].alive ? slots[index].task.process
                                                                  : (struct process){0};
}

bool process_await_end(struct process process, int wait_ms)
{
    task_await(process, wait_ms);
    return !process_alive(process);
}
