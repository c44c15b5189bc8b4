/* A round's files, from the tap's snapshot of a copy that is known to be current. */
#pragma once

#include "ops/dr/round.h"

extern const struct round_source TAP_SOURCE;
