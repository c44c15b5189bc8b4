/* The queue manager's definition in a shared directory. The first contender records it, and the others must
 * agree. */
#pragma once

#include "addons/contend/contender.h"
#include "system/broker/profile.h"

/* Sets contender->qm. A name that it has must be the recorded one. FAULT_NOT_FOUND if none is recorded. */
bool enrolment_load(struct contender *contender, struct error *err);

/* Writes contender->qm, in the format of a migrated directory. Older contenders refuse that. */
bool enrolment_record(struct contender *contender, struct error *err);

/* That this machine has the broker, as it is configured. Gives the id of its user. Needs the tenancy. */
bool enrolment_check_broker(const struct contender *contender, json_t *setup, uid_t *uid, struct error *err);

/* Records contender->qm with that setup, and a copy of `adopted` unless that is NULL. Succeeds too if another
 * contender does so first, so load it afterwards. Needs the tenancy. */
bool enrolment_create(struct contender *contender, const struct profile *profile, json_t *setup,
                      const char *adopted, struct error *err);

/* Notes that it is on NFS, so that this machine never creates it again while that is not mounted. */
bool enrolment_remember(const struct contender *contender, struct error *err);
