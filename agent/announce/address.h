/* Floating addresses. */
#ifndef MQHA_ANNOUNCE_ADDRESS_H
#define MQHA_ANNOUNCE_ADDRESS_H

#include "core/group.h"

/* As a /32, so that it never becomes a source address of the node or takes others with it when it goes.
 * Both are safe to repeat. */
bool address_add(const struct endpoint *endpoint, struct error *err);
bool address_remove(const struct endpoint *endpoint, struct error *err);

/* Tells the neighbours where it is now, by gratuitous ARP. */
void address_announce(const struct endpoint *endpoint);

/* Whether another machine on the link answers for it. */
bool address_taken(const struct endpoint *endpoint);

#endif
