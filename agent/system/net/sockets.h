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

struct tcp_activity {
    int64_t quiet_ms; /* since anything last arrived */
    int64_t sent_ms;  /* since data was last sent; INT64_MAX if none has been */
    bool unread;      /* data has arrived that its owner has not read */
};

typedef void socket_fn(void *context, const struct tcp_ends *ends, struct tcp_activity activity);
bool sockets_each(socket_fn *visit, void *context, struct error *err);

/* A short connection comes and goes between two looks. This gives a descriptor, or -1, from which
 * sockets_each_closed takes those that have ended since; a few hundred at most. */
int sockets_watch_closed(void);
void sockets_each_closed(int watch, socket_fn *visit, void *context);
