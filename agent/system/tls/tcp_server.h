/* A TCP service with a process for each connection. */
#pragma once

#include "base/error.h"

struct tcp_server {
    int port;
    int connection_max;               /* further ones are closed at once */
    bool (*admits)(const char *from); /* NULL for any address */
    void (*converse)(int fd, const char *from);
};

/* Returns only if it cannot listen. */
void tcp_server_run(const struct tcp_server *service, struct error *err);
