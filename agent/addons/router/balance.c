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

static const struct {
    const char *name;
    const char *reason; /* NULL where the scores give it */
} STEPS[WORKLOAD_STEPS] = {
    [WORKLOAD_DRAINED] = {"drained", "its queue manager is drained"},
    [WORKLOAD_QUEUE_PUT] = {"queue PUT", "the queue is put-disabled"},
    [WORKLOAD_ALIAS_PUT] = {"alias PUT", "the alias is put-disabled"},
    [WORKLOAD_LOCAL] = {"CLWLUSEQ", "the local instance is used"},
    [WORKLOAD_CHANNEL_RANK] = {"channel CLWLRANK", NULL},
    [WORKLOAD_QUEUE_RANK] = {"queue CLWLRANK", NULL},
    [WORKLOAD_SUSPENDED] = {"suspension", "its queue manager is suspended"},
    [WORKLOAD_STATE] = {"channel state", NULL},
    [WORKLOAD_NET_PRIORITY] = {"NETPRTY", NULL},
    [WORKLOAD_CHANNEL_PRIORITY] = {"channel CLWLPRTY", NULL},
    [WORKLOAD_QUEUE_PRIORITY] = {"queue CLWLPRTY", NULL},
    [WORKLOAD_RECENT] = {"CLWLMRUC", "it is not among the most recently used"},
    [WORKLOAD_WEIGHT] = {"CLWLWGHT", "another is next, by weight"},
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

/* The last two steps compare those that are left, so their scores come later. */
static struct candidate candidate_of(const struct routing *rules, const struct workload *load, int index,
                                     const struct routing_instance *hosted)
{
    static const struct routing_instance plain;
    const struct routing_channel *channel = &rules->channels[index];
    const struct routing_qmgr *qmgr = &rules->qmgrs[channel->qmgr];
    const struct routing_instance *instance = hosted != NULL ? hosted : &plain;
    return (struct candidate){
        .channel = index,
        .instance = hosted,
        .removed_by = WORKLOAD_STEPS,
        .scores[WORKLOAD_DRAINED] = !qmgr->drained,
        .scores[WORKLOAD_QUEUE_PUT] = !instance->put_disabled,
        .scores[WORKLOAD_ALIAS_PUT] = !instance->alias_disabled,
        .scores[WORKLOAD_LOCAL] = used_locally(rules, instance),
        .scores[WORKLOAD_CHANNEL_RANK] = channel->rank,
        .scores[WORKLOAD_QUEUE_RANK] = instance->rank,
        .scores[WORKLOAD_SUSPENDED] = !qmgr->suspended && !load->suspended[channel->qmgr],
        .scores[WORKLOAD_STATE] = STATES[load->states[index]].tier,
        .scores[WORKLOAD_NET_PRIORITY] = channel->net_priority,
        .scores[WORKLOAD_CHANNEL_PRIORITY] = channel->priority,
        .scores[WORKLOAD_QUEUE_PRIORITY] = instance->priority,
    };
}

/* NETPRTY compares only the channels to one queue manager. A step that forbids may leave none. */
static void demand_best(struct pool *pool, enum workload_step step)
{
    bool forbids = step <= WORKLOAD_ALIAS_PUT;
    int best[ROUTING_CHANNEL_MAX];
    int group[ROUTING_CHANNEL_MAX];
    for (int i = 0; i < pool->count; i++) {
        group[i] = step == WORKLOAD_NET_PRIORITY ? pool->rules->channels[pool->left[i]->channel].qmgr : 0;
        best[group[i]] = forbids ? 1 : 0;
    }
    for (int i = 0; i < pool->count; i++)
        if (pool->left[i]->scores[step] > best[group[i]])
            best[group[i]] = pool->left[i]->scores[step];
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
        pool->left[i]->scores[WORKLOAD_RECENT] = ahead < limit;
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
    next->scores[WORKLOAD_WEIGHT] = 1;
}

static void narrow(struct pool *pool, enum workload_step step)
{
    if (step == WORKLOAD_RECENT)
        mark_recent(pool);
    else if (step == WORKLOAD_WEIGHT)
        mark_next(pool);
    demand_best(pool, step);
    int kept = 0;
    for (int i = 0; i < pool->count; i++) {
        if (pool->left[i]->scores[step] >= pool->left[i]->needed)
            pool->left[kept++] = pool->left[i];
        else
            pool->left[i]->removed_by = step;
    }
    pool->count = kept;
}

static void gather(const struct routing *rules, const struct workload *load, const char *queue,
                   struct choice *choice)
{
    const struct routing_instance *hosted[ROUTING_CHANNEL_MAX] = {NULL};
    int count = 0;
    const struct routing_instance *first = queue != NULL ? routing_find_queue(rules, queue, &count) : NULL;
    for (int i = 0; i < count; i++)
        hosted[first[i].qmgr] = &first[i];
    choice->count = 0;
    choice->chosen = NULL;
    choice->refused_by = WORKLOAD_STEPS;
    for (int i = 0; i < rules->channel_count; i++)
        if (queue == NULL || hosted[rules->channels[i].qmgr] != NULL)
            choice->candidates[choice->count++] =
                candidate_of(rules, load, i, hosted[rules->channels[i].qmgr]);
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
    gather(rules, load, queue, choice);
    if (choice->count <= 0)
        return FAIL(
            err, FAULT_NOT_FOUND,
            "no queue manager hosts %s; the rules need a [queue NAME@QM] for it, in the same letter case",
            queue != NULL ? text_printable(queue).s : "anything");
    struct pool pool = {.rules = rules, .load = load};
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
    bool own = step == WORKLOAD_NET_PRIORITY;
    return text_of("it has %d, and another%s%s has %d", candidate->scores[step], own ? " to " : "",
                   own ? rules->channels[candidate->channel].qmgr_name : "", candidate->needed);
}
