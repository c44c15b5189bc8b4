/* Whether full-sized packets pass the replication link both ways. A probe calls the peer service, whose port
 * is never encrypted, from a port that is. So it needs no listener, and no rule that replication does not. */
#pragma once

#include "core/group.h"
#include "system/tls/link.h"

/* To the peer service on the replication link, through the keys that DRBD's packets use. */
struct link *probe_open(const struct group *group, struct error *err);

/* FAULT_REFUSED if only encrypted packets are lost, and FAULT_UNAVAILABLE if others are too. The error names
 * the firewall's rules. key is NULL for the group's. */
bool probe_run(const struct group *group, const struct link_key *key, struct error *err);

/* For a node that pairs, and has no peer service yet: a child that answers probes, for probe_stop; or -1. */
pid_t probe_answer(const struct group *group, const struct link_key *key, struct error *err);
void probe_stop(pid_t *child);
