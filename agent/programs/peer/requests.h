/* Serves the requests of every feature; see ha/peer/requests.h. */
#pragma once

#include "base/json.h"

#define COMMAND_LOCK_WAIT_MS (5 * 60 * 1000)

/* The reply, or NULL. */
json_t *requests_serve(const json_t *request, struct error *err);

/* One command at a time. Programs that this process starts keep the lock if it is killed, so the next command
 * never overlaps what is left of it. `who` describes the command to those that wait, and may be "". A
 * FAULT_TIMEOUT has that of the holder. */
int requests_lock(int wait_ms, const char *who, struct error *err);
