/* The thread that writes to the root disk for mqhad, so that a slow disk does not hold up the loop. It stores
 * the durable marks and then the notices. It takes no signal and starts no process. mqhad starts its children
 * with posix_spawn and never forks, so no child runs with a lock that this thread held. */
#pragma once

#include "state/journal/journal.h"
#include "state/marks.h"

struct writer;

typedef void writer_mark_fn(const struct qm *qm, enum mark mark, int64_t value);

/* From now on, only the thread flushes the journal. It calls `store` for each mark. */
struct writer *writer_open(struct journal *journal, writer_mark_fn *store, struct error *err);

/* Stores what is queued, and ends the thread. False if the disk takes longer; the thread then still runs. */
bool writer_close(struct writer *writer, int wait_ms);

/* Marks are stored in the order of these calls. A value that is still waiting gives way to a newer one. */
void writer_queue_mark(struct writer *writer, const struct qm *qm, enum mark mark, int64_t value);

/* Gives the newest value of a mark that may not be on disk yet. False if there is none. */
bool writer_pending_mark(struct writer *writer, const struct qm *qm, enum mark mark, int64_t *value);

/* Has the thread store what is queued. Notices that a full disk has refused are tried again. */
void writer_wake(struct writer *writer);

/* Counts the wakes so far, and those that the thread has served. */
struct writer_progress {
    uint64_t asked, done;
};
struct writer_progress writer_progress(struct writer *writer);

/* Wakes the thread, and waits until it has tried everything. False if that takes longer. */
bool writer_wait(struct writer *writer, int wait_ms);
