/* An exhaustive check of the witness's ownership protocol. See world.h. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/model/cables.h"
#include "tests/model/search.h"

#define FAULTS_MAX 99

static const char USAGE[] =
    "usage: model [--faults N] [--wild-faults N] [--without SAFEGUARD [--script LETTERS]] [--trace]\n"
    "  --faults N           the most faults in one history, with stops and demotions counted as faults\n"
    "  --wild-faults N      the same where Pacemaker stops and demotes without limit\n"
    "  --without SAFEGUARD  only search the protocol without it, or with 'none' the whole protocol\n"
    "  --script LETTERS     try these faults in this order; every run prints their letters\n"
    "  --trace              print the steps of each counter-example\n";

struct options {
    int faults, wild_faults;
    const char *script;
    bool trace;
};

static void print_bounds(void)
{
    puts(
        "Two nodes, a witness and one queue manager, from a healthy state.\n"
        "Faults: p power cut, l broken DRBD link, h half-made connection, d disk failure, n start without\n"
        "  the disk, r fence request that arrives after its sender gave up, w witness loses its records\n"
        "  (once), f forced promotion while the peer is off (once), s Pacemaker stops, m Pacemaker demotes.\n"
        "  In place of w: o witness is restored to an epoch below one that both nodes have seen.\n"
        "Without limit: writes, epochs, pauses, boots, starts, promotions, silence, late swaps.\n"
        "Left out: a third fence-peer hook on one node.\n"
        "A partition is allowed after a force, and after a promotion whose disk changed under it.\n");
}

static bool check_protocol(struct rules rules, int faults)
{
    struct outcome outcome = search_safety(rules, faults, true);
    printf("  %-4s up to %d faults, %s: %s in %zu states\n", outcome.violation ? "FAIL" : "ok", faults,
           rules.calm ? "counting stops and demotions" : "and any stops and demotions",
           violation_text(outcome.violation), outcome.states);
    return outcome.violation == VIOLATION_NONE;
}

static bool check_whole(const struct options *options)
{
    puts("The whole protocol");
    return check_protocol((struct rules){.calm = true}, options->faults) &&
           check_protocol((struct rules){0}, options->wild_faults);
}

static bool check_removal(enum safeguard safeguard, const struct options *options)
{
    const struct safeguard_entry *entry = &SAFEGUARDS[safeguard];
    struct rules rules = {.calm = true, .script = options->script != NULL ? options->script : entry->script};
    int faults = (int)strlen(rules.script);
    rules.removed = safeguard;
    rules.only_data = !entry->partition_only;
    struct outcome outcome = search_safety(rules, faults, options->trace);
    bool good = outcome.violation != VIOLATION_NONE;
    printf("  %-4s %-16s %s\n%24swithout it: %s (faults %s, %d steps, %zu states)\n", good ? "ok" : "FAIL",
           entry->name, entry->rule, "", violation_text(outcome.violation), rules.script, outcome.steps,
           outcome.states);
    return good;
}

static bool check_removals(const struct options *options)
{
    bool good = true;
    for (int hole = 0; hole <= HOLE_COUNT; hole++) {
        printf("\n%s\n", HOLES[hole]);
        for (int safeguard = GUARD_NONE + 1; safeguard < GUARD_COUNT; safeguard++)
            if (SAFEGUARDS[safeguard].hole == hole)
                good &= check_removal(safeguard, options);
    }
    return good;
}

static bool check_all(const struct options *options)
{
    bool good = check_whole(options);
    puts("\nService stays within reach when");
    good &= search_progress(true);
    good &= cables_check();
    return check_removals(options) && good;
}

static int safeguard_named(const char *name)
{
    for (int safeguard = 0; safeguard < GUARD_COUNT; safeguard++)
        if (strcmp(SAFEGUARDS[safeguard].name, name) == 0)
            return safeguard;
    return -1;
}

static int usage(void)
{
    fprintf(stderr, "%sSafeguards:", USAGE);
    for (int safeguard = 0; safeguard < GUARD_COUNT; safeguard++)
        fprintf(stderr, " %s", SAFEGUARDS[safeguard].name);
    fputc('\n', stderr);
    return 2;
}

static int count_in(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    return end == text || *end != '\0' || number > FAULTS_MAX || number < 0 ? -1 : (int)number;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"faults", required_argument, NULL, 'f'},  {"wild-faults", required_argument, NULL, 'F'},
        {"without", required_argument, NULL, 'w'}, {"script", required_argument, NULL, 's'},
        {"trace", no_argument, NULL, 't'},         {0}};
    struct options options = {.faults = 3};
    int only = -1;
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'f')
            options.faults = count_in(optarg);
        else if (option == 'F')
            options.wild_faults = count_in(optarg);
        else if (option == 's')
            options.script = optarg;
        else if (option == 't')
            options.trace = true;
        else if (option != 'w' || (only = safeguard_named(optarg)) < 0)
            return usage();
    }
    if (optind != argc || options.faults < 0 || options.wild_faults < 0 ||
        (options.script != NULL && only <= GUARD_NONE))
        return usage();

    setvbuf(stdout, NULL, _IOLBF, 0);
    print_bounds();
    bool good = only < 0             ? check_all(&options)
                : only == GUARD_NONE ? check_whole(&options)
                                     : check_removal(only, &options);
    puts(good ? "\nThe model check passed." : "\nThe model check FAILED.");
    return good ? 0 : 1;
}
