#include "addons/router/balance.h"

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

/* How a step narrows by each candidate's merit. */
enum keeping {
    KEEP_ALLOWED, /* those above 0, even if that is none */
    KEEP_BEST,
    KEEP_BEST_OF_QMGR,
    KEEP_RECENT,
    KEEP_ONE,
};

static const struct {
    const char *name;
    enum keeping keeping;
    const char *reason; /* NULL where the merits give it */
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
    [WORKLOAD_WEIGHT] = {"CLWLWGHT", KEEP_ONE, "it is not its turn"},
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

struct field {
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

static int64_t merit_of(const struct field *field, const struct candidate *candidate, enum workload_step step)
{
    static const struct routing_instance plain;
    const struct routing_channel *channel = &field->rules->channels[candidate->channel];
    const struct routing_qmgr *qmgr = &field->rules->qmgrs[channel->qmgr];
    const struct routing_instance *instance = candidate->instance != NULL ? candidate->instance : &plain;
    switch (step) {
    case WORKLOAD_DRAINED:
        return !qmgr->drained;
    case WORKLOAD_QUEUE_PUT:
        return !instance->put_disabled;
    case WORKLOAD_ALIAS_PUT:
        return !instance->alias_disabled;
    case WORKLOAD_LOCAL:
        return used_locally(field->rules, instance);
    case WORKLOAD_CHANNEL_RANK:
        return channel->rank;
    case WORKLOAD_QUEUE_RANK:
        return instance->rank;
    case WORKLOAD_SUSPENDED:
        return !qmgr->suspended && !field->load->suspended[channel->qmgr];
    case WORKLOAD_STATE:
        return STATES[field->load->states[candidate->channel]].tier;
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

static void demand_best(struct field *field, bool of_qmgr)
{
    int64_t best[ROUTING_CHANNEL_MAX];
    int group[ROUTING_CHANNEL_MAX];
    for (int i = 0; i < field->count; i++) {
        group[i] = of_qmgr ? field->rules->channels[field->left[i]->channel].qmgr : 0;
        best[group[i]] = 0;
    }
    for (int i = 0; i < field->count; i++)
        if (field->left[i]->merit > best[group[i]])
            best[group[i]] = field->left[i]->merit;
    for (int i = 0; i < field->count; i++)
        field->left[i]->needed = best[group[i]];
}

/* Of channels that were never used, the first in the file count as the more recent. */
static void mark_recent(struct field *field)
{
    int limit = field->rules->recent_channels;
    for (int i = 0; i < field->count; i++) {
        uint64_t own = field->load->last_use[field->left[i]->channel];
        int ahead = 0;
        for (int other = 0; field->count > limit && other < field->count; other++) {
            uint64_t theirs = field->load->last_use[field->left[other]->channel];
            ahead += theirs > own || (theirs == own && other < i);
        }
        field->left[i]->merit = ahead < limit;
    }
}

/* The fewest uses for its weight, and of those the least recently used. */
static void mark_turn(struct field *field)
{
    const struct workload *load = field->load;
    struct candidate *next = field->left[0];
    for (int i = 1; i < field->count; i++) {
        int a = field->left[i]->channel, b = next->channel;
        uint64_t own = load->uses[a] * (uint64_t)field->rules->channels[b].weight;
        uint64_t theirs = load->uses[b] * (uint64_t)field->rules->channels[a].weight;
        if (own < theirs || (own == theirs && load->last_use[a] < load->last_use[b]))
            next = field->left[i];
    }
    next->merit = 1;
}

static void narrow(struct field *field, enum workload_step step)
{
    for (int i = 0; i < field->count; i++) {
        field->left[i]->merit = merit_of(field, field->left[i], step);
        field->left[i]->needed = 1;
    }
    enum keeping keeping = STEPS[step].keeping;
    if (keeping == KEEP_BEST || keeping == KEEP_BEST_OF_QMGR)
        demand_best(field, keeping == KEEP_BEST_OF_QMGR);
    else if (keeping == KEEP_RECENT)
        mark_recent(field);
    else if (keeping == KEEP_ONE)
        mark_turn(field);
    int kept = 0;
    for (int i = 0; i < field->count; i++) {
        if (field->left[i]->merit >= field->left[i]->needed)
            field->left[kept++] = field->left[i];
        else
            field->left[i]->removed_by = step;
    }
    field->count = kept;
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
    struct field field;
    field.rules = rules;
    field.load = load;
    for (field.count = 0; field.count < choice->count; field.count++)
        field.left[field.count] = &choice->candidates[field.count];
    for (int i = 0; i < WORKLOAD_STEPS; i++) {
        enum workload_step step = balance_order(rules)[i];
        narrow(&field, step);
        if (field.count == 0) {
            choice->refused_by = step;
            return refuse(queue, step, "on every channel that is left", err);
        }
    }
    choice->chosen = field.left[0];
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

void balance_level(struct workload *load)
{
    for (int i = 0; i < ROUTING_CHANNEL_MAX; i++)
        load->uses[i] = 0;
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
    bool own = STEPS[step].keeping == KEEP_BEST_OF_QMGR;
    return text_of("it has %d, and another%s%s has %d", (int)candidate->merit, own ? " to " : "",
                   own ? rules->channels[candidate->channel].qmgr_name : "", (int)candidate->needed);
}
