/* The life of this node's replica of a queue manager: all but its promotion. Every function is safe to
 * repeat. */
#pragma once

#include "core/drbd_state.h"
#include "ha/replica/context.h"

/* Activates the volume and writes DRBD's configuration afresh. */
bool replica_configure(const struct qm *qm, struct error *err);

/* Likewise, and gives a changed secret or timer to the connection in use. */
bool replica_reconfigure(const struct qm *qm, const struct replica *state, struct error *err);

/* Under LOCK_REPLICA: attaches the disk, and puts on it what this node has promised or done meanwhile. */
bool replica_attach(const struct context *context, struct error *err);

bool replica_start(const struct qm *qm, struct error *err);

bool replica_stop(const struct qm *qm, struct error *err);

/* A primary that has resigned counts as demoted. */
bool replica_demote(const struct qm *qm, struct error *err);

/* The real demotion of a primary that has resigned, or began to. If it is frozen, its hook does that. */
bool replica_finish_resignation(const struct context *context, struct error *err);

/* Connects again if DRBD has given up for any reason but a partition or a dropped peer, and stops trying
 * where that is unsafe. */
void replica_tend(const struct context *context, const struct replica *state);

/* Starts a new attempt to connect, which discards this copy's changes if it has yielded. */
bool replica_reconnect(const struct qm *qm, struct error *err);

/* Waits until the hook has let a frozen primary write again. */
bool replica_await_thaw(const struct qm *qm, int wait_ms, struct error *err);

/* For a frozen primary that has been replaced: ends its service and rejoins as a secondary. It holds
 * LOCK_RELEASE meanwhile. */
bool replica_let_go(const struct context *context, struct error *err);

/* Under LOCK_REPLICA, for a secondary: ends the marks of a primary, which a demotion that was killed may have
 * left. */
bool replica_note_secondary(const struct qm *qm, struct error *err);

/* Under LOCK_REPLICA: makes this copy durably unpromotable, by a mark if its disk is not attached or has
 * stalled. */
bool replica_outdate(const struct qm *qm, const struct replica *state, const char *reason, struct error *err);
bool replica_promise_outdate(const struct qm *qm, const char *reason, struct error *err);
bool replica_cancel_outdate(const struct qm *qm, const char *reason, struct error *err);

/* DRBD's shared secret. */
struct text replica_secret(const struct qm *qm, const char *group_key);
