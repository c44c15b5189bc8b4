/* The fail-back policy. */
#include "tests/sim/cases.h"

static void lose_and_regain(struct node *alpha, struct node *beta, int fail_back_s)
{
    world.unmanaged = false;
    world.qm.fail_back_s = fail_back_s;
    pass_time(1000);
    power_off(alpha);
    UNTIL(serves(beta));
    power_on(alpha);
    UNTIL(alpha->ram.entry.score > 0);
}

static void expect_to_stay(struct node *node, int ms)
{
    for (int64_t end = world.now + ms; judging() && world.now < end; world_step())
        EXPECT(serves(node));
}

CASE(a_node_that_never_fails_back_still_takes_over)
{
    lose_and_regain(alpha, beta, FAIL_BACK_NEVER);
    expect_to_stay(beta, 2 * PATIENCE_MS);
    power_off(beta);
    UNTIL(serves(alpha));
}

CASE(a_lapse_starts_the_time_to_a_fail_back_again)
{
    lose_and_regain(alpha, beta, 40);
    expect_to_stay(beta, 30000);
    power_off(alpha);
    power_on(alpha);
    UNTIL(alpha->ram.entry.score > 0 && serves(beta));
    expect_to_stay(beta, 30000);
    UNTIL(serves(alpha));
}
