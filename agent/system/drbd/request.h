/* Commands that go to the DRBD module by netlink, without its tools. */
#pragma once

#include <libmnl/libmnl.h>
#include <stdalign.h>

#include "base/error.h"

/* The numbers of DRBD's generic netlink family. */
enum drbd_command {
    COMMAND_CONNECT = 10,
    COMMAND_DISCONNECT = 11,
    COMMAND_PRIMARY = 14,
    COMMAND_SECONDARY = 15,
    COMMAND_NET_OPTIONS = 29,
    COMMAND_NEW_PEER = 44,
};

enum {
    NEST_CONTEXT = 2,
    CONTEXT_RESOURCE = 2,
    CONTEXT_OWN_ADDRESS = 3,
    CONTEXT_PEER_ADDRESS = 4,
    CONTEXT_PEER_NODE = 6,
};

struct drbd_request {
    alignas(struct nlmsghdr) char message[2048];
};

/* minor is -1 for a command that has its subject in NEST_CONTEXT. */
struct nlmsghdr *drbd_request_begin(struct drbd_request *request, int module, enum drbd_command command,
                                    int minor);

/* False unless `text` is an IPv4 address with its port. */
bool drbd_request_put_address(struct nlmsghdr *header, uint16_t attribute, const char *text);

/* `what` completes "DRBD refused to ...". */
bool drbd_request_send(struct drbd_request *request, const char *what, struct error *err);

/* For module 8.4, where each run of a tool starts two programs, and a takeover would wait for them. */
bool drbd_request_role(int minor, enum drbd_command command, bool force, struct error *err);
bool drbd_request_disconnect(const char *own_address, const char *peer_address, struct error *err);
