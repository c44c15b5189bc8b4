/* The start of a replicated queue manager's broker, from the check of its volume to its addresses. It runs in
 * a starter (ha/service/starter.h), so that it can begin before Pacemaker's action and outlast it. */
#pragma once

#include "core/qm.h"
#include "system/broker/process.h"

/* The addresses that a start ends with, as the agent's parameter has them. It may be NULL. */
bool start_want_addresses(const struct qm *qm, const char *addresses, struct error *err);

/* Gives them to a broker that serves. One that is still starting gets them at its end. */
bool start_set_addresses(const struct qm *qm, struct error *err);

/* In the starter, once it is on record. A failure is kept for start_await. */
void start_perform(const struct qm *qm, const char *node);

/* Pacemaker's start: joins the one that is under way, or begins one. With MARK_MAY_GIVE_WAY it succeeds
 * before the broker is ready. A failure after that makes Pacemaker start again, and is then that start's. */
bool start_await(const struct qm *qm, const char *node, struct error *err);

void start_forget_failure(const struct qm *qm);

/* Forks a starter that outlives this process. */
struct process start_detach(const struct qm *qm, const char *node);
