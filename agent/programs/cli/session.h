/* A command that changes something. It holds the command lock of both nodes, so commands run one at a time
 * wherever they are typed. */
#pragma once

#include "core/facts.h"
#include "ha/peer/requests.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/tools.h"
#include "system/tls/link.h"

struct session {
    bool grouped;
    struct group group;
    struct link *peer; /* NULL if it could not be reached */
    struct error peer_problem;
    int lock;
    struct cib_facts *cib;
    struct error cib_problem; /* why cib->known is false */
    struct qm recovered;      /* what recovery_open last dealt with */
};

#define SESSION(name) __attribute__((cleanup(session_end))) struct session name = {.lock = -1}

/* Takes the locks and reads the CIB. A missing group, peer or Pacemaker is no failure yet. */
bool session_open(struct session *session, struct error *err);
void session_end(struct session *session);

/* The same for a report: it takes no lock, and so waits for no command. */
bool session_look(struct session *session, struct error *err);

/* Takes one node's command lock. Node 1's comes first, and a session that holds node 2's never waits for node
 * 1's, so two commands cannot wait for each other. Such a session goes on without it: the command that has it
 * is waiting for node 2's. To let go instead would have that command undo this one's unfinished work. */
typedef bool session_try_lock_fn(struct session *session, enum side side, int wait_ms, struct error *err);
bool session_lock(struct session *session, enum side side, session_try_lock_fn *attempt, struct error *err);

/* Lets other commands run while this one only watches. */
void session_unlock(struct session *session);

/* After long work on this node alone: the peer hangs up on a session that is idle, and lets its lock go. */
bool session_regain_peer(struct session *session, struct error *err);

bool session_need_cluster(const struct session *session, struct error *err);

/* Also checks that the peer answers and is in the cluster. */
bool session_need_peer(const struct session *session, struct error *err);

bool session_read_cib(struct session *session, struct error *err);

/* A queue manager by name: *cib is NULL for a stand-alone one. It must not be in the middle of a command. */
bool session_find(struct session *session, const char *name, struct qm *qm, const struct cib_qm **cib,
                  struct error *err);

/* Likewise, and it must be under HA and not in maintenance mode. */
const struct cib_qm *session_find_replicated(struct session *session, const char *name, struct error *err);

const char *session_name(const struct session *session, enum side side);
enum side session_side(const struct session *session, int node);

/* A request of ha/peer/requests.h. qm and extra may be NULL; extra's members are added, and it is
 * released. An error names the node. */
json_t *session_ask(struct session *session, enum side side, const char *operation, const struct qm *qm,
                    json_t *extra, struct error *err);
bool session_do(struct session *session, enum side side, const char *operation, const struct qm *qm,
                json_t *extra, struct error *err);

/* This node, then the peer unless qm is stand-alone. */
bool session_do_both(struct session *session, const char *operation, const struct qm *qm, json_t *extra,
                     struct error *err);

/* Likewise, and says before each node's turn what is done, and where. */
bool session_step_both(struct session *session, const char *step, const char *operation, const struct qm *qm,
                       json_t *extra, struct error *err);

/* Checks that it has been ended, and no broker or backup of it runs. cib is NULL for a stand-alone one. */
bool session_need_ended(struct session *session, const struct qm *qm, const struct cib_qm *cib,
                        struct error *err);

/* One atomic change to the CIB. */
typedef void qm_edit_fn(xmlNode *cib, const struct qm *qm);
bool session_edit(const struct qm *qm, qm_edit_fn *edit, struct error *err);

/* Likewise: adds the resources, unless they are there, and makes one more edit. */
bool session_add_resources(const struct session *session, const struct qm *qm, qm_edit_fn *also,
                           struct error *err);
