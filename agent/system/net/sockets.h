/* This node's established TCP connections, the kernel's own included. */
#pragma once

#include "base/error.h"
#include "base/ip.h"

/* Both are of one family. */
struct tcp_ends {
    struct in6_addr local;
    struct in6_addr remote;
    uint16_t local_port;
    uint16_t remote_port;
};

/* quiet_ms: since anything last arrived on it. */
typedef void socket_fn(void *context, const struct tcp_ends *ends, int64_t quiet_ms);
bool sockets_each(socket_fn *visit, void *context, struct error *err);
