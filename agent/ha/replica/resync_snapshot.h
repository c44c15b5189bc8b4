/* The snapshot of a copy from before it became the target of a resync. Until the resync ends, that is the
 * only whole copy on this node. */
#pragma once

#include "core/qm.h"

/* From the hook, before the first block is overwritten. A resync that was interrupted keeps the snapshot that
 * it began with, and enlarges it. A failure is left in marks.fallback, and the resync goes ahead.
 *
 * The primary's writes wait for this. So where LVM is slow, or other snapshots are ahead in the queue, it
 * returns false after 3 s: the hook drops the connection, and resync_snapshot_prepare sees to the snapshot
 * and connects again. */
bool resync_snapshot_take(const struct qm *qm);
bool resync_snapshot_prepare(const struct qm *qm, struct error *err);

/* This copy is about to change, so a snapshot that was prepared will not do for the next resync. */
void resync_snapshot_unprepare(const struct qm *qm);

/* For another snapshot of the copy: two locks, which put it in the same queue. While they are held, for up to
 * RESYNC_SNAPSHOT_HOLD_MS, no resync to this copy begins. Its hook may wait, so use only drbd_state_in_hook.
 */
#define RESYNC_SNAPSHOT_HOLD_MS 25000
bool resync_snapshot_hold(const struct qm *qm, int *lock, int *turn, struct error *err);

/* Does nothing unless both copies are current. */
bool resync_snapshot_drop(const struct qm *qm, struct error *err);

/* Also without a connection. For a copy that must grow before it can connect to a primary. */
bool resync_snapshot_give_up(const struct qm *qm, struct error *err);

/* That there is one to return to. */
bool resync_snapshot_check(const struct qm *qm, struct error *err);

/* Puts the snapshot's data back. The copy is whole again but stays Inconsistent until it is forced. */
bool resync_snapshot_restore(const struct qm *qm, struct error *err);

/* DRBD's bitmaps know nothing of restored data. Call this once that no longer matters: the copy is promoted,
 * or a resync begins. */
bool resync_snapshot_end_restore(const struct qm *qm, const char *reason, struct error *err);
