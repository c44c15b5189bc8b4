/* Written schedules, for what random ones reach too seldom: one for each safeguard of the protocol and for
 * each fault that was found in it. Each starts with a healthy pair in which alpha serves, and the oracle
 * watches them all. Pacemaker does nothing unless a case lets it, so a case can promote what no score would.
 */
#pragma once

#include "resource-agents/ocf.h"
#include "tests/sim/world.h"

#define PATIENCE_MS 60000
/* Longer than a node needs for anything that it is going to do. */
#define A_WHILE_MS 15000

#define EXPECT(condition) ((condition) ? (void)0 : oracle_fail("line %d: expected %s", __LINE__, #condition))
#define UNTIL(condition)                                                                                     \
    do {                                                                                                     \
        for (int64_t end = world.now + PATIENCE_MS; judging() && !(condition); world_step())                 \
            if (world.now > end)                                                                             \
                oracle_fail("line %d: waited in vain for %s", __LINE__, #condition);                         \
    } while (0)

struct test_case {
    const char *name;
    bool witness;
    void (*run)(struct node *alpha, struct node *beta);
    struct test_case *next;
};
extern struct test_case *first_case;
void case_add(struct test_case *test);
void case_run(const struct test_case *test, bool tracing);

#define CASE_OF(name, witness)                                                                               \
    static void name(struct node *alpha, struct node *beta);                                                 \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        static struct test_case test = {#name, witness, name, NULL};                                         \
        case_add(&test);                                                                                     \
    }                                                                                                        \
    static void name(__attribute__((unused)) struct node *alpha, __attribute__((unused)) struct node *beta)
#define CASE(name) CASE_OF(name, true)
#define CASE_WITHOUT_WITNESS(name) CASE_OF(name, false)

/* The steps that cases share. The first four run an agent or a function, and leave its exit status here. */
extern int last_status;
struct process begin(struct node *node, enum resource resource, const char *action);
bool succeeded(struct process process);
bool run(struct node *node, enum resource resource, const char *action);
struct process call(struct node *node, int (*function)(struct task *task));
bool marked(struct node *node, enum mark mark);
const struct trap *hold(struct node *node, const char *process, enum fake_call at, bool after);
void always_fail(struct node *node, enum fake_call at, const char *path);
bool writes_alone(const struct node *node);
void split(struct node *serving);
void mend_all(void);
void step_down(struct node *node);

/* Leaves alpha frozen and cut off, and beta serving. */
void replace(struct node *alpha, struct node *beta);

/* The link fails when the target has finished and the source has not heard so. The source then writes alone
 * without a hook, beside an UpToDate copy, and the witness knows nothing. */
void break_resync_at_its_end(struct node *alpha, struct node *beta, bool unnoticed);
void expect_frozen_when_cut_off(struct node *node);
