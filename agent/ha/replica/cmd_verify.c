/* Comparing the two copies block by block while they are in use, and repairing what differs. */
#include "base/clock.h"
#include "base/paths.h"
#include "ha/replica/cmd_replica.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/marks.h"
#include "state/settings.h"
#include "system/drbd/control.h"

#define PROGRESS_EVERY_MS 10000

/* A verification that is slower than 1 MB/s has stalled. */
#define PATIENCE_MS_PER_MB 1000

/* Gives how much differs. */
static bool compare_blocks(const struct qm *qm, int64_t *differing_kb, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (!replica_in_sync(&state))
        return FAIL(err, FAULT_REFUSED,
                    "%s can be verified only while both copies are current; see 'mqha status %s'", qm->name,
                    qm->name);
    say("Comparing both copies of %s (%s).", qm->name, text_bytes((uint64_t)state.size_kb << 10).s);
    if (!state.verifying && !drbd_verify(drbd_of(qm), err))
        return false;
    int64_t began = clock_now();
    for (int64_t shown = began; drbd_state(drbd_of(qm), &state, err);) {
        *differing_kb = state.out_of_sync_kb;
        if (!replica_in_sync(&state))
            return FAIL(err, FAULT_UNAVAILABLE,
                        "replication of %s broke off; verify it again when it is Normal", qm->name);
        if (!state.verifying)
            return true;
        if (clock_now() - shown >= PROGRESS_EVERY_MS) {
            shown = clock_now();
            say("Still comparing after %d s; %s differs so far.", (int)((shown - began) / 1000),
                text_bytes((uint64_t)state.out_of_sync_kb << 10).s);
        }
        if (!clock_retry(began + AWAIT_SHORT_MS + qm->size_mb * PATIENCE_MS_PER_MB, 2 * AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "the verification of %s has stalled; check both disks", qm->name);
    }
    return false;
}

static bool reported_different(const struct qm_report *report)
{
    return report->status == STATUS_DIFFERENT;
}

static bool resync_begun(const struct qm_report *report)
{
    return report->replicating && !reported_different(report);
}

static bool repair(const struct qm *qm, const struct options *options, struct error *err)
{
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, qm->name, err);
    if (cib == NULL || !session_need_peer(&session, err))
        return false;
    enum side primary = cib->on[SELF].promoted ? SELF : PEER;
    if (!cib->on[primary].promoted)
        return FAIL(err, FAULT_REFUSED, "%s has no primary to repair from; see 'mqha status %s'", qm->name,
                    qm->name);
    struct text loss =
        text_of("This overwrites those blocks on %s with the primary's, from %s. If that is the damaged "
                "copy, move the queue manager first.",
                session_name(&session, primary == SELF ? PEER : SELF), session_name(&session, primary));
    if (!confirm(options, loss.s, err) || !session_do(&session, primary, REQUEST_REPAIR, qm, NULL, err))
        return false;
    session_unlock(&session);
    return await_qm(qm, resync_begun, AWAIT_SHORT_MS, "the repair to begin", err) && await_in_sync(qm, err);
}

static bool verify(const struct qm *qm, const struct options *options, struct error *err)
{
    int64_t differing_kb;
    if (!await_zeroed(qm, err) || !compare_blocks(qm, &differing_kb, err))
        return false;
    if (differing_kb > 0) {
        struct text amount = text_bytes((uint64_t)differing_kb << 10);
        if (!await_qm(qm, reported_different, AWAIT_SHORT_MS, "the result to be reported", err))
            return false;
        if (!GIVEN(options, OPT_REPAIR))
            return FAIL(err, FAULT_FAILED,
                        "the copies of %s differ in %s; 'mqha verify --repair %s' repairs that", qm->name,
                        amount.s, qm->name);
        say("The copies differ in %s.", amount.s);
        if (!repair(qm, options, err) || !compare_blocks(qm, &differing_kb, err))
            return false;
        if (differing_kb > 0)
            return FAIL(err, FAULT_FAILED, "the copies of %s differ again after the repair; check both disks",
                        qm->name);
    }
    daemon_record(NOTICE_VERIFIED, qm->name, NULL);
    say("Both copies of %s are identical.", qm->name);
    return true;
}

/* Both nodes have the timer, so each takes those that it is primary of. */
static bool due_here(const struct qm *qm)
{
    struct replica state;
    return drbd_state(drbd_of(qm), &state, NULL) && state.role == ROLE_PRIMARY && replica_in_sync(&state) &&
           mark_get(qm, MARK_ZEROING) == 0;
}

bool op_verify(const struct options *options, struct error *err)
{
    struct group group;
    if (!group_load(&group, err))
        return false;
    if (GIVEN(options, OPT_QM)) {
        SESSION(session);
        const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
        session_unlock(&session);
        return cib != NULL && verify(&cib->def, options, err);
    }

    struct options chosen = *options;
    struct settings settings;
    bool scheduled = GIVEN(options, OPT_SCHEDULED);
    if (scheduled && !settings_read(SETTINGS_FILE, &settings, err))
        warn("%s", err->text);
    if (scheduled && settings.auto_repair)
        chosen.value[OPT_REPAIR] = chosen.value[OPT_YES] = "";
    int failed = 0;
    FOR_EACH_DEFINITION (qm) {
        if (qm->replicated && (!scheduled || due_here(qm)) && !verify(qm, &chosen, err)) {
            warn("%s", err->text);
            failed++;
        }
    }
    return failed == 0 || FAIL(err, FAULT_FAILED, "queue managers that did not pass: %d", failed);
}
