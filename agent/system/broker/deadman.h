/* A FIFO that ties processes to the life of another. When its holder closes it or ends, however that happens,
 * the kernel sends SIGKILL to every process group that is tied to it. This needs no privilege and, unlike a
 * parent-death signal, outlasts a change of user and reaches children. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The holder's descriptor, or -1. */
int deadman_hold(const char *path, struct error *err);

/* Ties the caller's process group, through a descriptor that its programs inherit. Fails if nobody holds it.
 */
bool deadman_tie(const char *path, struct error *err);

/* Ties any group, for as long as the descriptor that this gives is open. -1 if nobody holds it. */
int deadman_tie_group(const char *path, pid_t group, struct error *err);

/* Whether any process still has it open. */
bool deadman_in_use(const char *path);
