/* The life of this node's replica of a queue manager: all but its promotion. Every function is safe to
 * repeat. */
#ifndef MQHA_HA_REPLICA_REPLICA_H
#define MQHA_HA_REPLICA_REPLICA_H

#include "core/drbd_state.h"
#include "core/qm.h"

/* Held while the replica's state changes, so that the peer is never told of a state that is just ending. */
int replica_lock(const struct qm *qm, int wait_ms, struct error *err);
#define REPLICA_LOCK_WAIT_MS 60000

/* Activates the volume and writes DRBD's configuration afresh. */
bool replica_configure(const struct qm *qm, struct error *err);

/* Likewise, and gives a changed secret or timer to the connection in use. */
bool replica_reconfigure(const struct qm *qm, const struct replica *state, struct error *err);

/* Under the lock: attaches the disk, and puts on it what this node has promised or done meanwhile. */
bool replica_attach(const struct qm *qm, struct error *err);

bool replica_start(const struct qm *qm, struct error *err);
bool replica_stop(const struct qm *qm, struct error *err);
bool replica_demote(const struct qm *qm, struct error *err);

/* Connects again if DRBD has given up for any reason but a partition, and stops trying where that is unsafe.
 */
void replica_tend(const struct qm *qm, const struct replica *state);

/* Starts a new attempt to connect, which discards this copy's changes if it has yielded. */
bool replica_reconnect(const struct qm *qm, struct error *err);

/* Until the hook has let a frozen primary write again. */
bool replica_await_thaw(const struct qm *qm, int wait_ms, struct error *err);

/* For a frozen primary that has been replaced: ends its service and rejoins as a secondary. */
bool replica_let_go(const struct qm *qm, struct error *err);
bool replica_letting_go(const struct qm *qm);

/* Keeps a let-go from starting for as long as it is held; -1 if one is under way. */
int replica_hold_release(const struct qm *qm, struct error *err);

/* DRBD's shared secret. */
struct text replica_secret(const struct qm *qm, const char *group_key);

#endif
