/* The searches. */
#pragma once

#include "tests/model/space.h"

struct outcome {
    enum violation violation;
    int faults; /* on the way to the violation, or the most that any state needed */
    int steps;
    size_t states;
    bool closed; /* further faults lead to no new state */
};

/* Breadth first from a healthy pair: all that can happen without a fault, then with one, and so on. It stops
 * at the first violation, which therefore needs the fewest faults. */
struct outcome search_safety(struct rules rules, int max_faults, bool trace);

/* Adds what follows from the states from `first` on without a fault. Stops after adding a violation. */
enum violation search_close(struct space *space, const struct rules *rules, size_t first);

/* Whether service stays within reach after each lasting failure. Prints a line for each. */
bool search_progress(bool trace);

/* Gives the number of steps from `start`, the first state, to the one at `index`. */
int trace_length(const struct space *space, size_t index);
void trace_print(struct space *space, const struct rules *rules, struct world start, size_t index);
