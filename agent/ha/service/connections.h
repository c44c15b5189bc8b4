/* The connections that clients have to a queue manager's floating addresses. Both nodes keep the list, so
 * that whichever starts the broker next can reset them: an idle client would otherwise wait for ever. */
#pragma once

#include "base/json.h"
#include "core/facts.h"
#include "system/net/sockets.h"

/* The limit for one queue manager. Further connections are left to their own timeouts. */
#define CLIENTS_MAX 20000

/* By id, an array of connections for each queue manager whose addresses this node holds. */
json_t *connections_survey(struct error *err);

/* side: the node that has these connections. */
bool connections_store(const struct qm *qm, enum side side, json_t *connections, struct error *err);
bool connections_forget(const struct qm *qm, struct error *err);

/* Those of both nodes. Read them before the addresses come up, which begins a new list. */
json_t *connections_load(const struct qm *qm);

/* Now and again over the next seconds, without waiting. */
void connections_reset(const json_t *connections);
