/* mqhad's socket, from the outside. Each connection carries one request in JSON, and its reply. Anyone may
 * ask for the status; only root may record a notice. */
#pragma once

#include <sys/un.h>

#include "core/report.h"

/* The name is abstract, so a service in a sandbox needs no file to reach it. */
#define DAEMON_ADDRESS ((struct sockaddr_un){AF_UNIX, "\0mqhad-control"})
#define DAEMON_ADDRESS_SIZE (sizeof(sa_family_t) + sizeof "mqhad-control")

#define DAEMON_DEADLINE_MS 10000
#define DAEMON_PATIENCE_MS 2000

/* Asks nothing, and waits for no answer. */
bool daemon_listens(void);

struct pair_report *daemon_status(struct error *err);

/* For a program that asks again and again, and must not hang with mqhad. It waits for DAEMON_PATIENCE_MS.
 * While a question that was given up is still unanswered, it gives NULL at once. */
struct pair_report *daemon_status_promptly(void);

/* What this node tells its peer of each queue manager, or NULL. */
json_t *daemon_vitals(struct error *err);

/* qm may be NULL. The daemon fills in the peer's name and the time. */
bool daemon_record(enum notice_kind kind, const char *qm, struct error *err);
