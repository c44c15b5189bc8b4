/* The commands that show the queue managers and the notices. */
#ifndef MQHA_OPS_STATUS_CMD_STATUS_H
#define MQHA_OPS_STATUS_CMD_STATUS_H

#include "core/report.h"
#include "programs/cli/command.h"

operation_fn op_status, op_list, op_password, op_events, op_catalogue;

bool say_events(const struct options *options, const char *journal, struct error *err);

/* Gives an array with an object for each queue manager, or only for the one named: mqhad's report on it,
 * joined with what only this node can see. If mqhad had to be asked, *status is set for the caller to free.
 * `measure` also samples the broker's use of the machine and the speed of a synchronization, which takes a
 * moment. */
json_t *overview_gather(const char *only, bool measure, struct pair_report **status, struct error *err);

/* On a terminal, redraws one screen until q or a signal ends it. Otherwise, or with json, prints the state
 * each time that it changes, until the reader has gone. only may be NULL, or name one queue manager. */
bool watch_status(const char *only, bool json, struct error *err);

#endif
