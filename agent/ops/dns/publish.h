/* Points a queue manager's DNS name at this node. The settings and the key are on the volume, and so move
 * with it. Nothing is sent unless the broker serves here, and neither is muted nor has a frozen volume: the
 * other node may have taken over by then. */
#pragma once

#include "ops/dns/status.h"
#include "system/broker/process.h"

/* Whether its broker serves here or is being restarted in place. broker may be NULL. */
bool dns_publish_serves(const struct qm *qm, struct process *broker);

/* Whether it has a DNS name. This reads the volume. */
bool dns_publish_wanted(const struct qm *qm);

/* FAULT_NOT_FOUND if it has none. */
bool dns_publish_load(const struct qm *qm, struct dns_name *dns, struct error *err);

/* One update, whose outcome goes on record. False if another is needed. */
bool dns_publish_attempt(const struct qm *qm);

/* In the next two, a failure to delete the records of the name that it had is no error, or a server that is
 * gone for good would keep its settings for ever. leftover->text says why they are left, or is "". */

/* Finds the zone if that is "", and stores the settings once the server has confirmed an update. */
bool dns_publish_set(const struct qm *qm, struct dns_name *dns, struct host_addresses *published,
                     struct error *leftover, struct error *err);
bool dns_publish_remove(const struct qm *qm, struct error *leftover, struct error *err);
