/* Where a queue manager's broker is in its life on this node. Its process is recorded in a file that is named
 * after the state, so a rename changes the state. A restart in place, and whatever ends or mutes the broker,
 * hold LOCK_SERVICE so that each finds the other's process. Ending a broker goes ahead even without it. */
#pragma once

#include "core/qm.h"
#include "system/broker/process.h"

enum service_state {
    SERVICE_STARTING,
    SERVICE_RESTARTING, /* by its supervisor, with its addresses up */
    SERVICE_SERVING,
    SERVICE_ISOLATED, /* outside HA control, listening on loopback only */
    SERVICE_STOPPING,
    SERVICE_STOPPED,
};

/* process may be NULL. It is left alone while a supervisor is between two brokers. */
enum service_state service_state(const struct qm *qm, struct process *process);

/* For a caller that relies on the broker's being gone: this fails if a record cannot be read. */
bool service_find(const struct qm *qm, enum service_state *state, struct process *process, struct error *err);

struct text pid_file_path(const struct qm *qm, enum service_state state);
bool pid_file_move(const struct qm *qm, enum service_state from, enum service_state to, struct error *err);

/* A warm standby is no service yet. */
struct text pid_file_of_standby(const struct qm *qm);

/* The supervisor that has been asked to try a new configuration, until it has. */
struct text pid_file_of_applier(const struct qm *qm);
