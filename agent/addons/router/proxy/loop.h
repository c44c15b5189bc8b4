/* The router's event loop, on epoll, and its sockets. None of them blocks. */
#pragma once

#include <sys/epoll.h>

#include "addons/router/rules.h"

struct watch {
    int fd;
    uint32_t events; /* that it waits for */
    void (*handle)(void *owner, uint32_t events);
    void *owner;
};

struct loop {
    int fd;
    int64_t now;
    int count;
    struct epoll_event ready[256];
};

/* With no events, not even a hang-up is reported. */
void loop_want(struct loop *loop, struct watch *watch, uint32_t events);

/* Safe within a handler: the watch gets no more events, and may be freed. */
void loop_close(struct loop *loop, struct watch *watch);

void loop_run_once(struct loop *loop, int wait_ms);

/* The address need not be on this node yet. */
int socket_listen(const struct place *place, struct error *err);

/* Starts to connect, which is over when the socket is writable. Leaves the cause of a -1 in errno. */
int socket_dial(const struct place *place);

/* How the dial ended: 0, or an errno. */
int socket_outcome(int fd);

/* Whether an errno of a dial means a shortage on this machine, and so says nothing about the other. */
bool socket_own_fault(int cause);
