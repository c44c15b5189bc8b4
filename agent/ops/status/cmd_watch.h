/* status --watch. */
#ifndef MQHA_OPS_STATUS_CMD_WATCH_H
#define MQHA_OPS_STATUS_CMD_WATCH_H

#include "base/error.h"

/* On a terminal, redraws one screen until q or a signal ends it. Otherwise, or with json, prints the state
 * each time that it changes, until the reader has gone. only may be NULL, or name one queue manager. */
bool watch_status(const char *only, bool json, struct error *err);

#endif
