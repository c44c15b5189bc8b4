/* Signed requests to a name's DNS server (RFC 2136 and RFC 8945). Each is one datagram that is never sent
 * again, so nothing is left queued to arrive after the other node's update. Only a signed answer is success.
 * With no answer the fault is FAULT_TIMEOUT. */
#pragma once

#include "ops/dns/name.h"
#include "system/net/host_addresses.h"

#define DNS_ANSWER_MS 2000

/* Sets dns->zone. */
bool dns_find_zone(struct dns_name *dns, int wait_ms, struct error *err);

/* Makes these, which may be none, the name's only A and AAAA records, in one step. */
bool dns_update(const struct dns_name *dns, const struct host_addresses *addresses, int wait_ms,
                struct error *err);
