/* Whether a broker serves. An open port is not enough: it must answer in its own protocol. */
#ifndef MQHA_BROKER_PROBE_H
#define MQHA_BROKER_PROBE_H

#include <stdbool.h>

/* Connects on loopback, sends `request` and waits for a reply that contains `ready`. Once the broker has said
 * something else, a silence of gap_ms ends its reply. */
bool probe_ready(int port, const char *request, const char *ready, int wait_ms, int gap_ms);

/* False if something on this node listens on the port. */
bool probe_port_free(int port);

#endif
