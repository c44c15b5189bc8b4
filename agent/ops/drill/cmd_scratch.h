/* The drill's queue manager. Its uid is on record before it is made, so that whoever removes it knows that it
 * is this node's scratch one and nobody's data. The caller holds scratch_lock. */
#ifndef MQHA_OPS_DRILL_CMD_SCRATCH_H
#define MQHA_OPS_DRILL_CMD_SCRATCH_H

#include "programs/cli/command.h"

#define SCRATCH_NAME "MQHA_DRILL"

/* One drill at a time on this node; -1 if another runs. */
int scratch_lock(struct error *err);

/* With the broker and the port that the options name, running here and preferring neither node. */
bool scratch_create(const struct options *options, struct error *err);

/* Succeeds if there is none. */
bool scratch_remove(struct error *err);

/* Leaves a process that removes it if this one ends, however it does, without closing the returned
 * descriptor by way of scratch_dismiss. */
int scratch_guard(struct error *err);
void scratch_dismiss(int *guard);

#endif
