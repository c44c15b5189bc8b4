/* A checkup: both nodes collect their facts, this one reads the CIB, and the rules turn them into findings.
 * It holds what has to be looked up; ops/doctor/live_rules.h adds what mqhad knows at every moment.
 *
 * {checked, complete, findings, room, qms: {NAME: {examined, volume_percent}}}. It is not complete, and no
 * queue manager is examined, without both nodes' facts or the CIB. With both nodes' facts it also has
 * replication_reached: whether the peer's service took a connection on the replication link. */
#pragma once

#include "base/json.h"

/* Also leaves it for mqhad on both nodes. Fails only if this node's group or key cannot be read. */
json_t *doctor_run(bool background, struct error *err);

bool doctor_run_store(json_t *checkup, struct error *err);
