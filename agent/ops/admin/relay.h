/* Runs a program that another user controls, without handing it the caller's terminal: with that, it could
 * type into the operator's shell, or stay behind and read the keys. */
#pragma once

#include "base/error.h"

/* `become` runs in a child, in a session of its own, and returns only on failure. Each standard stream that
 * is a terminal is replaced by a new one, which is relayed. Gives the child's exit code, or -1. */
int relay_run(bool (*become)(void *context, struct error *err), void *context, struct error *err);
