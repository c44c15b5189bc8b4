/* TCP between the nodes. */
#pragma once

#include "base/error.h"

#define TCP_DIAL_MAX 5

/* Tries all addresses at once and gives the first connection. Otherwise it gives -1, and errno is
 * ECONNREFUSED if the machine refused, ETIMEDOUT if it was silent or unreachable at every address, or else
 * the fault of this machine that kept it from asking. The wait is counted in slices, so a pause of this
 * machine cannot use it up. */
int tcp_dial(const char *const *addresses, int count, int port, int wait_ms);

/* The same, but the last `spares` of the addresses are used only if no other answers as promptly.
 * Their failures do not count, since a firewall may refuse in the name of a machine that is dead. */
int tcp_dial_with_spares(const char *const *addresses, int count, int spares, int port, int wait_ms);

/* From one address, and from one port unless that is 0. Closing it resets the connection, so that the port is
 * free at once. */
int tcp_dial_from(const char *own_address, int own_port, const char *address, int port, int wait_ms);

/* On every address of this node. */
int tcp_listen(int port, struct error *err);

/* -1 if nobody came within the wait. */
int tcp_accept(int listener, int wait_ms, char from[16]);
