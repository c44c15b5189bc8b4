/* The safety decisions of a pair that has a witness. None of them reads a clock.
 *
 * A node writes alone only after the peer has confirmed that it is out, or after the witness has recorded
 * this node as the sole owner. The witness is a register for each queue manager that changes by
 * compare-and-swap, and decides nothing itself.
 *
 * DRBD does not ask anyone when the link drops during a resync or when a disk fails. So a copy that may have
 * missed writes in one of those ways carries the durable mark "behind", and with it is never promoted. It
 * gets the mark
 *   - before it becomes the target of a resync,
 *   - when its disk is attached and is not UpToDate, and
 *   - before it confirms to the peer that it is out,
 * and loses it only by witness_vouches or at an operator's word. Setting the mark excludes the whole of an
 * attempt to clear it, the question to the peer included. */
#pragma once

#include "core/fence_rules.h"

struct witness_record {
    int64_t epoch; /* changes with every swap; 0: there is no record */
    int owner;     /* the node that alone may have the newest data, or 0 while both have */
};

/* At the witness. `fresh` is an epoch that it has never used. The result must be on disk before it is told.
 */
bool witness_swap(struct witness_record *held, int64_t seen_epoch, int owner, int64_t fresh);

/* A node keeps the highest epoch that it has seen. A record below that comes from a backup or a snapshot of
 * the witness, and counts as lost. The pair then makes it anew, above that epoch. */
struct witness_record witness_believe(struct witness_record record, int64_t highest_seen);

/* Whether the node keeps this record's epoch. Its own claim could not make it stale, so a takeover writes
 * nothing for this. */
bool witness_worth_keeping(const struct witness_record *record, int64_t highest_seen, int self);

/* A pair at rest gives its record a new epoch this often, so that any older copy of it is known for one. */
#define WITNESS_RENEW_MS (5 * 60 * 1000)
bool witness_renewable(const struct replica *local, const struct witness_record *record);

/* A node that was away never saw the epoch that made it stale. So no claim is made of a witness that has run
 * for less than this, and a peer that writes alone can first put the record right. To the rules, such a
 * witness is still down. */
#define WITNESS_STARTING_MS 3000

/* In place of fence_decide. Silence proves nothing here, so it leads to VERDICT_CLAIM. */
struct fence_decision witness_fence(const struct replica *local, enum fence_answer answer, bool behind,
                                    bool forced);

/* The next step after VERDICT_CLAIM, from a fresh read; record is NULL if the witness did not answer.
 * VERDICT_CLAIM again means: swap the record for one that names this node, even if it does already, and write
 * alone only if that swap succeeds. */
struct fence_decision witness_judge(const struct replica *local, const struct witness_record *record,
                                    int self);

/* In place of fence_respond. */
enum fence_answer witness_respond(const struct replica *local);

/* Whether DRBD would promote this copy without calling the hook, although the peer's might be newer. The
 * promotion then has to get the peer's confirmation or the record by itself. */
bool witness_guards_promotion(const struct replica *local);

/* Whether the mark "behind" may go. peer_in_sync is the peer's answer to a question that was put after
 * `local` was read. */
bool witness_vouches(const struct replica *local, bool peer_in_sync);

/* What this node owes the record. `local` must be read after the record, and the swap names that record's
 * epoch, so a duty that has lapsed meanwhile changes nothing. */
enum witness_duty {
    DUTY_NONE,
    DUTY_TAKE,    /* it writes alone, and the record does not say so */
    DUTY_RELEASE, /* make a record without an owner, if the peer then answers that it is in sync and not
                     behind */
};
enum witness_duty witness_duty(const struct replica *local, const struct witness_record *record, int self);
