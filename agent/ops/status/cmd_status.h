/* The commands that show the queue managers and the notices. */
#pragma once

#include "core/health.h"
#include "programs/cli/command.h"

operation_fn op_status, op_list, op_events, op_catalogue;

bool say_events(const struct options *options, const char *journal, struct error *err);

/* Gives an array with an object for each queue manager, or only for the one named: mqhad's report on it,
 * joined with what only this node can see. *health has them in the same order, for the caller to free.
 * `measure` also samples the broker's use of the machine and what is out of sync, which takes a
 * moment. */
json_t *join_status(const char *only, bool measure, struct health *health, struct error *err);

/* On a terminal, redraws one screen until q or a signal ends it. Otherwise, or with json, prints the state
 * each time that it changes, until the reader has gone. only may be NULL, or name one queue manager. */
bool watch_status(const char *only, bool json, struct error *err);

struct screen_shape {
    int columns;
    int rows; /* 0 for as many as it takes */
    bool colour;
};

/* Lines that each end in a newline and fit the shape, for the caller to free. only may be NULL, or name the
 * one queue manager to show. */
char *screen_draw(const struct health *health, json_t *notices, const char *only, struct screen_shape shape);
