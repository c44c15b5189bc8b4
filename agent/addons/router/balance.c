#include "addons/router/balance.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int tier; /* higher is better */
} STATES[CHANNEL_STATES] = {
    [CHANNEL_RUNNING] = {"running", 3},   [CHANNEL_INACTIVE] = {"inactive", 3},
    [CHANNEL_BINDING] = {"binding", 2},   [CHANNEL_INITIALIZING] = {"initializing", 2},
    [CHANNEL_STARTING] = {"starting", 2}, [CHANNEL_STOPPING] = {"stopping", 2},
    [CHANNEL_RETRYING] = {"retrying", 1}, [CHANNEL_REQUESTING] = {"requesting", 0},
    [CHANNEL_PAUSED] = {"paused", 0},     [CHANNEL_STOPPED] = {"stopped", 0},
};

const char *channel_state_name(enum channel_state state)
{
    return STATES[state].name;
}

bool channel_state_parse(const char *name, enum channel_state *state, struct error *err)
{
    struct text known = {""};
    for (*state = 0; *state < CHANNEL_STATES; ++*state) {
        if (strcasecmp(name, STATES[*state].name) == 0)
            return true;
        TEXT_APPEND(known.s, "%s%s", *state > 0 ? ", " : "", STATES[*state].name);
    }
    return FAIL(err, FAULT_USAGE, "'%s' is not a channel state; give one of %s", text_printable(name).s,
                known.s);
}

/* How a step removes candidates by their scores. */
enum keep {
    KEEP_ALLOWED, /* those above 0, even if that is none */
    KEEP_BEST,
    KEEP_BEST_OF_QMGR,
    KEEP_RECENT,
    KEEP_ONE,
};

static const struct {
    const char *name;
    enum keep keep;
    const char *reason; /* NULL where the scores give it */
} STEPS[WORKLOAD_STEPS] = {
    [WORKLOAD_DRAINED] = {"drained", KEEP_ALLOWED, "its queue manager is drained"},
    [WORKLOAD_QUEUE_PUT] = {"queue PUT", KEEP_ALLOWED, "the queue is put-disabled"},
    [WORKLOAD_ALIAS_PUT] = {"alias PUT", KEEP_ALLOWED, "the alias is put-disabled"},
    [WORKLOAD_LOCAL] = {"CLWLUSEQ", KEEP_BEST, "the local instance is used"},
    [WORKLOAD_CHANNEL_RANK] = {"channel CLWLRANK", KEEP_BEST, NULL},
    [WORKLOAD_QUEUE_RANK] = {"queue CLWLRANK", KEEP_BEST, NULL},
    [WORKLOAD_SUSPENDED] = {"suspension", KEEP_BEST, "its queue manager is suspended"},
    [WORKLOAD_STATE] = {"channel state", KEEP_BEST, NULL},
    [WORKLOAD_NET_PRIORITY] = {"NETPRTY", KEEP_BEST_OF_QMGR, NULL},
    [WORKLOAD_CHANNEL_PRIORITY] = {"channel CLWLPRTY", KEEP_BEST, NULL},
    [WORKLOAD_QUEUE_PRIORITY] = {"queue CLWLPRTY", KEEP_BEST, NULL},
    [WORKLOAD_RECENT] = {"CLWLMRUC", KEEP_RECENT, "it is not among the most recently used"},
    [WORKLOAD_WEIGHT] = {"CLWLWGHT", KEEP_ONE, "another is next, by weight"},
};

static const enum workload_step ORDERS[][WORKLOAD_STEPS] = {
    [ORDER_CLASSIC] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
    [ORDER_RANK_FIRST] = {0, 4, 5, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12},
};

const char *balance_step_name(enum workload_step step)
{
    return STEPS[step].name;
}

const enum workload_step *balance_order(const struct routing *rules)
{
    return ORDERS[rules->order];
}

/* The candidates that no step has removed yet. */
struct pool {
    const struct routing *rules;
    const struct workload *load;
    int count;
    struct candidate *left[ROUTING_CHANNEL_MAX];
};

static bool used_locally(const struct routing *rules, const struct routing_instance *instance)
{
    return instance->queue_line != 0 && text_is(rules->qmgrs[instance->qmgr].name, rules->local) &&
           (instance->use_queue == USEQ_QMGR ? rules->use_queue : instance->use_queue) == USEQ_LOCAL;
}

static int64_t score_of(const struct pool *pool, const struct candidate *candidate, enum workload_step step)
{
    static const struct routing_instance plain;
    const struct routing_channel *channel = &pool->rules->channels[candidate->channel];
    const struct routing_qmgr *qmgr = &pool->rules->qmgrs[channel->qmgr];
    const struct routing_instance *instance = candidate->instance != NULL ? candidate->instance : &plain;
    switch (step) {
    case WORKLOAD_DRAINED:
        return !qmgr->drained;
    case WORKLOAD_QUEUE_PUT:
        return !instance->put_disabled;
    case WORKLOAD_ALIAS_PUT:
        return !instance->alias_disabled;
    case WORKLOAD_LOCAL:
        return used_locally(pool->rules, instance);
    case WORKLOAD_CHANNEL_RANK:
        return channel->rank;
    case WORKLOAD_QUEUE_RANK:
        return instance->rank;
    case WORKLOAD_SUSPENDED:
        return !qmgr->suspended && !pool->load->suspended[channel->qmgr];
    case WORKLOAD_STATE:
        return STATES[pool->load->states[candidate->channel]].tier;
    case WORKLOAD_NET_PRIORITY:
        return channel->net_priority;
    case WORKLOAD_CHANNEL_PRIORITY:
        return channel->priority;
    case WORKLOAD_QUEUE_PRIORITY:
        return instance->priority;
    default:
        return 0;
    }
}

static void demand_best(struct pool *pool, bool of_qmgr)
{
    int64_t best[ROUTING_CHANNEL_MAX];
    int group[ROUTING_CHANNEL_MAX];
    for (int i = 0; i < pool->count; i++) {
        group[i] = of_qmgr ? pool->rules->channels[pool->left[i]->channel].qmgr : 0;
        best[group[i]] = 0;
    }
    for (int i = 0; i < pool->count; i++)
        if (pool->left[i]->score > best[group[i]])
            best[group[i]] = pool->left[i]->score;
    for (int i = 0; i < pool->count; i++)
        pool->left[i]->needed = best[group[i]];
}

/* Of channels that were never used, the first in the file count as the more recent. */
static void mark_recent(struct pool *pool)
{
    int limit = pool->rules->recent_channels;
    for (int i = 0; i < pool->count; i++) {
        uint64_t own = pool->load->last_use[pool->left[i]->channel];
        int ahead = 0;
        for (int other = 0; pool->count > limit && other < pool->count; other++) {
            uint64_t theirs = pool->load->last_use[pool->left[other]->channel];
            ahead += theirs > own || (theirs == own && other < i);
        }
        pool->left[i]->score = ahead < limit;
    }
}

/* The fewest uses for its weight, and of those the least recently used. */
static void mark_next(struct pool *pool)
{
    const struct workload *load = pool->load;
    struct candidate *next = pool->left[0];
    for (int i = 1; i < pool->count; i++) {
        int a = pool->left[i]->channel, b = next->channel;
        uint64_t own = load->uses[a] * (uint64_t)pool->rules->channels[b].weight;
        uint64_t theirs = load->uses[b] * (uint64_t)pool->rules->channels[a].weight;
        if (own < theirs || (own == theirs && load->last_use[a] < load->last_use[b]))
            next = pool->left[i];
    }
    next->score = 1;
}

static void narrow(struct pool *pool, enum workload_step step)
{
    for (int i = 0; i < pool->count; i++) {
        pool->left[i]->score = score_of(pool, pool->left[i], step);
        pool->left[i]->needed = 1;
    }
    enum keep keep = STEPS[step].keep;
    if (keep == KEEP_BEST || keep == KEEP_BEST_OF_QMGR)
        demand_best(pool, keep == KEEP_BEST_OF_QMGR);
    else if (keep == KEEP_RECENT)
        mark_recent(pool);
    else if (keep == KEEP_ONE)
        mark_next(pool);
    int kept = 0;
    for (int i = 0; i < pool->count; i++) {
        if (pool->left[i]->score >= pool->left[i]->needed)
            pool->left[kept++] = pool->left[i];
        else
            pool->left[i]->removed_by = step;
    }
    pool->count = kept;
}

static void gather(const struct routing *rules, const char *queue, struct choice *choice)
{
    const struct routing_instance *hosted[ROUTING_CHANNEL_MAX];
    for (int i = 0; i < rules->qmgr_count; i++)
        hosted[i] = NULL;
    int count = 0;
    const struct routing_instance *first = queue != NULL ? routing_find_queue(rules, queue, &count) : NULL;
    for (int i = 0; i < count; i++)
        hosted[first[i].qmgr] = &first[i];
    choice->count = 0;
    choice->chosen = NULL;
    choice->refused_by = WORKLOAD_STEPS;
    for (int i = 0; i < rules->channel_count; i++)
        if (queue == NULL || hosted[rules->channels[i].qmgr] != NULL)
            choice->candidates[choice->count++] = (struct candidate){
                .channel = i, .instance = hosted[rules->channels[i].qmgr], .removed_by = WORKLOAD_STEPS};
}

static bool refuse(const char *queue, enum workload_step step, const char *where, struct error *err)
{
    return FAIL(err, FAULT_REFUSED, "a put to %s is refused at step %d (%s): %s %s",
                queue != NULL ? text_printable(queue).s : "any queue", step, STEPS[step].name,
                STEPS[step].reason, where);
}

bool balance_choose(const struct routing *rules, const struct workload *load, const char *queue,
                    struct choice *choice, struct error *err)
{
    gather(rules, queue, choice);
    if (choice->count <= 0)
        return FAIL(
            err, FAULT_NOT_FOUND,
            "no queue manager hosts %s; the rules need a [queue NAME@QM] for it, in the same letter case",
            queue != NULL ? text_printable(queue).s : "anything");
    struct pool pool;
    pool.rules = rules;
    pool.load = load;
    for (pool.count = 0; pool.count < choice->count; pool.count++)
        pool.left[pool.count] = &choice->candidates[pool.count];
    for (int i = 0; i < WORKLOAD_STEPS; i++) {
        enum workload_step step = balance_order(rules)[i];
        narrow(&pool, step);
        if (pool.count == 0) {
            choice->refused_by = step;
            return refuse(queue, step, "on every channel that is left", err);
        }
    }
    choice->chosen = pool.left[0];
    return true;
}

bool balance_allows(const struct routing *rules, const char *queue, int channel, struct error *err)
{
    int count, qmgr = rules->channels[channel].qmgr;
    const struct routing_instance *instance = routing_find_queue(rules, queue, &count);
    for (; count > 0; count--, instance++)
        if (instance->qmgr == qmgr)
            return (!instance->put_disabled && !instance->alias_disabled) ||
                   refuse(queue, instance->put_disabled ? WORKLOAD_QUEUE_PUT : WORKLOAD_ALIAS_PUT,
                          text_of("on %s", rules->qmgrs[qmgr].name).s, err);
    return FAIL(err, FAULT_NOT_FOUND, "%s does not host %s", rules->qmgrs[qmgr].name,
                text_printable(queue).s);
}

void balance_use(struct workload *load, int channel)
{
    load->uses[channel]++;
    load->last_use[channel] = ++load->clock;
}

void balance_reset_counts(struct workload *load)
{
    memset(load->uses, 0, sizeof load->uses);
}

struct text balance_reason(const struct routing *rules, const struct workload *load,
                           const struct candidate *candidate)
{
    enum workload_step step = candidate->removed_by;
    if (STEPS[step].reason != NULL)
        return text_of("%s", STEPS[step].reason);
    if (step == WORKLOAD_STATE)
        return text_of("it is %s, and another is in a better state",
                       STATES[load->states[candidate->channel]].name);
    bool own = STEPS[step].keep == KEEP_BEST_OF_QMGR;
    return text_of("it has %d, and another%s%s has %d", (int)candidate->score, own ? " to " : "",
                   own ? rules->channels[candidate->channel].qmgr_name : "", (int)candidate->needed);
}
