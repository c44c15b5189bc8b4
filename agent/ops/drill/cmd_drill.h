/* The drill, and its scratch queue manager. That one's uid is on record before it is made, so that whoever
 * removes it knows that it holds nobody's data. A caller of the scratch functions holds scratch_lock. */
#pragma once

#include "programs/cli/command.h"

operation_fn op_drill;

#define SCRATCH_NAME "MQHA_DRILL"

/* One drill at a time on this node; -1 if another runs. */
int scratch_lock(struct error *err);

/* With the broker and the port that the options name, running here and preferring neither node. */
bool scratch_create(const struct options *options, struct error *err);

/* Succeeds if there is none. */
bool scratch_remove(struct error *err);

/* Starts a process that removes it when this one ends in any way, unless a byte was sent first on the
 * returned socket. */
int scratch_guard(struct error *err);
