/* Whether power fencing was enabled when the CIB could last be read. The hook goes by this, so it outlasts
 * mqhad, Pacemaker and a reboot. A pair that never enabled fencing has no such file. */
#pragma once

#include "base/error.h"

/* True also if that cannot be told. */
bool stonith_recorded(void);
bool stonith_record(bool enabled, struct error *err);

/* mqhad keeps the record current. Where none runs, this asks Pacemaker. True if the record has changed. */
bool stonith_refresh(void);
