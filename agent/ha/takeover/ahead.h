/* A takeover or a hand-over that Pacemaker has not ordered yet; core/ahead.h decides when.
 *
 * Each part that is done early has a mark. While that exists, its agent reports what Pacemaker last ordered,
 * in probes too: a role that Pacemaker did not expect would make it restart the broker. */
#pragma once

#include "core/qm.h"

/* Promotes this secondary, and starts its broker with those addresses. */
bool ahead_take_over(const struct qm *qm, const char *node, const char *addresses, struct error *err);

/* Pacemaker's promotion and demotion, which confirm what was done ahead or finish it. */
bool ahead_promote(const struct qm *qm, struct error *err);
bool ahead_demote(const struct qm *qm, struct error *err);

/* After the broker's stop: also demotes, if mqhad expects a move. The peer sees that, and goes ahead. */
void ahead_hand_over(const struct qm *qm);

/* Before Pacemaker's start. If that follows a hand-over, Pacemaker has changed its mind, and this promotes
 * again. */
bool ahead_confirm_start(const struct qm *qm, struct error *err);

/* Pacemaker never stops what it believes stopped. These bring the node back to what Pacemaker believes; the
 * second only if Pacemaker has nothing left to do. */
bool ahead_undo(const struct qm *qm, struct error *err);
bool ahead_undo_if_idle(const struct qm *qm, struct error *err);
