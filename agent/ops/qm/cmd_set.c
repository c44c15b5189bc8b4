/* Changing a queue manager in place. */
#include "base/clock.h"
#include "ha/dr/files.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"

static bool set_fail_back(const char *name, int seconds, struct error *err)
{
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, name, err);
    if (cib == NULL)
        return false;
    struct qm qm = cib->def;
    qm.fail_back_s = seconds;
    if (!session_edit(&qm, cib_put_definition, err))
        return false;
    struct text policy = qm_fail_back_text(seconds);
    struct qm_report report;
    for (int64_t deadline = clock_now() + AWAIT_SHORT_MS; await_report(&qm, &report, NULL);)
        if (text_is(report.fail_back.s, policy.s) || !clock_retry(deadline, AWAIT_POLL_MS))
            break;
    say("The fail-back of %s is %s.", name, policy.s);
    return true;
}

static bool open_qm(struct session *session, const char *name, struct qm *qm, const struct cib_qm **cib,
                    struct error *err)
{
    return recovery_open(session, err) && session_find(session, name, qm, cib, err) &&
           (*cib == NULL ||
            (session_need_peer(session, err) && session_find_replicated(session, name, err) != NULL));
}

/* The cluster's definition changes first, and mqhad on each node follows it if this command dies. */
static bool set_name(const char *old, const char *name, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!open_qm(&session, old, &qm, &cib, err) || !dr_check_unenrolled(&qm, "rename it", err) ||
        !qm_rename(&qm, name, err) || !session_do_both(&session, REQUEST_CHECK_AMENDMENT, &qm, NULL, err))
        return false;
    const struct cib_qm *namesake = cib_find_named(session.cib, name);
    if (namesake != NULL && namesake != cib)
        return FAIL(err, FAULT_REFUSED, "a queue manager %s already exists; choose another name", name);
    if (cib != NULL && !session_edit(&qm, cib_put_definition, err))
        return false;
    if (!session_do_both(&session, REQUEST_AMEND, &qm, json_pack("{ss}", "name", name), err))
        return false;
    struct qm_report report;
    for (int64_t deadline = clock_now() + AWAIT_SHORT_MS; cib != NULL && !await_report(&qm, &report, NULL);)
        if (!clock_retry(deadline, AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "mqhad has not taken up the new name; see 'mqha status'");
    say("%s is called %s now. Its volume, its resources and its log keep the id %s.", old, name, qm.id);
    return true;
}

/* *needed is false if every definition has that port already. */
static bool check_port(const char *name, int port, bool *needed, bool *running, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!open_qm(&session, name, &qm, &cib, err))
        return false;
    *running = cib != NULL ? !cib->ended && cib->has_resources : standalone_enabled(&qm);
    *needed = qm.port != port;
    qm.port = port;
    for (int side = SELF; side <= (cib != NULL ? PEER : SELF); side++) {
        json_auto_t *reply = session_ask(&session, side, REQUEST_AMEND, &qm, NULL, err);
        if (reply == NULL || !session_do(&session, side, REQUEST_CHECK_AMENDMENT, &qm, NULL, err))
            return false;
        *needed = *needed || json_int(reply, "port") != port;
    }
    return true;
}

/* The cluster's definition changes last, so a run that was killed is finished by the same command. */
static bool store_port(const char *name, int port, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!open_qm(&session, name, &qm, &cib, err) || !session_need_ended(&session, &qm, cib, err))
        return false;
    qm.port = port;
    say("Recording port %d.", port);
    if (!session_do_both(&session, REQUEST_CHECK_AMENDMENT, &qm, NULL, err) ||
        !session_do_both(&session, REQUEST_AMEND, &qm, json_pack("{ss}", "port", text_of("%d", port).s),
                         err) ||
        (cib != NULL && !session_edit(&qm, cib_put_definition, err)))
        return false;
    if (dr_enrolled(&qm))
        warn("its far copy keeps the old port until you run the same command at the other site");
    return true;
}

/* A broker's supervisor and a warm standby hold the port that they were started with, so all are ended. */
static bool set_port(const char *name, int port, struct error *err)
{
    const struct options named = {.value = {[OPT_QM] = name}};
    bool needed, running;
    if (!check_port(name, port, &needed, &running, err))
        return false;
    if (needed && (!op_stop(&named, err) || !store_port(name, port, err)))
        return FAIL(err, err->kind, "%s. Run this again%s", err->text,
                    running ? ", and then 'mqha start'" : "");
    if (needed && running && !op_start(&named, err))
        return false;
    say("%s has port %d.", name, port);
    return true;
}

bool op_set(const struct options *options, struct error *err)
{
    const char *const *value = options->value;
    int seconds = 0, port = 0;
    if (!GIVEN(options, OPT_FAIL_BACK) && !GIVEN(options, OPT_PORT) && !GIVEN(options, OPT_NAME))
        return FAIL(err, FAULT_USAGE, "say what to change; 'mqha set --help' lists it");
    if ((GIVEN(options, OPT_FAIL_BACK) && !qm_parse_fail_back(value[OPT_FAIL_BACK], &seconds, err)) ||
        (GIVEN(options, OPT_PORT) && !qm_parse_port(value[OPT_PORT], &port, err)) ||
        (GIVEN(options, OPT_NAME) && !qm_set_name(&(struct qm){0}, value[OPT_NAME], err)))
        return false;
    return (!GIVEN(options, OPT_FAIL_BACK) || set_fail_back(value[OPT_QM], seconds, err)) &&
           (!GIVEN(options, OPT_PORT) || set_port(value[OPT_QM], port, err)) &&
           (!GIVEN(options, OPT_NAME) || set_name(value[OPT_QM], value[OPT_NAME], err));
}
