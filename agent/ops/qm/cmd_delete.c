/* Deleting a queue manager, and taking it out of HA. */
#include "ha/dr/files.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"

static bool begin_phase(struct session *session, struct qm *qm, enum phase phase, struct error *err)
{
    qm->phase = phase;
    qm->home = session->group.self.id;
    return qm->replicated ? session_edit(qm, cib_put_definition, err) : definition_save(qm, err);
}

bool delete_ended(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_QM];
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err))
        return false;
    if (!recovery_finished(&session, name, PHASE_DELETING) &&
        !recovery_finished(&session, name, PHASE_CREATING)) {
        if (!session_find(&session, name, &qm, &cib, err))
            return false;
        struct text loss = text_of("This destroys every message and snapshot of %s%s.", name,
                                   qm.replicated ? ", on both appliances" : "");
        if ((cib != NULL &&
             (!session_need_peer(&session, err) || !session_find_replicated(&session, name, err))) ||
            !session_need_ended(&session, &qm, cib, err) || !confirm(options, loss.s, err) ||
            !begin_phase(&session, &qm, PHASE_DELETING, err) || !recovery_conclude(&session, &qm, err))
            return false;
    }
    say("%s is deleted.", name);
    return true;
}

bool op_delete(const struct options *options, struct error *err)
{
    struct qm qm;
    return (!definition_find(options->value[OPT_QM], &qm, NULL) || qm.phase != PHASE_READY ||
            dr_check_unenrolled(&qm, "delete it", err)) &&
           delete_ended(options, err);
}

static bool check_copy_current(struct session *session, const struct qm *qm, struct error *err)
{
    struct qm_report report;
    json_auto_t *here =
        await_report(qm, &report, err) ? session_ask(session, SELF, REQUEST_DESCRIBE, qm, NULL, err) : NULL;
    if (here == NULL)
        return false;
    if (report.in_sync)
        return true;
    struct error why;
    json_auto_t *there = session_ask(session, PEER, REQUEST_DESCRIBE, qm, NULL, &why);
    if (there == NULL && why.kind != FAULT_NOT_FOUND)
        return FAIL(err, why.kind, "%s", why.text);
    if (json_flag(json_object_get(here, "partition"), "exists"))
        return FAIL(err, FAULT_REFUSED, "%s is Partitioned; choose a copy first with 'mqha make-primary %s'",
                    qm->name, qm->name);
    return (health_primary(&report, SELF) && !report.frozen && !json_flag(there, "ahead") &&
            text_is(json_text(here, "disk"), disk_name(DISK_UP_TO_DATE))) ||
           FAIL(err, FAULT_REFUSED,
                "the copy of %s here is not known to be current; run this on %s, or when Normal", qm->name,
                session->group.peer.name);
}

bool op_unreplicate(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_QM];
    struct qm qm;
    SESSION(session);
    if (!recovery_open(&session, err))
        return false;
    if (session.cib->known && definition_find(name, &qm, NULL) && qm.replicated &&
        cib_find_qm(session.cib, qm.id) == NULL) {
        /* The cluster has lost its definition, so there is only this copy to think of. */
        if (!session_do(&session, SELF, REQUEST_UNREPLICATE, &qm, NULL, err))
            return false;
    } else if (!recovery_finished(&session, name, PHASE_LEAVING)) {
        const struct cib_qm *cib = session_find_replicated(&session, name, err);
        if (cib == NULL)
            return false;
        qm = cib->def;
        struct text loss = text_of("This removes the copy and the snapshots of %s on %s, and its floating "
                                   "addresses. The data stays on this appliance.",
                                   name, session.group.peer.name);
        if (!dr_check_unenrolled(&qm, "take it out of HA", err) || !session_need_peer(&session, err) ||
            !session_need_ended(&session, &qm, cib, err) || !check_copy_current(&session, &qm, err) ||
            !confirm(options, loss.s, err) || !begin_phase(&session, &qm, PHASE_LEAVING, err) ||
            !recovery_conclude(&session, &qm, err))
            return false;
    }
    say("%s is a stand-alone queue manager now, and is ended.", name);
    return true;
}
