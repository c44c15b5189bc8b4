/* This node's side of the protocol in core/witness_rules.h: the mark "behind", claims and releases. */
#ifndef MQHA_HA_REPLICA_OWNERSHIP_H
#define MQHA_HA_REPLICA_OWNERSHIP_H

#include "base/json.h"
#include "core/qm.h"
#include "core/witness_rules.h"
#include "state/witness_file.h"

/* Held while the mark changes, and by a promotion, which must not straddle a resync. Taken after
 * replica_lock. */
int ownership_lock(const struct qm *qm, struct error *err);

/* Sets the mark, if the group has a witness. */
bool ownership_fall_behind(const struct qm *qm, struct error *err);

/* Clears it if DRBD's state, or that and the peer's word, allow. */
void ownership_catch_up(const struct qm *qm, const struct group *group);

/* Likewise, from the hook before a resync of which this copy is the source. */
void ownership_lead_resync(const struct qm *qm);

/* The peer's word. */
bool ownership_answer(const struct qm *qm, json_t *reply, struct error *err);

/* Carries out VERDICT_CLAIM. defer: leave the record to a peer that the witness still hears. That decides
 * only who wins. */
struct fence_decision ownership_claim(const struct qm *qm, const struct group *group,
                                      const struct replica *state, bool defer);

/* Refuses while the witness hears a peer that it has recorded as the sole owner: that one is serving. */
bool ownership_check_peer_gone(const struct qm *qm, const struct group *group, struct error *err);

/* For an operator's word: clears the mark, and takes the record whatever it says if the witness answers. */
bool ownership_seize(const struct qm *qm, const struct group *group, struct error *err);

/* ownership_catch_up, then the duty to the record. */
bool ownership_tend(const struct qm *qm, const struct group *group, struct error *err);

/* Changes which rules this node goes by. witness is NULL for none. */
bool ownership_set_witness(const struct witness *witness, struct error *err);

/* Remembers the key that the witness has been found to hold, unless the witness has changed meanwhile. */
bool ownership_note_key(const char *pair, const struct group_key *key, struct error *err);

#endif
