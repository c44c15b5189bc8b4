/* The floating addresses that this node holds for a queue manager. They are on record before they are added,
 * so that whoever has to drop them needs nothing else. They are dropped even if their lock cannot be had. */
#pragma once

#include "core/group.h"

/* Makes these the only ones, and announces them now and again over the next seconds. */
bool addresses_set(const struct qm *qm, const struct endpoint *addresses, int count, struct error *err);

/* Puts back any that went missing, and announces all once more. Under MARK_MUTED it takes them all down. */
bool addresses_refresh(const struct qm *qm, struct error *err);

/* Takes them all down, or puts them back and announces them. They stay on record. */
bool addresses_mute(const struct qm *qm, bool muted, struct error *err);

/* Has the kernel drop them after that time, unless this is called again. Does nothing while they change. */
void addresses_expire(const struct qm *qm, int seconds);

/* Announces those that are up, now and again over the next seconds. */
bool addresses_announce(const struct qm *qm, struct error *err);

/* Those of every queue manager, with its id. */
typedef void addresses_fn(void *context, const char *id, const struct endpoint *address);
void addresses_each(addresses_fn *visit, void *context);
