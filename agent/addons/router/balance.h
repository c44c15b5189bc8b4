/* IBM MQ's workload algorithm: which channel a put takes. It starts from every channel to a queue manager
 * that hosts the queue, and each step keeps only the best of what is left. docs/routing.md has the steps. */
#pragma once

#include "addons/router/rules.h"

enum channel_state {
    CHANNEL_RUNNING,
    CHANNEL_INACTIVE,
    CHANNEL_BINDING,
    CHANNEL_INITIALIZING,
    CHANNEL_STARTING,
    CHANNEL_STOPPING,
    CHANNEL_RETRYING,
    CHANNEL_REQUESTING,
    CHANNEL_PAUSED,
    CHANNEL_STOPPED,
    CHANNEL_STATES
};

const char *channel_state_name(enum channel_state state);
bool channel_state_parse(const char *name, enum channel_state *state, struct error *err);

/* What a choice depends on besides the rules, by position in them. All zeros is a fresh start. */
struct workload {
    enum channel_state states[ROUTING_CHANNEL_MAX];
    bool suspended[ROUTING_CHANNEL_MAX]; /* queue managers, besides those that the rules suspend */
    uint64_t uses[ROUTING_CHANNEL_MAX];
    uint64_t last_use[ROUTING_CHANNEL_MAX];
    uint64_t clock;
};

/* IBM's numbers, and one step before them. */
enum workload_step {
    WORKLOAD_DRAINED,
    WORKLOAD_QUEUE_PUT,
    WORKLOAD_ALIAS_PUT,
    WORKLOAD_LOCAL,
    WORKLOAD_CHANNEL_RANK,
    WORKLOAD_QUEUE_RANK,
    WORKLOAD_SUSPENDED,
    WORKLOAD_STATE,
    WORKLOAD_NET_PRIORITY,
    WORKLOAD_CHANNEL_PRIORITY,
    WORKLOAD_QUEUE_PRIORITY,
    WORKLOAD_RECENT,
    WORKLOAD_WEIGHT,
    WORKLOAD_STEPS
};

const char *balance_step_name(enum workload_step step);

/* The WORKLOAD_STEPS steps, as these rules order them. */
const enum workload_step *balance_order(const struct routing *rules);

struct candidate {
    int channel;
    const struct routing_instance *instance; /* NULL for a connection that no queue's rules place */
    enum workload_step removed_by;           /* WORKLOAD_STEPS for the one that is chosen */
    int scores[WORKLOAD_STEPS];              /* higher is better */
    int needed;                              /* the score that would have kept it in that step */
};

/* Those that only WORKLOAD_WEIGHT removed are eligible too: they get other puts. */
struct choice {
    int count;
    struct candidate candidates[ROUTING_CHANNEL_MAX]; /* in the order of the channels */
    const struct candidate *chosen;                   /* NULL if the put is refused */
    enum workload_step refused_by;
};

/* A NULL queue is hosted by every queue manager. Fails with FAULT_NOT_FOUND if none hosts the queue, and with
 * FAULT_REFUSED, naming the step, if one leaves nothing. It changes nothing: see balance_use. */
bool balance_choose(const struct routing *rules, const struct workload *load, const char *queue,
                    struct choice *choice, struct error *err);

/* For a put that must follow an earlier one: whether the queue takes it over that channel. */
bool balance_allows(const struct routing *rules, const char *queue, int channel, struct error *err);

void balance_use(struct workload *load, int channel);

/* Forgets how often each channel was used, but not when. Called when the eligible ones may have changed, so
 * that one that returns gets its share and not all that it missed. */
void balance_reset_counts(struct workload *load);

/* Why a candidate was removed. */
struct text balance_reason(const struct routing *rules, const struct workload *load,
                           const struct candidate *candidate);
