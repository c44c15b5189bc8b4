/* mqhad's socket, from the outside. Anyone may ask for the status; only root may record a notice. */
#ifndef MQHA_STATE_CONTROL_CLIENT_H
#define MQHA_STATE_CONTROL_CLIENT_H

#include "base/json.h"
#include "core/catalogue.h"

#define DAEMON_SERVICE "mqhad"
#define DAEMON_MESSAGE_MAX (512 * 1024)

json_t *daemon_status(struct error *err);

/* qm may be NULL. The daemon fills in the peer's name and the time. */
bool daemon_record(enum notice_kind kind, const char *qm, struct error *err);

#endif
