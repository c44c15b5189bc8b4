/* The queue managers' part of an agenda. */
#pragma once

#include "ops/declare/planner.h"

void agenda_plan_qms(struct planner *planner);
