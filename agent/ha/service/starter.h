/* The one process that is bringing up a queue manager on this node. It is on record, so that whatever stops
 * the broker ends it first. */
#pragma once

#include "core/qm.h"
#include "system/broker/process.h"

/* For the starter itself. */
bool starter_begin(const struct qm *qm, struct error *err);
void starter_end(const struct qm *qm);

struct process starter_of(const struct qm *qm);
bool starter_runs(const struct qm *qm);

/* It was killed, and may have left the start half done. */
bool starter_died(const struct qm *qm);

/* Under LOCK_SERVICE. A starter may call this too, and lives on. */
bool starter_cancel(const struct qm *qm, struct error *err);

/* Lets the starters of all queue managers finish, but none for longer than they should all take together. */
void starter_await_all(void);
