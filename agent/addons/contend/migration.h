/* From a directory of format 1, which has its data in data/ for good, to one that keeps it as store.h says.
 */
#pragma once

#include "addons/contend/contender.h"

/* Marks what a contender is about to write to its file as written by one that knows both formats. */
void migration_mark(json_t *member);

/* What keeps an unmigrated directory from it, and what to do; or "". Needs the tenancy. */
struct text migration_obstacle(const struct contender *contender, json_t *members);

/* Reads the definition again, and migrates unless there is an obstacle. That moves no data yet. */
bool migration_try(struct contender *contender, struct error *err);
