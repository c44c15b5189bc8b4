/* Which notices are alarms, and which end them. It all follows from the catalogue's ids and subjects. */
#pragma once

#include "core/catalogue.h"

/* Any notice that is more than information. */
bool alarm_is(enum notice_kind kind);

/* The ids of the information on an alarm's subject, as "AMQ3599I, MQHA1003I". Empty for an alarm that tells
 * of a single event, and for what is no alarm. */
struct text alarm_cleared_by(enum notice_kind kind);
