/* A secondary's copy on the mounted volume, and the moves between the two roles. A kill or a power cut at any
 * step leaves either the old whole copy or the new one.
 *
 *   dr/current          the copy, with its round's stamp in .round; without one, a first copy is arriving
 *   dr/incoming         the changes that are arriving
 *   dr/committed        the changes of a whole round, with its stamp, until all of them are in current */
#pragma once

#include "ha/dr/files.h"
#include "ha/service/volume_layout.h"

/* A round holds all that was acknowledged before its ticket was issued. */
struct ticket {
    char id[DR_ROUND_ID_SIZE];
    struct dr_moment issued;
};
struct ticket ticket_issue(void);

struct text copy_path(const struct qm *qm, const char *name);

/* The ticket of the last committed round. Its id is "" if there is no copy. */
struct ticket copy_ticket(const struct qm *qm);

/* The stored state, with all that is looked up. FAULT_UNAVAILABLE unless the volume is mounted here. */
bool copy_describe(const struct qm *qm, struct dr_state *state, struct error *err);

/* Makes that the only ticket whose round may go on, and takes DR_LOCK_COPY. NULL voids every ticket. */
int copy_claim(const struct qm *qm, const struct ticket *ticket, struct error *err);
bool copy_claimed(const struct qm *qm, const struct ticket *ticket);

/* These three are under copy_claim. */
bool copy_open_incoming(const struct qm *qm, struct error *err);
bool copy_commit(const struct qm *qm, const struct ticket *ticket, struct error *err);
/* Leaves only dr/current, with the last committed round. */
bool copy_settle(const struct qm *qm, struct error *err);

/* For a volume whose broker has ended. Its data becomes its copy, as of that ticket. */
bool copy_demote(const struct qm *qm, const struct ticket *ticket, struct error *err);

/* Makes a secondary or a superseded primary the primary, in a new epoch. A secondary must hold `round`,
 * unless that is NULL. */
bool copy_promote(const struct qm *qm, const char *round, enum dr_errand errand, struct error *err);

/* Finishes either of those two, if one was cut short after it had recorded the new role. */
bool copy_finish_move(const struct qm *qm, struct error *err);
