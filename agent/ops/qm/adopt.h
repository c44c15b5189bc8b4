/* Copying an existing broker's data into a new queue manager. The original is only read. */
#pragma once

#include "system/broker/profile.h"

/* Checks that nothing uses the directory, and that it fits. adopt_rules.h judges what it holds. */
bool adopt_check(const struct qm *qm, const struct profile *profile, const char *source, struct error *err);

/* Copies it onto the mounted volume, durably. Fails if the original changed meanwhile. */
bool adopt_copy(const struct qm *qm, const struct profile *profile, const char *source, struct error *err);
