/* Changes to the encryption of both nodes, led by either one over the link to the other. Both take each step
 * before either takes the next. FAULT_UNAVAILABLE and FAULT_TIMEOUT mean that the other could not be asked.
 */
#pragma once

#include "ha/encryption/plan.h"
#include "system/tls/link.h"

/* The first LINK_PROTOCOL whose nodes encrypt. */
#define PROTOCOL_ENCRYPTS 2

struct exchange {
    const struct group *group;
    struct link *peer;
    int lock;
};
#define EXCHANGE(name, group, peer)                                                                          \
    __attribute__((cleanup(exchange_end))) struct exchange name = {group, peer, -1}
void exchange_end(struct exchange *exchange);

bool exchange_look(const struct exchange *exchange, enum side side, struct view *view, struct error *err);

/* Keeps any other exchange out, until this one ends and its link is closed. A view from before is stale. */
bool exchange_lock(struct exchange *exchange, struct error *err);

/* The keys are random, and no packet is lost to the change. */
bool exchange_renew(const struct exchange *exchange, struct error *err);

/* Gives both nodes keys and probes the link, with DRBD's packets as they were. A failure leaves nothing. */
bool exchange_probe(const struct exchange *exchange, struct error *err);

/* After that: encrypts DRBD's connections in use, and commits once each has passed traffic both ways. A
 * failure before the commit undoes it all. */
bool exchange_turn_on(const struct exchange *exchange, struct error *err);

bool exchange_finish(const struct exchange *exchange, struct error *err);
bool exchange_turn_off(const struct exchange *exchange, struct error *err);

/* For nodes that pair, and so have no DRBD between them: leaves both sealed for a trial, if a probe with that
 * key passes. */
bool exchange_rehearse(const struct exchange *exchange, const struct link_key *key, struct error *err);

/* For a command that holds a link: renews the keys, if the pair encrypts. */
bool exchange_renew_now(const struct group *group, struct link *peer, struct error *err);
