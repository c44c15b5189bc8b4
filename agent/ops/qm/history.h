/* The takeovers of a queue manager. Each is recorded by the node that took over. */
#pragma once

#include "base/json.h"
#include "core/takeover_cause.h"

/* On each node, for each queue manager. */
#define HISTORY_MAX 100

/* Call it once the broker serves here. lost_at: when the peer was given up, on the monotonic clock. */
bool history_record(const struct qm *qm, enum cause cause, int64_t lost_at, struct error *err);

/* Answers the node that took over. It gives the age of each step, since the nodes' clocks may differ. */
void history_tell_steps(const struct qm *qm, json_t *reply);

/* This node's, oldest first. */
json_t *history_load(const struct qm *qm, struct error *err);

/* "ORDERS went from a to b in 1.20 s: that appliance was lost" */
struct text history_sentence(const json_t *takeover);

bool history_remove(const struct qm *qm, struct error *err);
