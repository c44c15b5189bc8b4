#include "tests/sim/cases.h"

struct test_case *first_case;

void case_add(struct test_case *test)
{
    struct test_case **end = &first_case;
    while (*end != NULL)
        end = &(*end)->next;
    *end = test;
}

void case_run(const struct test_case *test, bool tracing)
{
    world_init(0, test->witness, tracing);
    rest();
    oracle_at_end();
    world.unmanaged = world.rough = true;
    world_step();
    test->run(&world.nodes[0], &world.nodes[1]);
}

int last_status;

static void note_status(const struct task *task, int status)
{
    (void)task;
    last_status = status;
}

struct process begin(struct node *node, enum resource resource, const char *action)
{
    return agent_start(node, resource, action, note_status);
}

bool succeeded(struct process process)
{
    UNTIL(!process_alive(process));
    return last_status == OCF_SUCCESS;
}

bool run(struct node *node, enum resource resource, const char *action)
{
    return succeeded(begin(node, resource, action));
}

struct process call(struct node *node, int (*function)(struct task *task))
{
    return task_start((struct task){node, "test", function, .ended = note_status});
}

bool marked(struct node *node, enum mark mark)
{
    struct visit before = visit_begin(node);
    bool set = mark_get(&world.qm, mark) != 0;
    visit_end(before);
    return set;
}

const struct trap *hold(struct node *node, const char *process, enum fake_call at, bool after)
{
    return trap_set((struct trap){node, at, MISHAP_HOLD, after, .process = process});
}

void always_fail(struct node *node, enum fake_call at, const char *path)
{
    trap_set((struct trap){node, at, MISHAP_FAIL, .path = path, .lasting = true});
}

bool writes_alone(const struct node *node)
{
    return serves(node) && !connected(node);
}

void split(struct node *serving)
{
    set_cables(CABLE_REPLICATION, true);
    UNTIL(writes_alone(serving));
}

void mend_all(void)
{
    set_cables(CABLE_REPLICATION, false);
    FOR_EACH_NODE (node)
        witness_set_cable(node, false);
}

void step_down(struct node *node)
{
    EXPECT(run(node, BROKER, "stop") && run(node, REPLICA, "demote"));
}

void replace(struct node *alpha, struct node *beta)
{
    cut_off(alpha);
    UNTIL(!connected(beta));
    EXPECT(run(beta, REPLICA, "promote") && run(beta, BROKER, "start"));
}

void break_resync_at_its_end(struct node *alpha, struct node *beta, bool unnoticed)
{
    witness_set_cable(alpha, true);
    set_cable(CABLE_REPLICATION, true);
    UNTIL(writes_alone(alpha));
    set_cable(CABLE_REPLICATION, false);
    UNTIL(beta->replication == REPLICATION_ESTABLISHED);
    beta->slow_to_notice = unnoticed;
    split(alpha);
}

void expect_frozen_when_cut_off(struct node *node)
{
    cut_off(node);
    pass_time(A_WHILE_MS);
    EXPECT(node->frozen);
}
