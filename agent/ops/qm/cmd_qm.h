/* The commands that make, run, change and delete a queue manager, and what other commands use of them. */
#pragma once

#include "programs/cli/command.h"
#include "programs/cli/session.h"
#include "system/broker/installation.h"

operation_fn op_create, op_delete, op_replicate, op_unreplicate;
operation_fn op_start, op_stop, op_prefer, op_move, op_clean;
operation_fn op_add_address, op_remove_address, op_grow, op_history, op_set;

/* Checks that no queue manager, appliance or other machine has the address, and that it suits its interface.
 */
bool address_check_free(struct session *session, const struct endpoint *endpoint, struct error *err);

/* What a new volume begins with. */
struct filling {
    const struct profile *profile;
    json_t *setup;
    /* May be NULL. Puts data on the mounted volume, durably. No broker can start before it has returned. */
    bool (*add)(const struct qm *qm, const struct filling *filling, struct error *err);
    const void *source;
    struct writer writer; /* of its store, if that is known beforehand */
    bool ended;           /* its broker is not started */
};

/* Opens the session and completes the definition, which has a name, a profile, a size, and a port or 0. It
 * gets a uid unless it has one. */
bool create_define(struct session *session, struct qm *qm, const struct profile *profile, bool standalone,
                   struct error *err);

/* Checks the broker, name, port and room, then builds and starts it. A failed build is undone. */
bool create_build(struct session *session, const struct qm *qm, const struct filling *filling,
                  struct error *err);

/* As op_create, for a caller that must know this queue manager from any other of its name. */
bool create_with_uid(const struct options *options, const char *uid, struct error *err);

/* As op_delete, and also for one that has disaster recovery. */
operation_fn delete_ended;

/* The systemd unit of a stand-alone queue manager. A restart leaves it enabled, even if it fails. */
bool standalone_start(const struct qm *qm, struct error *err);
bool standalone_restart(const struct qm *qm, struct error *err);
bool standalone_stop(const struct qm *qm, struct error *err);
