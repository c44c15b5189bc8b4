/* This node's established IPv4 TCP connections, the kernel's own included. */
#ifndef MQHA_ANNOUNCE_SOCKETS_H
#define MQHA_ANNOUNCE_SOCKETS_H

#include <netinet/in.h>

#include "base/error.h"

struct tcp_ends {
    struct in_addr local;
    struct in_addr remote;
    uint16_t local_port;
    uint16_t remote_port;
};

/* quiet_ms: since anything last arrived on it. */
typedef void socket_fn(void *context, const struct tcp_ends *ends, int64_t quiet_ms);
bool sockets_each(socket_fn *visit, void *context, struct error *err);

#endif
