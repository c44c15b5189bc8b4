/* What a node that serves knows of its broker, and its peer cannot read from the volume: the promise that
 * status shows, and what a warm standby is started from. Nothing here outlives a reboot. */
#pragma once

#include "ha/service/launch_plan.h"

#define HANDOFF_SUFFIX "briefing"

/* Takes it on this node, and leaves it for mqha-worker peer-sync to send. A failure is only logged. */
void handoff_give(const struct plan *plan, json_t *setup, bool on_trial);

/* Records whether the broker uses TLS, for a handoff that was given before the broker had answered. */
bool handoff_note_tls(const struct plan *plan, struct error *err);

/* Has the warm standby replaced by one with the plan's password. A failure is only logged. */
void handoff_renew_password(const struct plan *plan);

/* From now on this node has nothing to pass on. */
bool handoff_withdraw(const struct qm *qm, struct error *err);

bool handoff_take(const struct qm *qm, json_t *handoff, struct error *err);

/* {warnings, loss_window_seconds, tls, warm_standby, on_trial, no_dial_out, min_free} of the last broker
 * started, or NULL. */
json_t *handoff_promise(const struct qm *qm);

/* The mounted volume is full, or has less free than the broker needs to start or to serve its clients. */
bool handoff_lacks_room(const struct qm *qm);

/* {setup, password}, or NULL if no warm standby is wanted. */
json_t *handoff_for_standby(const struct qm *qm);
bool handoff_cancel_standby(const struct qm *qm, struct error *err);

bool handoff_forget(const struct qm *qm, struct error *err);
