/* A new volume is never copied. Its two disks hold different bytes, though, so its file system covers only a
 * part that has been zeroed through DRBD. The primary zeroes the rest meanwhile, always beyond the end of the
 * file system, and grows that to follow. A file on the volume says that this is unfinished. */
#pragma once

#include "core/qm.h"

/* Zeroes the first part of a new primary, which it gives the size of. */
bool zeroing_begin(const struct qm *qm, int64_t least_mb, int64_t *zeroed_mb, struct error *err);

/* On the new, mounted file system. */
bool zeroing_note_unfinished(const struct qm *qm, struct error *err);
bool zeroing_unfinished(const struct qm *qm);

/* mqhad's job, for as long as MARK_ZEROING is set. It does a few seconds' worth. */
bool zeroing_continue(const struct qm *qm, struct error *err);

/* For a mounted volume that has left HA, and so has no other copy to match. */
bool zeroing_abandon(const struct qm *qm, struct error *err);
