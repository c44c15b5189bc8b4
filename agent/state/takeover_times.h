/* When this node last took each step of a takeover. It is gone after a reboot, and a step that cannot be
 * noted is only missing from the history. */
#pragma once

#include "core/takeover_cause.h"

void takeover_times_note(const struct qm *qm, enum step step);
void takeover_times_note_at(const struct qm *qm, enum step step, int64_t when);
struct steps takeover_times_load(const struct qm *qm);
bool takeover_times_remove(const struct qm *qm, struct error *err);
