/* All that it takes to run a queue manager's broker or talk to it. */
#pragma once

#include "system/broker/bundle.h"
#include "system/broker/durability.h"
#include "system/broker/launch.h"
#include "system/broker/probe.h"

struct plan {
    const struct qm *qm;
    struct launch launch;
    struct durability durability;
    bool tls;                 /* as the broker last answered */
    enum probe_answer answer; /* its last */
    bool gated;               /* its files make it wait at the gate, and a warm standby is wanted */
    uint64_t fingerprint;     /* of all that the broker is started with */
};

/* Enough to talk to it. */
bool plan_load(const struct qm *qm, struct plan *plan, struct error *err);

/* Enough to run it, without a look at the volume. Gives the files to stage, or NULL. */
json_t *plan_make(const struct qm *qm, json_t *setup, const char *password, bool isolated, struct plan *plan,
                  struct error *err);

/* That this node could start it on a store of that writer. For a new queue manager this includes the
 * profile's minimum version, so it may be slow. */
bool plan_check(const struct qm *qm, json_t *setup, const struct writer *writer, struct plan *plan,
                struct error *err);

/* Enough to run it, with the volume's password and the program that wrote its store. The caller has checked
 * the volume. */
json_t *plan_from_volume(const struct qm *qm, json_t *setup, bool isolated, struct plan *plan,
                         struct error *err);

/* Likewise for a start: it checks the volume, and gives the data to the broker's user. */
json_t *plan_for_volume(const struct qm *qm, json_t *setup, bool isolated, struct plan *plan,
                        struct error *err);

/* Frees the room that a broker which has ended left taken. A failure is only logged. */
void plan_discard_leftovers(const struct qm *qm);

/* Checks the port and puts the files where the broker reads them, with its gate open or shut. */
bool plan_stage(const struct plan *plan, json_t *files, bool open, struct error *err);
/* Replaces the files of a broker that runs, each at once. */
bool plan_restage(const struct plan *plan, json_t *files, struct error *err);
bool plan_open_gate(const struct plan *plan, struct error *err);
bool plan_unstage(const struct qm *qm, struct error *err);

/* Whether the broker says that it is ready, on loopback or at that address. Each try, with TLS and without,
 * waits this long. hastily: a reply that comes in parts may be missed. */
#define PROBE_WAIT_MS 2000
bool plan_answers(struct plan *plan, bool hastily);
bool plan_answers_at(struct plan *plan, const char *address);
