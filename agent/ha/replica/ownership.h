/* This node's side of the protocol in core/witness_rules.h: the mark "behind", claims and releases. */
#pragma once

#include "core/witness_rules.h"
#include "ha/replica/context.h"
#include "state/witness_file.h"

/* Whether this copy may have missed writes. */
bool ownership_behind(const struct context *context);

/* Sets the mark, since DRBD's own state is not enough. It makes an Outdated disk UpToDate on any connection,
 * even to a peer without a disk. And a link that fails just as a resync ends leaves an UpToDate target beside
 * a source that writes alone, with no hook called. */
bool ownership_fall_behind(const struct qm *qm, const char *reason, struct error *err);

/* Sets the mark where LOCK_BEHIND is already held, as it is for the hook of a promotion. */
bool ownership_bar_promotion(const struct qm *qm, const char *reason);

/* Clears the mark if this copy is the source of a resync, or if both nodes say that they are in sync. The
 * second is for the hook before such a resync, and does not ask the peer. */
void ownership_catch_up(const struct context *context);
void ownership_lead_resync(const struct context *context);

/* Clears the mark without any check. */
bool ownership_declare_current(const struct qm *qm, const char *reason, struct error *err);

/* Tells the peer whether this copy is in sync, and whether it has the mark. */
bool ownership_answer(const struct qm *qm, json_t *reply, struct error *err);

/* Asks the peer for that answer. NULL if it gives none. */
json_t *ownership_ask_peer(const struct context *context);

/* Carries out VERDICT_CLAIM. With `defer` it leaves the record to a peer that the witness still hears, which
 * decides only who wins. */
struct fence_decision ownership_claim(const struct context *context, const struct replica *state, bool defer);

/* Refuses while the witness hears a peer that it has recorded as the sole owner: that one is serving. */
bool ownership_check_peer_gone(const struct qm *qm, struct error *err);

/* On an operator's order: clears the mark and, if the witness answers, takes the record whatever it says. */
bool ownership_seize(const struct context *context, struct error *err);

/* Calls ownership_catch_up, and then brings the witness's record up to date. */
bool ownership_tend(const struct qm *qm, struct error *err);

/* Gives a record without an owner a new epoch; see witness_renewable. */
bool ownership_renew(const struct qm *qm, struct error *err);

/* Changes which rules this node goes by. witness is NULL for none. */
bool ownership_set_witness(const struct witness *witness, struct error *err);

/* Remembers the key that the witness has been found to hold, unless the witness has changed meanwhile. */
bool ownership_note_key(const char *pair, const struct group_key *key, struct error *err);
