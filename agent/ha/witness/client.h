/* A node's requests to the witness. */
#pragma once

#include "ha/witness/records.h"
#include "system/tls/link.h"

/* Tries each key that the witness may hold, and gives it the present one if it has an older. */
struct link *witness_open(const struct group *group, const struct witness *witness, struct error *err);

/* The same for the group's own witness. */
struct link *witness_open_own(const struct group *group, struct error *err);

/* {records, peer_quiet_ms, starting}; see records_find and witness_quiet_ms. */
json_t *witness_read(struct link *link, const struct group *group, struct error *err);

/* Makes this node the sole owner if `claim`, and otherwise nobody. The new epoch is higher than `above`; a
 * witness that does not know of that gets there one swap at a time. */
bool witness_write(struct link *link, const struct group *group, const struct qm *qm, int64_t seen_epoch,
                   int64_t above, bool claim, struct error *err);

/* With the secret of 'mqha witness prepare'. witness has its addresses, and gets the rest. */
bool witness_enrol(const struct group *group, const char *secret, struct witness *witness, struct error *err);
bool witness_leave(const struct group *group, const struct witness *witness, struct error *err);

/* Tidiness only: a record that stays behind does no harm. */
void witness_forget(const struct qm *qm);
