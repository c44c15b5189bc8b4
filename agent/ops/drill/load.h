/* The drill's client: a process that keeps writing numbered messages to a queue manager's broker, on
 * whichever node answers, and sends each again until it is acknowledged. It ends with its parent.
 *
 * It can write only in Valkey's protocol. Any other broker is sent its profile's probe instead, which shows
 * when it answers and nothing of what it stores. */
#pragma once

#include <stdatomic.h>

#include "ha/service/launch_plan.h"

struct load {
    const struct plan *plan;
    const char *addresses[2]; /* IPv4, of both nodes */
    bool writes;
    pid_t client;
    /* Shared with the client. */
    struct tally {
        _Atomic int64_t acknowledged; /* every number from 1 to this one */
        _Atomic int64_t last_at;      /* monotonic */
        _Atomic int64_t longest_gap_ms;
    } * tally;
};

/* plan and addresses must be set. */
bool load_start(struct load *load, struct error *err);
void load_stop(struct load *load);

/* Until some messages that are sent from now on have been acknowledged. */
bool load_await(const struct load *load, int wait_ms, struct error *err);

/* The longest time without an acknowledgement since the last call, one that still lasts included. */
int64_t load_take_outage(const struct load *load);

/* How many of the acknowledged messages the broker does not have. Only if it writes. */
bool load_count_lost(const struct load *load, int64_t *lost, struct error *err);
