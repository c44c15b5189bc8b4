/* A secondary's copy on the mounted volume, and the moves between the two roles. A kill or a power cut at any
 * step leaves either the old whole copy or the new one.
 *
 *   dr/current          the last committed round, with its stamp in .round
 *   dr/incoming         the round that is arriving. It shares unchanged files with current
 *   dr/pinned           a round that a test is copying */
#pragma once

#include "ha/dr/files.h"
#include "ha/service/volume_layout.h"

#define COPY_STAMP ".round"
/* What belongs to a volume itself, and is in no round. */
#define COPY_OWN_NAMES DR_COPIES, DR_STATE_FILE, CONTENTS_MARKER, CONTENTS_CHECK, COPY_STAMP, "lost+found"

/* A round holds all that was acknowledged before its ticket was issued. */
struct ticket {
    char id[DR_ROUND_ID_SIZE];
    struct dr_moment issued;
};
struct ticket ticket_issue(void);

struct text copy_path(const struct qm *qm, const char *name);

/* The ticket of dr/current. Its id is "" if there is no copy. */
struct ticket copy_ticket(const struct qm *qm);

/* The stored state, with all that is looked up. FAULT_UNAVAILABLE unless the volume is mounted here. */
bool copy_describe(const struct qm *qm, struct dr_state *state, struct error *err);

/* Makes that the only ticket whose round may go on, and takes DR_LOCK_COPY. NULL voids every ticket. */
int copy_claim(const struct qm *qm, const struct ticket *ticket, struct error *err);
bool copy_claimed(const struct qm *qm, const struct ticket *ticket);

/* These three are under copy_claim. An unfinished round is used again only if copy_keep_incoming synced it.
 */
bool copy_open_incoming(const struct qm *qm, struct error *err);
void copy_keep_incoming(const struct qm *qm);
bool copy_commit(const struct qm *qm, const struct ticket *ticket, struct error *err);

/* Makes dr/pinned, which shares its files with the round that it gives the ticket of. */
bool copy_pin(const struct qm *qm, struct ticket *ticket, struct error *err);

/* For a volume whose broker has ended. Its data becomes its copy, as of that ticket. */
bool copy_demote(const struct qm *qm, const struct ticket *ticket, struct error *err);

/* Makes a secondary or a superseded primary the primary, in a new epoch. A secondary must hold `round`,
 * unless that is NULL. */
bool copy_promote(const struct qm *qm, const char *round, enum dr_errand errand, struct error *err);

/* Finishes either of those two, if one was cut short after it had recorded the new role. */
bool copy_finish_move(const struct qm *qm, struct error *err);
