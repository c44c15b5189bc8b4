#include <stdlib.h>
#include <string.h>

#include "addons/router/balance.h"
#include "addons/router/rules_file.h"
#include "tests/fuzz/property.h"
#include "tests/unit/check.h"

/* A queue manager that hosts Q, behind a channel of its name. */
#define HOST(qm, channel, queue) "[channel " qm "]\nqmgr = " qm "\n" channel "\n[queue Q@" qm "]\n" queue "\n"

/* "A:2 B:1", or the error. */
static struct text shares(const char *file, struct workload *load, const char *queue, int puts)
{
    struct text counts = {""};
    struct choice choice;
    int taken[ROUTING_CHANNEL_MAX] = {0};
    AUTO_ROUTING struct routing *rules = rules_file_parse("f", file, &problem);
    while (rules != NULL && puts > 0 && balance_choose(rules, load, queue, &choice, &problem)) {
        balance_use(load, choice.chosen->channel);
        taken[choice.chosen->channel]++;
        puts--;
    }
    if (rules == NULL || puts > 0)
        return text_of("%s", problem.text);
    for (int i = 0; i < rules->channel_count; i++)
        if (taken[i] > 0)
            TEXT_APPEND(counts.s, "%s%s:%d", counts.s[0] != '\0' ? " " : "", rules->channels[i].name,
                        taken[i]);
    return counts;
}

TEST(the_vectors)
{
#define TWO HOST("NEWYORK", "", "") HOST("TORONTO", "", "")
#define TOKYO "[channel FAST]\nqmgr = TOKYO\nnetprty = 2\n" HOST("TOKYO", "netprty = 1", "")
#define TOP_DISABLED HOST("A", "clwlrank = 1", "put = disabled") HOST("B", "", "")
    static const struct {
        const char *file;
        enum channel_state first;
        const char *shares;
    } rows[] = {
        {"[router]\nlocal = PARIS\n" TWO, CHANNEL_RUNNING, "NEWYORK:3 TORONTO:3"},
        {"[router]\nlocal = PARIS\nclwluseq = any\n" TWO HOST("PARIS", "", ""), CHANNEL_RUNNING,
         "NEWYORK:2 TORONTO:2 PARIS:2"},
        {"[router]\nlocal = PARIS\n" TWO HOST("PARIS", "", ""), CHANNEL_RUNNING, "PARIS:6"},
        {"[router]\nlocal = PARIS\n" TWO HOST("PARIS", "", "clwluseq = any"), CHANNEL_RUNNING,
         "NEWYORK:2 TORONTO:2 PARIS:2"},
        {"[router]\nlocal = PARIS\nclwluseq = any\n" TWO HOST("PARIS", "", "clwluseq = local"),
         CHANNEL_RUNNING, "PARIS:6"},
        {HOST("A", "clwlwght = 2", "") HOST("B", "clwlwght = 1", ""), CHANNEL_RUNNING, "A:4 B:2"},
        {TOKYO, CHANNEL_RUNNING, "FAST:6"},
        {TOKYO, CHANNEL_RETRYING, "TOKYO:6"},
        {TOKYO HOST("B", "", ""), CHANNEL_RUNNING, "FAST:3 B:3"},
        {HOST("A", "clwlprty = 2", "") HOST("B", "clwlprty = 1", ""), CHANNEL_RETRYING, "B:6"},
        {HOST("A", "clwlrank = 2", "") HOST("B", "clwlrank = 1", ""), CHANNEL_RETRYING, "A:6"},
        {TOP_DISABLED, CHANNEL_RUNNING, "B:6"},
        {"[router]\norder = rank-first\n" TOP_DISABLED, CHANNEL_RUNNING,
         "a put to Q is refused at step 1 (queue PUT): the queue is put-disabled on every channel that is "
         "left"},
        {TWO "[qmgr NEWYORK]\nsuspended = yes\n[qmgr TORONTO]\nsuspended = yes", CHANNEL_RUNNING,
         "NEWYORK:3 TORONTO:3"},
        {TWO HOST("C", "", "") "[router]\nclwlmruc = 2", CHANNEL_RUNNING, "NEWYORK:3 TORONTO:3"},
        {"[channel A]\nqmgr = A\n[alias Q@A]\n" HOST("B", "", ""), CHANNEL_RUNNING, "A:3 B:3"},
        {"[channel A]\nqmgr = A\n[queue *@A]\n[queue R@A]\nput = disabled", CHANNEL_RUNNING, "A:6"},
        {"[channel A]\nqmgr = A\n[queue *@A]\n" HOST("B", "", ""), CHANNEL_RUNNING, "B:6"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("row %zu", i);
        CHECK_TEXT(shares(rows[i].file, &(struct workload){.states = {rows[i].first}}, "Q", 6).s,
                   rows[i].shares);
    }
}

TEST(the_tiers_of_channel_states)
{
    static const char *const tiers[] = {"running inactive", "binding initializing starting stopping",
                                        "retrying", "requesting paused stopped"};
    int tier_of[CHANNEL_STATES] = {0};
    for (int state = 0; state < CHANNEL_STATES; state++)
        while (strstr(tiers[tier_of[state]], channel_state_name(state)) == NULL)
            tier_of[state]++;
    for (int a = 0; a < CHANNEL_STATES; a++) {
        for (int b = 0; b < CHANNEL_STATES; b++) {
            check_row("%s and %s", channel_state_name(a), channel_state_name(b));
            CHECK_TEXT(
                shares(HOST("A", "", "") HOST("B", "", ""), &(struct workload){.states = {a, b}}, "Q", 2).s,
                tier_of[a] == tier_of[b]  ? "A:1 B:1"
                : tier_of[a] < tier_of[b] ? "A:2"
                                          : "B:2");
        }
    }
}

/* Two channels that differ in nothing yet. Only NETPRTY needs them to lead to one queue manager. */
static struct routing *twins(int order, bool one_qmgr)
{
    struct routing *rules = must(rules_file_parse(
        "f", one_qmgr ? HOST("A", "", "") "[channel B]\nqmgr = A" : HOST("A", "", "") HOST("B", "", ""),
        NULL));
    rules->order = order;
    return rules;
}

/* Makes that step, and no other, prefer that channel. */
static void favour(struct routing *rules, struct workload *load, enum workload_step step, int winner)
{
    struct routing_channel *channel = &rules->channels[winner];
    int loser = 1 - winner, own = channel->qmgr, other = rules->channels[loser].qmgr;
    int *const raised[WORKLOAD_STEPS] = {
        [WORKLOAD_DRAINED] = &rules->qmgrs[other].drained,
        [WORKLOAD_QUEUE_PUT] = &rules->instances[other].put_disabled,
        [WORKLOAD_ALIAS_PUT] = &rules->instances[other].alias_disabled,
        [WORKLOAD_CHANNEL_RANK] = &channel->rank,
        [WORKLOAD_QUEUE_RANK] = &rules->instances[own].rank,
        [WORKLOAD_SUSPENDED] = &rules->qmgrs[other].suspended,
        [WORKLOAD_NET_PRIORITY] = &channel->net_priority,
        [WORKLOAD_CHANNEL_PRIORITY] = &channel->priority,
        [WORKLOAD_QUEUE_PRIORITY] = &rules->instances[own].priority,
        [WORKLOAD_RECENT] = &rules->recent_channels,
    };
    if (raised[step] != NULL)
        *raised[step] = 1;
    if (step == WORKLOAD_LOCAL)
        TEXT_COPY(rules->local, channel->qmgr_name);
    if (step == WORKLOAD_STATE)
        load->states[loser] = CHANNEL_RETRYING;
    if (step == WORKLOAD_RECENT)
        load->last_use[winner] = 1;
    if (step == WORKLOAD_WEIGHT)
        load->uses[loser] = 1;
}

static bool of_channels(int step)
{
    return step == 4 || step == 7 || step == 8 || step == 9 || step >= 11;
}

/* The step prefers B, and each later one in turn prefers A. So it fails if the step is dropped or moved
 * later, and the test of the step that it passes fails if it is moved earlier. */
static void check_step(int step)
{
    static const int orders[][WORKLOAD_STEPS] = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
                                                 {0, 4, 5, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12}};
    for (int order = ORDER_CLASSIC; order <= ORDER_RANK_FIRST; order++) {
        for (const int *rival = orders[order] + WORKLOAD_STEPS - 1;; rival--) {
            bool one_qmgr = step == 8 || *rival == 8;
            if (one_qmgr && !(of_channels(step) && of_channels(*rival)) && *rival != step)
                continue;
            check_row("order %d, against step %d", order, *rival);
            AUTO_ROUTING struct routing *rules = twins(order, one_qmgr);
            struct workload load = {0};
            struct choice choice;
            favour(rules, &load, step, 1);
            if (*rival != step)
                favour(rules, &load, *rival, 0);
            bool placed = balance_choose(rules, &load, "Q", &choice, &problem);
            CHECK_INT(choice.candidates[0].removed_by, step);
            if (*rival != step && *rival <= WORKLOAD_ALIAS_PUT)
                CHECK_FAILS(placed, FAULT_REFUSED, text_of("at step %d ", *rival).s);
            else
                CHECK(placed && choice.chosen->channel == 1);
            if (*rival == step)
                break;
        }
    }
}

#define STEP_TEST(number)                                                                                    \
    TEST(step_##number##_outweighs_all_later_ones)                                                           \
    {                                                                                                        \
        check_step(number);                                                                                  \
    }
/* clang-format off */
STEP_TEST(0) STEP_TEST(1) STEP_TEST(2) STEP_TEST(3) STEP_TEST(4) STEP_TEST(5) STEP_TEST(6)
STEP_TEST(7) STEP_TEST(8) STEP_TEST(9) STEP_TEST(10) STEP_TEST(11) STEP_TEST(12)
    /* clang-format on */

    TEST(use_is_counted_for_each_channel_across_queues)
{
    const char *file = HOST("A", "", "") HOST("B", "", "") "[queue ONLY@A]";
    struct workload load = {0};
    CHECK_TEXT(shares(file, &load, "ONLY", 4).s, "A:4");
    CHECK_TEXT(shares(file, &load, "Q", 6).s, "A:1 B:5");
    CHECK_TEXT(shares(file, &load, "ONLY", 100).s, "A:100");
    balance_reset_counts(&load);
    CHECK_TEXT(shares(file, &load, "Q", 1).s, "B:1"); /* the least recently used */
    CHECK_TEXT(shares(file, &load, "Q", 5).s, "A:3 B:2");
    CHECK_HAS(shares(file, &load, "q", 1).s, "no queue manager hosts q");
    balance_reset_counts(&load);
    CHECK_TEXT(shares(file, &load, NULL, 2).s, "A:1 B:1");
}

TEST(a_put_that_follows_another_still_needs_its_queue)
{
    AUTO_ROUTING struct routing *rules = must(rules_file_parse(
        "f", HOST("A", "", "") HOST("B", "", "put = disabled") "[queue R@B]\n[qmgr A]\ndrained = yes", NULL));
    CHECK_OK(balance_allows(rules, "Q", 0, &problem));
    CHECK_FAILS(balance_allows(rules, "Q", 1, &problem), FAULT_REFUSED, "step 1");
    CHECK_FAILS(balance_allows(rules, "R", 0, &problem), FAULT_NOT_FOUND, "A does not host R");
}

#define QMGRS 4
#define CHANNELS 7

/* Most attributes keep their default, so that the late steps have something left to decide. */
static int seldom(uint64_t *random, size_t limit)
{
    return random_below(random, 6) == 0 ? (int)random_below(random, limit) : 0;
}

static struct routing *random_rules(uint64_t *random, struct workload *load)
{
    char file[4096];
    TEXT_FORMAT(file, "[router]\norder = %s\nlocal = M%d\nclwlmruc = %d\n",
                random_below(random, 2) ? "classic" : "rank-first", (int)random_below(random, 5 * QMGRS),
                CHANNELS - seldom(random, CHANNELS));
    for (int i = 0; i < CHANNELS; i++) {
        TEXT_APPEND(file,
                    "[channel C%d]\nqmgr = M%d\nclwlwght = %d\nclwlrank = %d\nnetprty = %d\nclwlprty = %d\n",
                    i, i % QMGRS, 1 + (int)random_below(random, 99), seldom(random, 2), seldom(random, 3),
                    seldom(random, 2));
        load->states[i] = seldom(random, CHANNEL_STATES);
    }
    for (int i = 0; i < QMGRS; i++) {
        TEXT_APPEND(file, "[queue Q@M%d]\nput = %s\nclwlrank = %d\nclwlprty = %d\n", i,
                    seldom(random, 9) ? "disabled" : "enabled", seldom(random, 2), seldom(random, 2));
        load->suspended[i] = seldom(random, 9) != 0;
    }
    return must(rules_file_parse("f", file, NULL));
}

/* Steps 3 to 7 as one number: narrowing by each in turn is the same as comparing digit by digit. */
static int standing(const struct routing *rules, const struct workload *load, int index)
{
    static const int tiers[CHANNEL_STATES] = {3, 3, 2, 2, 2, 2, 1, 0, 0, 0};
    const struct routing_channel *channel = &rules->channels[index];
    const struct routing_instance *queue = &rules->instances[channel->qmgr];
    int rank = 10 * channel->rank + queue->rank;
    int put = 10 * !queue->put_disabled + text_is(channel->qmgr_name, rules->local);
    return 100 * (rules->order == ORDER_CLASSIC ? 100 * put + rank : 100 * rank + put) +
           10 * !load->suspended[channel->qmgr] + tiers[load->states[index]];
}

/* The channels that reach step 11, as bits. */
static unsigned model(const struct routing *rules, const struct workload *load)
{
    int priority[CHANNELS], best = 0;
    for (int i = 0; i < CHANNELS; i++) {
        const struct routing_channel *own = &rules->channels[i];
        bool beaten = rules->instances[own->qmgr].put_disabled;
        for (int other = 0; other < CHANNELS; other++) {
            int lead = standing(rules, load, other) - standing(rules, load, i);
            beaten = beaten || lead > 0 ||
                     (lead == 0 && rules->channels[other].qmgr == own->qmgr &&
                      rules->channels[other].net_priority > own->net_priority);
        }
        priority[i] = beaten ? -1 : 10 * own->priority + rules->instances[own->qmgr].priority;
        best = priority[i] > best ? priority[i] : best;
    }
    unsigned eligible = 0;
    for (int i = 0; i < CHANNELS; i++)
        eligible |= (unsigned)(priority[i] == best) << i;
    return eligible;
}

/* After as many puts as the weights add up to, each has had exactly its weight. */
TEST(random_rules_agree_with_a_model_and_share_exactly)
{
    int refused = 0, shared = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        check_row("seed %d", (int)seed);
        uint64_t random = seed;
        struct workload load = {0};
        struct choice choice;
        AUTO_ROUTING struct routing *rules = random_rules(&random, &load);
        unsigned eligible = model(rules, &load);
        int weights[CHANNELS] = {0}, total = 0, count = 0;
        for (int i = 0; i < CHANNELS; i++)
            if ((eligible >> i & 1) != 0 && count++ < rules->recent_channels)
                total += weights[i] = rules->channels[i].weight;
        REQUIRE(CHECK_INT(balance_choose(rules, &load, "Q", &choice, NULL), eligible != 0));
        for (int put = 0; put < total && balance_choose(rules, &load, "Q", &choice, NULL); put++)
            balance_use(&load, choice.chosen->channel);
        for (int i = 0; i < CHANNELS; i++)
            REQUIRE(CHECK_INT(load.uses[i], weights[i]));
        refused += eligible == 0;
        shared += count > 1;
    }
    CHECK(refused > 20 && shared > 500);
}
