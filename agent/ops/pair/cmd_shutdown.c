/* Stopping the whole group with no failover, and starting it again. */
#include "base/clock.h"
#include "ops/pair/cmd_pair.h"
#include "programs/cli/await.h"
#include "programs/cli/session.h"
#include "programs/cli/terminal.h"

/* The peer goes first, so that nothing has changed here if it refuses. */
static bool both_take(struct session *session, const char *step, struct error *err)
{
    json_auto_t *extra = must(json_pack("{ss}", "step", step));
    return (session->peer == NULL ||
            session_do(session, PEER, REQUEST_HALT, NULL, json_incref(extra), err)) &&
           session_do(session, SELF, REQUEST_HALT, NULL, json_incref(extra), err);
}

static bool open_group(struct session *session, struct error *err)
{
    return session_open(session, err) && (session->grouped || session_need_cluster(session, err));
}

/* A replica that stops beside a primary is outdated by it. Once both are secondary, the copies stay equal. */
static bool await_no_primary(struct session *session, struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_BROKER_MS;
    for (int i = 0; session->cib->known;) {
        if (!session_read_cib(session, err))
            return FAIL(err, err->kind, "%s. Then run this again or 'mqha startup'", err->text);
        if (i >= session->cib->qm_count)
            break;
        const struct cib_qm *qm = &session->cib->qms[i];
        if (!qm->on[SELF].promoted && !qm->on[PEER].promoted)
            i++;
        else if (!clock_retry(deadline, 3 * AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT,
                        "%s has not ended; see 'mqha status %s', then run this again or 'mqha startup'",
                        qm->def.name, qm->def.name);
    }
    return true;
}

bool op_shutdown(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!open_group(&session, err) ||
        (session.cib->known && session.cib->nodes[PEER].online && !session_need_peer(&session, err)) ||
        !both_take(&session, "check", err) ||
        !confirm(options, "This ends every queue manager under HA, on both appliances. No message is lost.",
                 err))
        return false;
    if (session.peer == NULL)
        warn("%s was not reached; if it is on, run this there too", session.group.peer.name);
    say("Ending the queue managers.");
    if (!both_take(&session, "announce", err) || !await_no_primary(&session, err))
        return false;
    say("Stopping the replicas and Pacemaker.");
    if (!both_take(&session, "begin-stop", err) || !both_take(&session, "stop", err))
        return false;
    say("%s is shut down. It starts again when both appliances boot, or with 'mqha startup'.",
        session.peer != NULL ? "The group" : "This appliance");
    return true;
}

static bool started(const struct pair_report *status)
{
    return !status->shut_down;
}

/* Each node has its score only after DRBD's handshake. */
static bool settled(const struct qm_report *report)
{
    return report->replicating && (report->on[SELF].eligible || report->on[PEER].eligible);
}

static bool follow_start(const struct session *session, const struct cib_qm *qm, struct error *err)
{
    const struct cib_node *nodes = session->cib->nodes;
    if (cib_node_suspended(&nodes[SELF]) || cib_node_suspended(&nodes[PEER]))
        return await_running(&qm->def, ANY_SIDE, err);
    return await_qm(&qm->def, settled, AWAIT_SHORT_MS, "the replicas to connect", err) &&
           await_in_sync(&qm->def, err) && await_preferred(&qm->def, &session->group, err);
}

bool op_startup(const struct options *options, struct error *err)
{
    (void)options;
    SESSION(session);
    if (!open_group(&session, err))
        return false;
    say("Starting Pacemaker.");
    if (!both_take(&session, "begin-start", err) || !both_take(&session, "start", err))
        return false;
    if (session.peer == NULL)
        return FAIL(err, FAULT_UNAVAILABLE, "this appliance has started, and waits for %s: %s",
                    session.group.peer.name, session.peer_problem.text);
    if (!await_group(err) || !session_read_cib(&session, err))
        return false;
    if (!await_status(started, AWAIT_SHORT_MS))
        return FAIL(err, FAULT_TIMEOUT, "the group is still shut down; see 'mqha group'");
    session_unlock(&session);
    int down = 0;
    for (int i = 0; i < session.cib->qm_count; i++) {
        const struct cib_qm *qm = &session.cib->qms[i];
        struct error why;
        if (cib_qm_controlled(qm) && !follow_start(&session, qm, &why)) {
            warn("%s", why.text);
            down++;
        }
    }
    say("The group is started.");
    return down == 0 || FAIL(err, FAULT_FAILED, "not every queue manager is back; see 'mqha status'");
}
