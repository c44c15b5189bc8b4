/* Passing on the notices of every journal of this machine, in order and at least once, from a cursor on disk.
 * It only reads the journals, so no writer ever waits for it.
 *
 * - With no cursor, it gives the alarms that still stand, and then what is new.
 * - A journal that appears later is given from its start.
 * - Where notices are gone from a journal, it gives NOTICE_MISSED, then those of them that are still the last
 * on their subjects, so that no alarm and no end of one is lost.
 * - A journal that no longer has the cursor's notice where it was gives NOTICE_JOURNAL_REPLACED, then all
 * that it has.
 *
 * Those two notices are in no journal, and have the number 0. */
#pragma once

#include "base/json.h"

/* A new journal makes no descriptor readable, so call follow_next this often. */
#define FOLLOW_LOOK_MS 1000

struct follow;

/* `state` holds journal/, journals/NAME/ and cursors/. One process at a time can follow under a name. A
 * damaged cursor counts as none; one of a newer format is a failure. */
struct follow *follow_open(const char *state, const char *name, struct error *err);
void follow_close(struct follow *follow);

/* Removes the cursor. */
bool follow_forget(const char *state, const char *name, struct error *err);

/* Readable when a journal has changed, until follow_next. It may be -1. */
int follow_fd(const struct follow *follow);

/* A journal's record with one more member, "journal": mqhad or NAME. NULL if there is none. It stays the
 * same, and the follower's own, until follow_done. */
json_t *follow_next(struct follow *follow);

/* Moves the cursor past that record. On a full disk it moves in memory only. */
void follow_done(struct follow *follow);
