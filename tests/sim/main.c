#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/world.h"

#define SELF_CHECK_SCHEDULES 2000
#define FAILURES_SHOWN 10
/* So many schedules reach every milestone, unless the model has stopped exercising it. */
#define THOROUGH_SCHEDULES 2000

static int replay(int64_t seed)
{
    return schedule_run((uint64_t)seed, (struct options){.trace = true})->failure.s[0] != '\0';
}

static bool caught(enum defect defect, const char *what, const char *failure)
{
    for (int seed = 1; seed <= SELF_CHECK_SCHEDULES; seed++) {
        const struct world *world = schedule_run((uint64_t)seed, (struct options){.defect = defect});
        if (strstr(world->failure.s, failure) != NULL) {
            printf("The oracle catches %s with seed %d: %s\n", what, seed, world->failure.s);
            return true;
        }
    }
    printf("FAILED: the oracle does not catch %s\n", what);
    return false;
}

static int self_check(void)
{
    static const struct {
        enum defect defect;
        const char *what, *failure;
    } checks[] = {
        {DEFECT_RECKLESS_HOOK, "a hook that always proceeds", "serves without an acknowledged write"},
        {DEFECT_NO_CLAIMS, "a build without claims", "both nodes can complete writes"},
        {DEFECT_NO_CLAIMS, "a build without claims", "serves without an acknowledged write"},
        {DEFECT_NO_DEFERRAL, "a standby that does not defer", "was serving and has lost"},
    };
    int missed = 0;
    for (size_t i = 0; i < COUNT(checks); i++)
        missed += !caught(checks[i].defect, checks[i].what, checks[i].failure);
    return missed > 0;
}

static int explore(const char *program, int64_t schedules)
{
    static const char *const names[MILESTONES] = {
        [SAW_TAKEOVER] = "a takeover from a dead peer",
        [SAW_OUTDATE] = "a copy outdated on request",
        [SAW_RETRY] = "a hook that had to ask again",
        [SAW_REFUSAL] = "a refused promotion",
        [SAW_LET_GO] = "a frozen primary that let go",
        [SAW_STORED_FLAG] = "a promotion that skipped the hook",
        [SAW_BROKEN_RESYNC] = "an interrupted resync",
        [SAW_PARTITION] = "a partition",
        [SAW_LATE_OUTDATE] = "a copy outdated by the monitor",
        [SAW_LATE_PARTITION] = "a partition found by the monitor",
        [SAW_STALL_ENDED] = "a stalled resync that got a new connection",
        [SAW_WITNESS] = "a witness",
        [SAW_CLAIM] = "a claim that succeeded",
        [SAW_CLAIM_LOST] = "a node that found its peer the sole owner",
        [SAW_DEFERRAL] = "a claim left to the peer",
        [SAW_STALE_SWAP] = "a swap of a record that had changed",
        [SAW_LOST_REPLY] = "a swap whose reply was lost",
        [SAW_RECORD_REMADE] = "a lost record made anew",
        [SAW_GUARDED_CLAIM] = "a claim by a promotion that skipped the hook",
        [SAW_UNMUTE] = "a muted broker that was heard again",
        [SAW_WITNESS_LOSS] = "a healthy pair that lost only its witness",
        [SAW_SPLIT] = "a healthy pair that lost every link between its nodes",
        [SAW_NODE_LOSS] = "a healthy pair that lost one node",
    };
    int64_t seen[MILESTONES] = {0};
    int64_t failures = 0;
    for (int64_t seed = 1; seed <= schedules; seed++) {
        const struct world *world = schedule_run((uint64_t)seed, (struct options){0});
        for (int i = 0; i < MILESTONES; i++)
            seen[i] += world->saw[i];
        if (world->failure.s[0] != '\0' && ++failures <= FAILURES_SHOWN)
            printf("FAILED: %s --seed %" PRId64 ": %s\n", program, seed, world->failure.s);
    }
    printf("%" PRId64 " schedules, %" PRId64 " failed\n", schedules, failures);
    bool reached = true;
    for (int i = 0; i < MILESTONES; i++) {
        printf("%8" PRId64 " with %s\n", seen[i], names[i]);
        reached = reached && (seen[i] > 0 || schedules < THOROUGH_SCHEDULES);
    }
    if (!reached)
        puts("FAILED: the schedules no longer reach every case");
    return failures > 0 || !reached;
}

int main(int argc, char **argv)
{
    int64_t number;
    if (argc == 2 && text_is(argv[1], "--self-check"))
        return self_check();
    if (argc == 3 && text_to_int(argv[2], 1, INT32_MAX, &number)) {
        if (text_is(argv[1], "--seed"))
            return replay(number);
        if (text_is(argv[1], "--schedules"))
            return explore(argv[0], number);
    }
    fprintf(stderr,
            "usage: %s --schedules N   run the seeds from 1 to N\n"
            "       %s --seed N        replay one seed, with a trace\n"
            "       %s --self-check    show that the oracle catches unsafe builds\n",
            argv[0], argv[0], argv[0]);
    return 2;
}
