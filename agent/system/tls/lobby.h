/* A port, and the connections to it that have not yet sent their first TLS record. Such a one costs only a
 * descriptor, holds up nobody, and goes when it is overdue or its place is needed (base/crowd.h). */
#pragma once

#include "base/error.h"

#define LOBBY_MAX 512
#define LOBBY_STAY_MS 5000

struct lobby;

/* Whether to let that address in at all. */
typedef bool lobby_admits_fn(const char *from, const void *context);

/* admits is NULL for any address. */
struct lobby *lobby_open(int port, lobby_admits_fn *admits, const void *context, struct error *err);
void lobby_close(struct lobby **lobby);
#define AUTO_LOBBY __attribute__((cleanup(lobby_close)))

/* A connection on which a handshake can begin, or fail, without waiting. -1 if none came within the wait. */
int lobby_next(struct lobby *lobby, int wait_ms, char from[16]);
