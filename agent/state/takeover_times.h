/* When this node last took each step of a takeover. It is gone after a reboot, and a step that cannot be
 * noted is only missing from the history. */
#ifndef MQHA_STATE_TAKEOVER_TIMES_H
#define MQHA_STATE_TAKEOVER_TIMES_H

#include "core/takeover_cause.h"

void step_note(const struct qm *qm, enum step step);
void step_note_at(const struct qm *qm, enum step step, int64_t when);
struct steps steps_load(const struct qm *qm);
bool steps_remove(const struct qm *qm, struct error *err);

#endif
