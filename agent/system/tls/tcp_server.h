/* A TCP service with a process for each connection that has left the lobby. Until it proves who it is, such a
 * connection is a stranger's: it has none of the service's places, and may be ended to make room. */
#pragma once

#include "system/tls/lobby.h"

/* A node may open one connection for each queue manager at once, and some more. */
#define TCP_STRANGER_MAX 128

struct tcp_server {
    int port;
    int connection_max;      /* of those that are proved; further ones are closed at once */
    lobby_admits_fn *admits; /* NULL for any address */
    void (*converse)(int fd, const char *from);
};

/* Returns only if it cannot start. */
void tcp_server_run(const struct tcp_server *service, struct error *err);

/* For `converse`, once the caller has shown a key and before anything is done for it. From then on its
 * process is left alone. Does not return if the connection has already lost its place. */
void tcp_server_trust(void);
