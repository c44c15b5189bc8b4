/* TCP between the nodes. */
#ifndef MQHA_SYSTEM_TLS_TCP_H
#define MQHA_SYSTEM_TLS_TCP_H

#include "base/error.h"

#define TCP_DIAL_MAX 4

/* Tries all addresses at once and gives the first connection, or -1. *answered tells a machine that refused
 * from one that was silent. The wait is counted in slices, so a pause of this machine cannot use it up. */
int tcp_dial(const char *const *addresses, int count, int port, int wait_ms, bool *answered);

/* On every address of this node. */
int tcp_listen(int port, struct error *err);

/* -1 if nobody came within the wait. */
int tcp_accept(int listener, int wait_ms, char from[16]);

#endif
