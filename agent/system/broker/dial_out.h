/* Keeps a copy of a queue manager from passing its old messages on, whatever bridges its broker has: the
 * broker takes clients as usual, and the connections that it opens itself fail. The order is a file among the
 * operator's, so it moves with the volume, and 'mqha apply' lifts it once that file is removed.
 *
 * A seccomp filter hands each connect() and each addressed sendto() to a process of ours, which looks at the
 * address. If that process ends, they all fail. This guards against a configuration, and is no sandbox for a
 * hostile program. */
#pragma once

#include "system/broker/bundle.h"
#include "system/broker/profile.h"

#define DIAL_OUT_FILE "no-dial-out"
#define DIAL_OUT_TEXT                                                                                        \
    "While this file is here, the broker can open no connection, so its bridges pass nothing on.\n"          \
    "To allow them, remove it and run 'mqha apply'.\n"

/* For this process and all that it starts. They still reach Unix sockets and name servers, and on loopback
 * the broker's own ports. */
bool dial_out_block(const struct profile *profile, const struct values *values, struct error *err);
