/* Questions to the kernel's network stack, and its news. */
#pragma once

#include <libmnl/libmnl.h>
#include <stdalign.h>

struct netlink_request {
    alignas(struct nlmsghdr) char buffer[1024];
};

/* flags: NLM_F_DUMP or NLM_F_ACK, so that the answer has an end, and any others. */
struct nlmsghdr *netlink_begin(struct netlink_request *request, uint16_t type, uint16_t flags);

/* `take` (may be NULL) gets each message of the answer. Leaves the cause of a failure in errno. */
bool netlink_ask(int bus, const struct nlmsghdr *header, mnl_cb_t take, void *context);

/* The payload of a message's attribute, or NULL if it has none of at least `size` bytes. fixed: the size of
 * what comes before the attributes. */
const void *netlink_attribute(const struct nlmsghdr *header, size_t fixed, uint16_t type, size_t size);

/* A descriptor that is readable after news in those groups, until it is drained; or -1. News that comes while
 * its buffer is full is lost. */
int netlink_watch(int bus, uint32_t groups);
int netlink_watch_addresses(void); /* of any interface or address */

/* `take` may be NULL. */
void netlink_drain(int watch, mnl_cb_t take, void *context);
