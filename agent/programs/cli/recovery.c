#include "programs/cli/recovery.h"

#include "base/clock.h"
#include "ops/backup/snapshot.h"
#include "programs/cli/await.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"

#define STOP_WAIT_MS (5 * 60 * 1000)

static bool stop_resources(struct session *session, const struct qm *qm, struct error *err)
{
    say("Stopping the replicas.");
    if (!session_edit(qm, cib_stop_replicas, err))
        return false;
    int64_t deadline = clock_now() + STOP_WAIT_MS;
    for (;;) {
        if (!session_read_cib(session, err) || !session_need_peer(session, err))
            return false;
        const struct cib_qm *cib = cib_find_qm(session->cib, qm->id);
        if (cib == NULL || (!cib->on[SELF].replica_active && !cib->on[PEER].replica_active))
            break;
        if (cib->unmanaged || !clock_retry(deadline, 2 * AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "Pacemaker has not stopped %s; see 'mqha status %s'", qm->name,
                        qm->name);
    }
    say("Removing the Pacemaker resources.");
    return session_edit(qm, cib_remove_resources, err);
}

bool recovery_conclude(struct session *session, const struct qm *qm, struct error *err)
{
    if (!qm->replicated) {
        say("Removing the volume.");
        return session_do(session, SELF, REQUEST_REMOVE, qm, NULL, err);
    }
    const struct cib_qm *cib = cib_find_qm(session->cib, qm->id);
    if (!session_do_both(session, REQUEST_DEFINE, qm, NULL, err) ||
        (cib != NULL && cib->has_resources && !stop_resources(session, qm, err)))
        return false;

    /* The copy that goes does so first, so that the one that stays never has to ask it for anything. */
    bool keeps = qm->phase == PHASE_JOINING || qm->phase == PHASE_LEAVING;
    enum side home = session_side(session, qm->home);
    struct error why;
    if (keeps && !session_do(session, home, REQUEST_DESCRIBE, qm, NULL, &why)) {
        if (why.kind != FAULT_NOT_FOUND)
            return FAIL(err, why.kind, "%s", why.text);
        /* That node has been replaced since, so what the other has is all there is. */
        home = home == SELF ? PEER : SELF;
        keeps = session_do(session, home, REQUEST_DESCRIBE, qm, NULL, &why) || why.kind != FAULT_NOT_FOUND;
    }
    enum side other = home == SELF ? PEER : SELF;
    say("Removing the volume on %s.", session_name(session, other));
    if (!session_do(session, other, REQUEST_REMOVE, qm, NULL, err))
        return false;
    say("%s the volume on %s.", keeps ? "Keeping" : "Removing", session_name(session, home));
    if (!session_do(session, home, keeps ? REQUEST_UNREPLICATE : REQUEST_REMOVE, qm, NULL, err))
        return false;
    say("Removing the definition from the cluster.");
    return session_edit(qm, cib_remove_definition, err) && session_read_cib(session, err);
}

static void recover(struct session *session, const struct qm *qm)
{
    bool undo = qm->phase == PHASE_CREATING || qm->phase == PHASE_JOINING;
    say("%s an interrupted command, which was %s %s.", undo ? "Undoing" : "Finishing", phase_name(qm->phase),
        qm->name);
    struct error err;
    if (recovery_conclude(session, qm, &err))
        session->recovered = *qm;
    else
        warn("%s", err.text);
}

bool recovery_open(struct session *session, struct error *err)
{
    if (!session_open(session, err))
        return false;
    /* From the end, since the list is read again after each. */
    for (int i = session->cib->qm_count - 1; i >= 0 && session_need_peer(session, NULL); i--) {
        struct qm qm = session->cib->qms[i].def;
        if (i < session->cib->qm_count && qm.phase != PHASE_READY)
            recover(session, &qm);
    }
    FOR_EACH_DEFINITION (qm) {
        backup_snapshot_sweep(qm, &(struct error){0});
        /* Pacemaker writes its configuration to disk a little later, so a power cut of both nodes can take
         * the definition of a command that had only begun. */
        bool orphan =
            qm->replicated && session_need_peer(session, NULL) && cib_find_qm(session->cib, qm->id) == NULL;
        if (qm->phase != PHASE_READY && (!qm->replicated || orphan))
            recover(session, qm);
    }
    return true;
}

const struct cib_qm *recovery_open_for(struct session *session, const char *name, struct error *err)
{
    return recovery_open(session, err) ? session_find_replicated(session, name, err) : NULL;
}

bool recovery_finished(const struct session *session, const char *name, enum phase phase)
{
    return text_is(session->recovered.name, name) && session->recovered.phase == phase;
}
