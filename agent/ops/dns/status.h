/* What this node knows of a queue manager's DNS name, without the volume, the key or ldns. The record lasts
 * while the broker runs here. ops/dns/publish.h makes the updates. */
#pragma once

#include "core/qm.h"
#include "ops/dns/name.h"
#include "system/net/host_addresses.h"

/* The suffixes of its files in RUN_DIR. */
#define DNS_STATUS_SUFFIX "dns"
#define DNS_AGAIN_SUFFIX "dns-again"

/* NULL if nothing is known. Otherwise "name"; "published", and if so under which "addresses" of its
 * "interfaces"; and the "problem" of the last update, or "". While the first is under way it has neither.
 * The name is "" if the settings cannot be read. Anyone may call this. */
json_t *dns_status_load(const struct qm *qm);

/* published is NULL unless the server has confirmed those addresses. */
bool dns_status_record(const struct qm *qm, const struct dns_name *dns,
                       const struct host_addresses *published, const char *problem, struct error *err);
bool dns_status_forget(const struct qm *qm, struct error *err);

/* Makes the DNS worker publish it once more. */
bool dns_status_republish(const struct qm *qm, struct error *err);

/* What this node would publish. */
bool dns_status_addresses(const char *interfaces, struct host_addresses *addresses, struct error *err);
