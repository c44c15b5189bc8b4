/* Runs the schedules and the cases. Each runs in a child process, which may crash, and leaks what its killed
 * processes held. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/cases.h"

#define BATCH 100
#define WORKERS_MAX 64
#define FAILURES_SHOWN 10
/* So many schedules reach every milestone, and ten times as many strike every call, unless the fakes have
 * stopped exercising one. */
#define THOROUGH_SCHEDULES INT64_C(2000)

/* Shared with the children. */
struct totals {
    _Atomic int64_t next_batch, failures, first_failure;
    _Atomic int64_t seen[MILESTONE_KINDS], struck[CALL_KINDS];
    int64_t seed_of[WORKERS_MAX];
};

static bool child_succeeds(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static int verdict(void)
{
    return world.failure.s[0] != '\0';
}

static int replay(int64_t seed)
{
    schedule_run((uint64_t)seed, true);
    return verdict();
}

static void note_failure(struct totals *totals, int64_t seed, const char *why)
{
    if (totals->failures++ == 0)
        totals->first_failure = seed;
    if (totals->failures <= FAILURES_SHOWN)
        printf("FAILED: --seed %" PRId64 ": %s\n", seed, why);
}

static void run_batch(struct totals *totals, int64_t *seed, int64_t last)
{
    for (; *seed <= last; ++*seed) {
        schedule_run((uint64_t)*seed, false);
        for (int i = 0; i < MILESTONE_KINDS; i++)
            totals->seen[i] += world.saw[i];
        for (int i = 0; i < CALL_KINDS; i++)
            totals->struck[i] += world.struck[i];
        if (verdict() != 0)
            note_failure(totals, *seed, world.failure.s);
    }
}

static void work(struct totals *totals, int64_t *seed, int64_t schedules)
{
    while ((*seed = totals->next_batch++ * BATCH + 1) <= schedules) {
        int64_t last = *seed + BATCH - 1 < schedules ? *seed + BATCH - 1 : schedules;
        while (*seed <= last) {
            pid_t child = fork();
            if (child == 0) {
                run_batch(totals, seed, last);
                _exit(0);
            }
            if (!child_succeeds(child))
                note_failure(totals, (*seed)++, "the code crashed");
        }
    }
}

static bool report_coverage(const struct totals *totals, int64_t schedules)
{
#define AS_TEXT(name, text) text,
    static const char *const names[] = {MILESTONES(AS_TEXT)};
    bool reached = true;
    for (int i = 0; i < MILESTONE_KINDS; i++) {
        printf("%8" PRId64 " with %s\n", totals->seen[i], names[i]);
        reached = reached && (totals->seen[i] > 0 || schedules < THOROUGH_SCHEDULES);
    }
    printf("Schedules in which a call went wrong:");
    for (int i = 0; i < CALL_KINDS; i++) {
        printf("%s%s %" PRId64, i % 5 == 0 ? "\n  " : ", ", call_name(i), totals->struck[i]);
        reached = reached && (totals->struck[i] > 0 || schedules < 10 * THOROUGH_SCHEDULES);
    }
    putchar('\n');
    return reached;
}

static int explore(int64_t schedules)
{
    struct totals *totals =
        mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    long workers = sysconf(_SC_NPROCESSORS_ONLN);
    for (int i = 0; i < workers && i < WORKERS_MAX; i++) {
        if (fork() == 0) {
            work(totals, &totals->seed_of[i], schedules);
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
    bool finished = totals->next_batch * BATCH >= schedules;
    if (totals->failures > 0) {
        printf("\nThe trace of seed %" PRId64 ":\n", totals->first_failure);
        pid_t child = fork();
        if (child == 0)
            _exit(replay(totals->first_failure));
        child_succeeds(child);
    }
    bool reached = report_coverage(totals, schedules);
    if (!reached)
        puts("FAILED: the schedules no longer reach every case");
    printf("%" PRId64 " schedules, %" PRId64 " failed\n", schedules, totals->failures);
    return totals->failures > 0 || !reached || !finished;
}

static bool passes(const struct test_case *test, bool tracing)
{
    pid_t child = fork();
    if (child == 0) {
        case_run(test, tracing);
        if (verdict() != 0 && !tracing)
            printf("FAILED: --case %s: %s\n", test->name, world.failure.s);
        _exit(verdict());
    }
    return child_succeeds(child);
}

/* name is NULL for all of them. */
static int run_cases(const char *name)
{
    int count = 0;
    int failures = 0;
    for (const struct test_case *test = first_case; test != NULL; test = test->next) {
        if (name != NULL && !text_is(name, test->name))
            continue;
        count++;
        if (!passes(test, name != NULL) && failures++ == 0 && name == NULL)
            passes(test, true);
    }
    printf("%d cases, %d failed\n", count, failures);
    return failures > 0 || count == 0;
}

int main(int argc, char **argv)
{
    int64_t number;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 2 && text_is(argv[1], "--cases"))
        return run_cases(NULL);
    if (argc == 3 && text_is(argv[1], "--case"))
        return run_cases(argv[2]);
    if (argc == 3 && text_to_int(argv[2], 1, INT32_MAX, &number)) {
        if (text_is(argv[1], "--seed"))
            return replay(number);
        if (text_is(argv[1], "--schedules"))
            return explore(number);
    }
    fputs("usage: sim --schedules N   run the seeds from 1 to N\n"
          "       sim --seed N        replay one seed, with a trace\n"
          "       sim --cases         run the written cases\n"
          "       sim --case NAME     run one of them, with a trace\n",
          stderr);
    return 2;
}
