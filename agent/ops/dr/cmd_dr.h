/* The commands of disaster recovery, and the work that they have done on the node that has the volume. */
#pragma once

#include "ha/peer/requests.h"
#include "ops/dr/copy.h"
#include "ops/dr/site.h"
#include "programs/cli/command.h"

#define DR_JOURNAL JOURNALS_DIR "/mqha-dr" /* which can be no router's name */

operation_fn op_dr, op_dr_events, op_dr_prepare, op_dr_link, op_dr_unlink;
operation_fn op_dr_add, op_dr_remove, op_dr_switch, op_dr_promote, op_dr_demote, op_dr_test;
operation_fn op_crtdrprimary, op_crtdrsecondary, op_dspdrsecondary, op_makedrprimary, op_dltdrprimary,
    op_dltdrsecondary;

/* Options for another command on that queue manager, which then does not ask. */
#define OPTIONS_FOR(qm) (&(struct options){.value = {[OPT_QM] = (qm)->name, [OPT_YES] = ""}})

typedef bool dr_handler_fn(const struct call *call);

/* One request of this site's other node. It releases `extra`, which may be NULL. */
json_t *dr_ask_peer(const char *operation, const struct qm *qm, json_t *extra, struct error *err);

/* cmd_link.c. An invitation is open while 'mqha dr prepare' waits. */
bool dr_invitation(struct link_key *key);
bool dr_accept_link(const json_t *request, const char *from, json_t *reply, struct error *err);
/* Stores the link on this node, and runs mqha-dr. */
bool dr_keep_link(const json_t *link, struct error *err);
dr_handler_fn dr_serve_link, dr_serve_address;

/* cmd_role.c. A handler that would lose something does nothing unless its request says "yes". Either way, its
 * reply has the "loss" in words. */
dr_handler_fn dr_serve_promote, dr_serve_demote, dr_serve_switch, dr_serve_ready, dr_serve_resign,
    dr_serve_take_over;
/* Takes DR_LOCK_ROLE and reads the state. FAULT_UNAVAILABLE unless the volume is mounted here. */
int dr_begin_work(const struct qm *qm, struct dr_state *own, struct error *err);
/* Under that lock: does what a command that died has left undone. */
bool dr_finish(const struct qm *qm, struct error *err);
/* Ends the broker, and keeps it from being started, if this site may not serve. */
bool dr_enforce(const struct qm *qm, struct error *err);
/* Gives status a moment to show that role. */
void dr_await_shown(const struct qm *qm, enum dr_role role);

/* cmd_member.c */
dr_handler_fn dr_serve_enrol, dr_serve_tap, dr_serve_begin, dr_serve_leave, dr_serve_blueprint,
    dr_serve_create, dr_serve_forget;
bool dr_withdraw_node(const struct qm *qm, struct error *err);
/* What dr_serve_enrol needs, or NULL. */
json_t *dr_enrolment(struct error *err);

/* cmd_test.c */
dr_handler_fn dr_serve_test;

/* The processes of mqha-dr. The first two have one queue manager each, and return once it has left DR. */
void dr_watch(const struct qm *qm);
void dr_send(const struct qm *qm);
void dr_listen(struct error *err);
/* Reads the definition again, since its size may have changed. False if it has left DR. */
bool dr_refresh(struct qm *qm);
/* Drops a snapshot that a killed round left, which would slow every write. */
void dr_sweep(const struct qm *qm);
