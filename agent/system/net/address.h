/* Floating addresses, IPv4 and IPv6. */
#pragma once

#include "core/group.h"

/* As a /32 or a deprecated /128, so that it never becomes a source address of the node or takes others with
 * it when it goes. It works at once: there is no duplicate address detection, which would take a second and
 * could lose to the node that is giving it up. Both are safe to repeat. */
bool address_add(const struct endpoint *endpoint, struct error *err);
bool address_remove(const struct endpoint *endpoint, struct error *err);

/* Has the kernel remove it after that time, unless this is called again. Adds one that is missing. */
bool address_expire(const struct endpoint *endpoint, int seconds);
