/* Commands that make or remove a queue manager record their phase before they touch anything. Whoever finds
 * such a phase, the command itself after a failure or the next one after a kill, finishes or undoes it. */
#pragma once

#include "programs/cli/session.h"

/* session_open, and then what interrupted commands left is finished or undone, as far as the peer allows. */
bool recovery_open(struct session *session, struct error *err);

/* recovery_open, then session_find_replicated. */
const struct cib_qm *recovery_open_for(struct session *session, const char *name, struct error *err);

/* Whether recovery_open has just finished that phase of that queue manager. */
bool recovery_finished(const struct session *session, const char *name, enum phase phase);

/* Undoes CREATING and JOINING; carries out DELETING and LEAVING. */
bool recovery_conclude(struct session *session, const struct qm *qm, struct error *err);
