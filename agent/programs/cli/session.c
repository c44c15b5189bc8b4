#include "programs/cli/session.h"

#include <stdlib.h>

#include "base/file.h"
#include "ha/peer/glance.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/audit.h"
#include "programs/cli/terminal.h"
#include "programs/peer/requests.h"
#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/cib_read.h"

#define DIAL_WAIT_MS 2500
#define REQUEST_DEADLINE_MS (35 * 60 * 1000)

static bool try_lock(struct session *session, enum side side, int wait_ms, struct error *err)
{
    struct text who = audit_describe();
    if (side == SELF)
        return (session->lock = requests_lock(wait_ms, who.s, err)) >= 0;
    json_t *extra = must(json_pack("{si}", "wait_ms", wait_ms));
    json_put_text(extra, "who", who.s);
    return session_do(session, PEER, REQUEST_LOCK, NULL, extra, err);
}

bool session_lock(struct session *session, enum side side, session_try_lock_fn *attempt, struct error *err)
{
    if ((side == PEER && session->peer == NULL) || attempt(session, side, 500, err))
        return true;
    if (err->kind != FAULT_TIMEOUT)
        return false;
    if (side == PEER && session->group.self.id == 2 && session->lock >= 0)
        return true;
    say("Waiting for another command to end (%s).", err->text);
    return attempt(session, side, COMMAND_LOCK_WAIT_MS, err);
}

bool session_read_cib(struct session *session, struct error *err)
{
    session->cib->known = false;
    AUTO_XML xmlDoc *document = pacemaker_query(&session->cib_problem);
    if (document != NULL) {
        cib_read(xmlDocGetRootElement(document), session->group.self.id, session->cib);
        error_set(
            &session->cib_problem, FAULT_UNAVAILABLE,
            "this appliance has not joined the cluster yet; try again when 'mqha group' shows it Online");
    }
    return session_need_cluster(session, err);
}

static bool find_peer(struct session *session, bool for_report, struct error *err)
{
    session->cib = must(calloc(1, sizeof *session->cib));
    session->grouped = group_load(&session->group, &session->cib_problem);
    if (!session->grouped && session->cib_problem.kind != FAULT_NOT_FOUND)
        return FAIL(err, session->cib_problem.kind, "%s", session->cib_problem.text);
    if (session->grouped)
        session->peer = for_report
                            ? peer_open_for_report(&session->group, DIAL_WAIT_MS, &session->peer_problem)
                            : peer_open(&session->group, DIAL_WAIT_MS, NULL, &session->peer_problem);
    return true;
}

bool session_look(struct session *session, struct error *err)
{
    if (!find_peer(session, true, err))
        return false;
    if (session->grouped)
        session_read_cib(session, NULL);
    return true;
}

bool session_open(struct session *session, struct error *err)
{
    if (!find_peer(session, false, err))
        return false;
    enum side first = session->group.self.id == 2 ? PEER : SELF;
    if (!session_lock(session, first, try_lock, err) ||
        !session_lock(session, first == SELF ? PEER : SELF, try_lock, err))
        return false;
    if (session->grouped)
        session_read_cib(session, NULL);
    return true;
}

void session_unlock(struct session *session)
{
    link_close(&session->peer);
    file_close(&session->lock);
}

bool session_regain_peer(struct session *session, struct error *err)
{
    if (try_lock(session, PEER, 0, NULL))
        return true;
    link_close(&session->peer);
    session->peer = peer_open(&session->group, DIAL_WAIT_MS, NULL, &session->peer_problem);
    return session_need_peer(session, err) && session_lock(session, PEER, try_lock, err);
}

void session_end(struct session *session)
{
    session_unlock(session);
    free(session->cib);
    session->cib = NULL;
}

bool session_need_cluster(const struct session *session, struct error *err)
{
    return session->cib->known || FAIL(err, session->cib_problem.kind, "%s", session->cib_problem.text);
}

bool session_need_peer(const struct session *session, struct error *err)
{
    if (!session_need_cluster(session, err))
        return false;
    if (session->peer == NULL)
        return FAIL(err, FAULT_UNAVAILABLE, "this needs both appliances, and %s", session->peer_problem.text);
    return session->cib->nodes[PEER].online ||
           FAIL(err, FAULT_UNAVAILABLE,
                "this needs both appliances, and %s is offline; check its Pacemaker and the heartbeat links",
                session->group.peer.name);
}

bool session_find(struct session *session, const char *name, struct qm *qm, const struct cib_qm **cib,
                  struct error *err)
{
    struct qm wanted;
    if (!qm_set_name(&wanted, name, err))
        return false;
    *cib = cib_find_named(session->cib, name);
    if (*cib != NULL)
        *qm = (*cib)->def;
    else if (!definition_find(name, qm, err))
        return false;
    else if (qm->replicated && cib_find_qm(session->cib, qm->id) != NULL)
        return FAIL(err, FAULT_NOT_FOUND, "%s is called %s now", name,
                    cib_find_qm(session->cib, qm->id)->def.name);
    else if (qm->replicated)
        return session_need_cluster(session, err) && FAIL(err, FAULT_NOT_FOUND,
                                                          "the cluster has no definition of %s, though its "
                                                          "data is still here; 'mqha unreplicate %s' "
                                                          "keeps this copy as a stand-alone queue manager",
                                                          name, name);
    return qm->phase == PHASE_READY || FAIL(err, FAULT_UNAVAILABLE,
                                            "a command was interrupted while %s %s; any command finishes or "
                                            "undoes that once both appliances "
                                            "are online",
                                            phase_name(qm->phase), name);
}

const struct cib_qm *session_find_replicated(struct session *session, const char *name, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    if (!session_find(session, name, &qm, &cib, err))
        return NULL;
    if (cib == NULL)
        error_set(err, FAULT_REFUSED,
                  "%s is a stand-alone queue manager; 'mqha replicate %s' puts it under HA", name, name);
    else if (cib->unmanaged)
        error_set(err, FAULT_REFUSED,
                  "Pacemaker is not managing %s; end maintenance mode with pcs or crm first", name);
    else
        return cib;
    return NULL;
}

const char *session_name(const struct session *session, enum side side)
{
    return side == SELF ? session->group.self.name : session->group.peer.name;
}

enum side session_side(const struct session *session, int node)
{
    return node == session->group.self.id ? SELF : PEER;
}

json_t *session_ask(struct session *session, enum side side, const char *operation, const struct qm *qm,
                    json_t *extra, struct error *err)
{
    json_auto_t *request = peer_request(operation, qm);
    json_object_update(request, extra);
    json_decref(extra);
    if (side == PEER && session->peer == NULL)
        return FAIL_NULL(err, FAULT_UNAVAILABLE, "%s", session->peer_problem.text);
    struct error why = {FAULT_FAILED, "failed"};
    json_t *reply = side == SELF ? requests_serve(request, &why)
                                 : link_call(session->peer, request, REQUEST_DEADLINE_MS, &why);
    if (reply == NULL && session->grouped)
        error_set(err, why.kind, "on %s: %s", session_name(session, side), why.text);
    else if (reply == NULL)
        error_set(err, why.kind, "%s", why.text);
    return reply;
}

bool session_do(struct session *session, enum side side, const char *operation, const struct qm *qm,
                json_t *extra, struct error *err)
{
    json_auto_t *reply = session_ask(session, side, operation, qm, extra, err);
    return reply != NULL;
}

bool session_do_both(struct session *session, const char *operation, const struct qm *qm, json_t *extra,
                     struct error *err)
{
    json_auto_t *shared = extra;
    return session_do(session, SELF, operation, qm, json_incref(shared), err) &&
           ((qm != NULL && !qm->replicated) ||
            session_do(session, PEER, operation, qm, json_incref(shared), err));
}

bool session_step_both(struct session *session, const char *step, const char *operation, const struct qm *qm,
                       json_t *extra, struct error *err)
{
    json_auto_t *shared = extra;
    if (qm != NULL && !qm->replicated) {
        say("%s.", step);
        return session_do(session, SELF, operation, qm, json_incref(shared), err);
    }
    for (int side = SELF; side <= PEER; side++) {
        say("%s on %s.", step, session_name(session, side));
        if (!session_do(session, side, operation, qm, json_incref(shared), err))
            return false;
    }
    return true;
}

bool session_need_ended(struct session *session, const struct qm *qm, const struct cib_qm *cib,
                        struct error *err)
{
    bool running = cib != NULL ? !cib->ended && cib->has_resources : standalone_enabled(qm);
    for (int side = SELF; !running && side <= (cib != NULL ? PEER : SELF); side++) {
        json_auto_t *reply =
            session_ask(session, side, REQUEST_BROKER, qm, json_pack("{sb}", "idle", true), err);
        if (reply == NULL)
            return false;
        running = json_flag(reply, "running");
    }
    return !running ||
           FAIL(err, FAULT_REFUSED, "%s has not been ended; end it first with 'mqha stop %s' (endmqm)",
                qm->name, qm->name);
}

struct edits {
    const struct qm *qm;
    qm_edit_fn *edit;
    const struct group *adding; /* if not NULL, its resources are added first, with this group's timers */
};

static void apply_edits(xmlNode *cib, const void *context)
{
    const struct edits *edits = context;
    if (edits->adding != NULL)
        cib_add_resources(cib, edits->qm, edits->adding->timing);
    edits->edit(cib, edits->qm);
}

bool session_edit(const struct qm *qm, qm_edit_fn *edit, struct error *err)
{
    return pacemaker_change(apply_edits, &(struct edits){qm, edit, NULL}, err);
}

bool session_add_resources(const struct session *session, const struct qm *qm, qm_edit_fn *also,
                           struct error *err)
{
    return pacemaker_change(apply_edits, &(struct edits){qm, also, &session->group}, err);
}
