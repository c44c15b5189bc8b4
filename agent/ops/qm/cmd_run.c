/* Whether and where a queue manager runs. */
#include "base/clock.h"
#include "ha/dr/files.h"
#include "ha/service/service.h"
#include "ha/service/version_guard.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"

static bool end_isolated(struct session *session, const struct qm *qm, struct error *err)
{
    return session_do(session, SELF, REQUEST_END_ISOLATED, qm, NULL, err) &&
           (session->peer == NULL || session_do(session, PEER, REQUEST_END_ISOLATED, qm, NULL, err));
}

static bool start_isolated(const struct cib_qm *cib, struct error *err)
{
    const struct qm *qm = &cib->def;
    if (!cib->ended || cib->on[SELF].broker_running)
        return FAIL(err, FAULT_REFUSED, "%s is under HA control; end it first with 'mqha stop %s' (endmqm)",
                    qm->name, qm->name);
    if (!cib->on[SELF].promoted)
        return FAIL(err, FAULT_REFUSED, "%s is not primary on this appliance; run this where it is",
                    qm->name);
    if (!service_start(qm, NULL, err))
        return false;
    say("%s is running outside HA control, on 127.0.0.1 port %d only.", qm->name, qm->port);
    return true;
}

bool op_start(const struct options *options, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err) ||
        !dr_check_start(&qm, err))
        return false;
    if (cib == NULL && !GIVEN(options, OPT_ISOLATED))
        return standalone_start(&qm, err);
    if (cib == NULL || cib->unmanaged)
        return session_find_replicated(&session, qm.name, err) != NULL;
    if (GIVEN(options, OPT_ISOLATED))
        return start_isolated(cib, err);
    say("Starting %s under HA control.", qm.name);
    if (!end_isolated(&session, &qm, err) || !session_add_resources(&session, &qm, cib_start_qm, err))
        return false;
    session_unlock(&session);
    return await_running(&qm, ANY_SIDE, err);
}

static bool ended(const struct qm_report *report)
{
    return report->ended && !report->on[SELF].running && !report->on[PEER].running;
}

/* Pacemaker does not count a broker that is still starting as running. */
static bool await_no_process(struct session *session, const struct qm *qm, struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_BROKER_MS;
    for (int side = SELF; side <= PEER;) {
        json_auto_t *reply = session_ask(session, side, REQUEST_BROKER, qm, NULL, NULL);
        if (!json_flag(reply, "running"))
            side++;
        else if (!clock_retry(deadline, AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "the broker still runs on %s", session_name(session, side));
    }
    return true;
}

/* A node that cannot be told waits as long as the profile says. */
static bool hurry(struct session *session, const struct qm *qm, int64_t wait_s)
{
    struct error why;
    for (int side = SELF; wait_s >= 0 && side <= (qm->replicated && session->peer != NULL ? PEER : SELF);
         side++)
        if (!session_do(session, side, REQUEST_HURRY, qm, json_pack("{si}", "wait_ms", (int)wait_s * 1000),
                        &why))
            warn("the wait is not shortened %s", why.text);
    return true;
}

bool op_stop(const struct options *options, struct error *err)
{
    int64_t wait_s = -1;
    if (GIVEN(options, OPT_TIMEOUT) &&
        !text_to_int(options->value[OPT_TIMEOUT], 0, PROFILE_STOP_MAX_S, &wait_s))
        return FAIL(err, FAULT_USAGE, "--timeout takes 0 to %d seconds", PROFILE_STOP_MAX_S);
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err) ||
        (cib != NULL && session_find_replicated(&session, qm.name, err) == NULL))
        return false;
    say("Ending %s.", qm.name);
    if (cib == NULL ? !hurry(&session, &qm, wait_s) || !standalone_stop(&qm, err)
                    : !session_edit(&qm, cib_end_broker, err) || !hurry(&session, &qm, wait_s) ||
                          !end_isolated(&session, &qm, err) ||
                          !await_qm(&qm, ended, AWAIT_BROKER_MS, "the broker to end", err) ||
                          !await_no_process(&session, &qm, err))
        return false;
    for (int side = SELF; cib != NULL && side <= PEER; side++)
        session_do(&session, side, REQUEST_END_STANDBY, &qm, NULL, NULL);
    say("%s has ended.", qm.name);
    return true;
}

bool op_prefer(const struct options *options, struct error *err)
{
    if (GIVEN(options, OPT_NONE) && GIVEN(options, OPT_NODE))
        return FAIL(err, FAULT_USAGE, "give a node or --none, not both");
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
    if (cib == NULL)
        return false;
    struct qm qm = cib->def;
    qm.preferred = GIVEN(options, OPT_NONE) ? 0 : session.group.self.id;
    qm.preferred_since = clock_wall() > qm.preferred_since ? clock_wall() : qm.preferred_since + 1;
    if ((GIVEN(options, OPT_NODE) &&
         !group_find_node(&session.group, options->value[OPT_NODE], &qm.preferred, err)) ||
        !session_edit(&qm, cib_put_definition, err))
        return false;

    const char *name = group_node_name(&session.group, qm.preferred);
    int64_t deadline = clock_now() + AWAIT_SHORT_MS;
    struct qm_report report;
    while (await_report(&qm, &report, err) && !text_is(report.preferred, name) &&
           clock_retry(deadline, AWAIT_POLL_MS))
        continue;
    if (qm.preferred == 0) {
        say("%s has no preferred appliance.", qm.name);
        return true;
    }
    say("%s prefers %s.", qm.name, name);
    enum side side = session_side(&session, qm.preferred);
    if (report.fail_back_held) {
        say("It will move there after 'mqha resume' on %s, which is held.", name);
        return true;
    }
    bool ready = report.in_sync && session.cib->nodes[side].online;
    if (ready && qm.fail_back_s == 0)
        return await_preferred(&qm, &session.group, err);
    if (cib->on[side].broker_running)
        return true;
    /* The policy is about a node that returns, and not about an operator's word. */
    if (ready && !cib->ended && !report.on[side].blocked && report.constraint_count == 0 &&
        !cib_node_suspended(&session.cib->nodes[side])) {
        session_unlock(&session);
        return op_move(&(struct options){.value = {[OPT_QM] = qm.name, [OPT_NODE] = name}}, err);
    }
    if (qm.fail_back_s == FAIL_BACK_NEVER)
        say("It never fails back; 'mqha move' takes it there once it can run there.");
    else
        say("It will move there once its status is Normal.");
    return true;
}

struct move {
    const struct qm *qm;
    const char *node;
};

static void edit_move(xmlNode *cib, const void *context)
{
    const struct move *move = context;
    cib_set_move(cib, move->qm, move->node);
}

static bool check_movable(struct session *session, const struct cib_qm *cib, enum side to, struct error *err)
{
    const char *name = cib->def.name;
    struct qm_report report;
    if (!session_need_peer(session, err) || !await_report(&cib->def, &report, err))
        return false;
    if (cib->ended)
        return FAIL(err, FAULT_REFUSED, "%s is ended; start it first with 'mqha start %s'", name, name);
    if (!report.in_sync)
        return FAIL(err, FAULT_REFUSED, "the status of %s is '%s'; it can move once that is Normal", name,
                    report_status_name(&report));
    if (placement_barred(&cib->on[to]) || cib_node_suspended(&session->cib->nodes[to]))
        return FAIL(err, FAULT_REFUSED, "%s is blocked on %s; 'mqha status %s' says why", name,
                    session_name(session, to), name);
    return true;
}

bool op_move(const struct options *options, struct error *err)
{
    int node;
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
    if (cib == NULL || !group_find_node(&session.group, options->value[OPT_NODE], &node, err))
        return false;
    enum side to = session_side(&session, node);
    const struct qm *qm = &cib->def;
    if (cib->on[to].broker_running) {
        say("%s is already running on %s.", qm->name, session_name(&session, to));
        return pacemaker_change(edit_move, &(struct move){qm, NULL}, err);
    }
    if (!check_movable(&session, cib, to, err))
        return false;
    say("Moving %s to %s.", qm->name, session_name(&session, to));
    bool moved = pacemaker_change(edit_move, &(struct move){qm, session.cib->nodes[to].name}, err) &&
                 await_running(qm, to, err);
    return pacemaker_change(edit_move, &(struct move){qm, NULL}, moved ? err : NULL) && moved;
}

static bool no_failures(const struct qm_report *report)
{
    return !report->on[SELF].blocked_by_failures && !report->on[PEER].blocked_by_failures;
}

/* A node that has no copy, say after its disk was replaced, gets an empty one to be synchronized into,
 * provided that the other is primary: beside an empty copy, DRBD would take even a stale one for current. */
static bool clean(struct session *session, const struct cib_qm *cib, struct error *err)
{
    const struct qm *qm = &cib->def;
    say("Clearing the failed actions of %s.", qm->name);
    for (int side = SELF; side <= PEER; side++) {
        if (!session->cib->nodes[side].online)
            continue;
        /* A node without a copy has no warning of an older broker, and one that is unreachable keeps it. */
        if (!session_do(session, side, REQUEST_ACCEPT_RELEASE, qm, NULL, err) &&
            err->kind != FAULT_NOT_FOUND && err->kind != FAULT_UNAVAILABLE)
            return false;
        bool no_copy = !cib->on[side].replica_active && cib->on[side].replica_failures > 0 &&
                       cib->on[side == SELF ? PEER : SELF].promoted;
        if ((no_copy && !session_do(session, side, REQUEST_PROVISION, qm, NULL, err)) ||
            !pacemaker_clear_failures(qm, session->cib->nodes[side].name, err))
            return false;
    }
    bool was_blocked = cib->on[SELF].barred_by_failures || cib->on[PEER].barred_by_failures;
    return await_qm(qm, no_failures, AWAIT_SHORT_MS, "the failures to clear", err) &&
           (!was_blocked || !cib_qm_controlled(cib) || await_running(qm, ANY_SIDE, err));
}

bool op_clean(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!recovery_open(&session, err))
        return false;
    struct qm qm;
    if (GIVEN(options, OPT_QM) && definition_find(options->value[OPT_QM], &qm, NULL) && !qm.replicated &&
        version_guard_warning(&qm).s[0] != '\0')
        return version_guard_accept(&qm, err);
    if (GIVEN(options, OPT_QM)) {
        const struct cib_qm *cib = session_find_replicated(&session, options->value[OPT_QM], err);
        return cib != NULL && clean(&session, cib, err);
    }
    bool done = session_need_cluster(&session, err);
    for (int i = 0; session.cib->known && i < session.cib->qm_count; i++)
        if (session.cib->qms[i].has_resources)
            done = clean(&session, &session.cib->qms[i], err) && done;
    return done;
}
