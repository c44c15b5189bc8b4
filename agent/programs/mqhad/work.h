/* What each of the core's jobs does. */
#pragma once

#include "core/core.h"

bool work_perform(enum job job, const struct qm *qm, struct error *err);
