/* Small facts about one queue manager on this node, a file each, off the replicated volume. */
#ifndef MQHA_STATE_MARKS_H
#define MQHA_STATE_MARKS_H

#include "base/json.h"
#include "core/facts.h"

/* struct marks explains most of them. */
enum mark {
    /* Durable. */
    MARK_FENCED,
    MARK_YIELDED,
    MARK_LAST_IN_SYNC,
    MARK_PREFERRED,
    MARK_PROVISIONED, /* its volume has DRBD metadata */
    MARK_BEHIND,
    MARK_DIFFERS,
    MARK_FALLBACK,
    MARK_RESTORED, /* its data was put back from a snapshot, which DRBD's bitmaps know nothing of */
    MARK_CAPTURED, /* the snapshot of a backup may exist; mqha-sweep.service knows its file's name */
    /* Gone after a reboot. */
    MARK_REFUSED,
    MARK_SETTLED,
    MARK_FORCING, /* the process id of a command that forces a promotion */
    MARK_MUTED,   /* its broker is frozen and may have been replaced, so no client may reach it */
    MARK_GAVE_UP, /* when the hook last gave up on a promotion; monotonic */
    MARK_MAY_RESTART,
    MARK_FALLBACK_WANTED, /* since when a resync is put off for its snapshot; monotonic */
    MARK_FALLBACK_READY,  /* that snapshot has been seen to */
    MARK_KINDS
};

/* 0 is the absence of a mark. One that cannot be read has the value that keeps data safe: FENCED,
 * PROVISIONED and BEHIND are set, the others absent. */
int64_t mark_get(const struct qm *qm, enum mark mark);
bool mark_set(const struct qm *qm, enum mark mark, int64_t value, struct error *err);

/* A record that exists and cannot be read bars both copies. */
struct partition partition_load(const struct qm *qm);
bool partition_save(const struct qm *qm, const struct partition *partition, struct error *err);

json_t *partition_to_json(const struct partition *partition);
struct partition partition_from_json(const json_t *object);

struct marks marks_load(const struct qm *qm);
bool marks_clear_all(const struct qm *qm, struct error *err);

#endif
