/* What a node keeps of disaster recovery, and the bar on serving that follows from it. Nothing here uses the
 * network: mqha-dr asks the other site, and leaves what it hears in files. */
#pragma once

#include "ha/dr/rules.h"

/* At the top of the volume. The state is apart from the copies, among which the other site writes. */
#define DR_STATE_FILE "mqha-dr.json"
#define DR_COPIES "dr"

/* Whether this node takes part in that queue manager's DR. */
bool dr_enrolled(const struct qm *qm);
bool dr_enrol(const struct qm *qm, struct error *err);
bool dr_unenrol(const struct qm *qm, struct error *err);
/* The epoch in which this site was primary when this node last saw its state, or 0 if it was not. It outlasts
 * a reboot, so the other site can be told before the volume is mounted. */
void dr_remember(const struct qm *qm, const struct dr_state *own);
int64_t dr_remembered(const struct qm *qm);
/* Fails for an enrolled one. `what` completes "before you ...". */
bool dr_check_unenrolled(const struct qm *qm, const char *what, struct error *err);

/* A file that lasts until a reboot. */
struct text dr_runtime(const struct qm *qm, const char *suffix);

/* Take them in this order. Only DR_LOCK_TAP is ever taken under a lock of state/locks.h. */
#define DR_LOCK_ROLE "role-lock"     /* a command changes the role */
#define DR_LOCK_ROUND "round-lock"   /* a round is being sent, or a test has the snapshot */
#define DR_LOCK_COPY "copy-lock"     /* the copies change */
#define DR_LOCK_ENDING "ending-lock" /* a broker that may not serve is being ended */
#define DR_LOCK_STATE "state-lock"
#define DR_LOCK_TAP "tap-lock"
int dr_lock(const struct qm *qm, const char *lock, int wait_ms, struct error *err);

bool dr_mounted(const struct qm *qm);

/* Of the mounted volume. Without a file it has no role. */
bool dr_state_load(const struct qm *qm, struct dr_state *state, struct error *err);
/* Reads, edits and stores it in one step. If `edit` fails, nothing changes. */
typedef bool dr_edit_fn(struct dr_state *state, const void *context, struct error *err);
bool dr_state_change(const struct qm *qm, dr_edit_fn *edit, const void *context, struct error *err);

/* Notes what the other site says of itself. On a mounted volume, a primary that is superseded records it. */
void dr_hear(const struct qm *qm, const struct dr_state *other);
int64_t dr_rival(const struct qm *qm);

/* This node has asked the other site since it booted, and either had an answer or has given up waiting. */
void dr_note_asked(const struct qm *qm, bool answered);
bool dr_unanswered(const struct qm *qm);

/* For each start of a broker on the mounted volume. Only a node that has not yet asked the other site waits,
 * for up to DR_SILENCE_MS. A takeover does not, since a secondary has asked long before. */
bool dr_may_serve(const struct qm *qm, struct error *err);
/* Whether the role on the mounted volume forbids a start. It does not wait. */
bool dr_barred(const struct qm *qm);
/* For a command, on either node. It does not wait. */
bool dr_check_start(const struct qm *qm, struct error *err);

/* Anyone may call this. */
struct dr_report dr_report_load(const struct qm *qm);
struct dr_facts dr_facts_load(const struct qm *qm);
bool dr_facts_save(const struct qm *qm, const struct dr_facts *facts, struct error *err);

struct dr_moment dr_now(void);
json_t *dr_moment_to_json(const struct dr_moment *moment);
struct dr_moment dr_moment_from_json(const json_t *json);
