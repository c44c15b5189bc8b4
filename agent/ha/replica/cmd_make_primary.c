/* An operator's choice of the copy that counts: after a partition, or for a node that is alone or was left
 * half synchronized. */
#include "base/clock.h"
#include "ha/replica/cmd_replica.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/promotion.h"
#include "ha/replica/replica.h"
#include "ha/replica/resync_snapshot.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/marks.h"
#include "state/witness_file.h"
#include "system/drbd/control.h"

/* The record that names this node, later than any that either node holds. */
static struct partition choice_for(int self, struct partition here, struct partition there)
{
    struct partition choice =
        there.exists && (!here.exists || there.generation > here.generation) ? there : here;
    if (!choice.exists)
        choice = (struct partition){.exists = true, .detected = clock_wall()};
    bool contested = (here.exists && here.keeper != self) || (there.exists && there.keeper != self);
    if (contested || choice.generation == 0)
        choice.generation++;
    choice.keeper = self;
    return choice;
}

static bool force_if_needed(const struct qm *qm, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    if (state.role == ROLE_PRIMARY ? !state.frozen : replica_ahead(&state) && !witness_exists())
        return true;
    /* Pacemaker may find it primary before it has promoted it, which is no failure to keep. */
    return mark_set(qm, MARK_REFUSED, clock_now(), err) && promotion_force(qm, err) &&
           promotion_perform(qm, err);
}

static bool primary_here(const struct qm_report *report)
{
    return health_primary(report, SELF) && report->on[SELF].promoted;
}

static bool await_service_here(const struct cib_qm *cib, struct error *err)
{
    say("Waiting for Pacemaker.");
    return await_qm(&cib->def, primary_here, AWAIT_BROKER_MS, "the promotion", err) &&
           (cib->ended || await_running(&cib->def, SELF, err));
}

static bool await_peer_demoted(struct session *session, const struct qm *qm, struct error *err)
{
    say("Waiting until %s is secondary.", session->group.peer.name);
    int64_t deadline = clock_now() + AWAIT_BROKER_MS;
    do {
        json_auto_t *there = session_ask(session, PEER, REQUEST_DESCRIBE, qm, NULL, err);
        if (there == NULL || !text_is(json_text(there, "role"), role_name(ROLE_PRIMARY)))
            return there != NULL;
    } while (clock_retry(deadline, 2 * AWAIT_POLL_MS));
    return FAIL(err, FAULT_TIMEOUT, "%s is still primary on %s; see 'mqha status %s' there", qm->name,
                session->group.peer.name, qm->name);
}

static bool resolve(struct session *session, const struct cib_qm *cib, const json_t *there,
                    const struct options *options, struct error *err)
{
    const struct qm *qm = &cib->def;
    const char *peer = session->group.peer.name;
    bool keep = !GIVEN(options, OPT_NO_SNAPSHOT);
    struct partition choice = choice_for(session->group.self.id, partition_load(qm),
                                         partition_from_json(json_object_get(there, "partition")));
    json_auto_t *order =
        must(json_pack("{so sb}", "partition", partition_to_json(&choice), "snapshot", keep));
    if (keep && !session_do(session, PEER, REQUEST_CHECK_SNAPSHOT, qm, json_incref(order), err))
        return FAIL(err, err->kind,
                    "the losing copy cannot be kept as a snapshot: %s; or add --no-snapshot to discard it",
                    err->text);
    struct text loss =
        text_of("Writes made on %s since the split are removed from %s. %s.", peer, qm->name,
                keep ? text_of("A snapshot on %s keeps them", peer).s : "They are lost for good");
    if (!confirm(options, loss.s, err))
        return false;

    /* The losing node is told first, so that there is no moment at which both copies may serve. */
    daemon_record(NOTICE_CHOSEN, qm->name, NULL);
    say("Making this appliance primary.");
    if (!session_do(session, PEER, REQUEST_ADOPT_CHOICE, qm, json_incref(order), err) ||
        !await_peer_demoted(session, qm, err) || !partition_adopt(qm, &choice, err) ||
        !force_if_needed(qm, err) || !await_service_here(cib, err))
        return false;

    say("%s the copy on %s.", keep ? "Taking a snapshot of" : "Discarding", peer);
    json_auto_t *yielded = session_ask(session, PEER, REQUEST_YIELD, qm, json_incref(order), err);
    if (yielded == NULL || !replica_reconnect(qm, err))
        return false;
    if (keep)
        say("The losing copy is the snapshot %s on %s.", json_text(yielded, "snapshot"), peer);
    session_unlock(session);
    if (!await_in_sync(qm, err))
        return FAIL(err, err->kind, "the choice is made and takes effect by itself, but %s", err->text);
    say("Both copies are current.");
    return await_preferred(qm, &session->group, err);
}

/* The choice must be recorded as a notice, so mqhad must be running. */
static bool confirm_on_record(const struct options *options, const char *loss, struct error *err)
{
    AUTO_REPORT struct pair_report *status = confirm(options, loss, err) ? daemon_status(err) : NULL;
    return status != NULL;
}

static bool start_from_this_copy(struct session *session, const struct cib_qm *cib, enum notice_kind notice,
                                 struct error *err)
{
    const struct qm *qm = &cib->def;
    struct partition record = partition_load(qm);
    struct partition choice = choice_for(session->group.self.id, record, record);
    return (!record.exists || partition_adopt(qm, &choice, err)) && force_if_needed(qm, err) &&
           daemon_record(notice, qm->name, err) && await_service_here(cib, err);
}

static bool take_over(struct session *session, const struct cib_qm *cib, bool alone,
                      const struct options *options, struct error *err)
{
    struct text loss =
        text_of("Messages of %s that only %s has will be missing. If it has any, the pair becomes "
                "Partitioned when the two meet again.",
                cib->def.name, session->group.peer.name);
    return confirm_on_record(options, loss.s, err) &&
           start_from_this_copy(session, cib, alone ? NOTICE_FORCED : NOTICE_CHOSEN, err);
}

static bool check_free_to_run(const struct session *session, const struct cib_qm *cib,
                              const struct replica *state, struct error *err)
{
    return (state->role != ROLE_NONE && !cib_node_suspended(&session->cib->nodes[SELF]) &&
            !placement_barred(&cib->on[SELF])) ||
           FAIL(err, FAULT_REFUSED,
                "%s is stopped, suspended or blocked on this appliance; see 'mqha status %s'", cib->def.name,
                cib->def.name);
}

static bool check_source_gone(struct session *session, const struct qm *qm, const struct replica *state,
                              const struct options *options, struct error *err)
{
    const char *peer = session->group.peer.name;
    if (session->peer == NULL)
        return session->cib->nodes[PEER].online ? session_need_peer(session, err)
                                                : ownership_check_peer_gone(qm, err);
    json_auto_t *there = session_ask(session, PEER, REQUEST_DESCRIBE, qm, NULL, err);
    if (there == NULL)
        return err->kind == FAULT_NOT_FOUND;
    if (text_is(json_text(there, "disk"), disk_name(DISK_UP_TO_DATE)))
        return FAIL(err, FAULT_REFUSED, "%s is there and has newer data; let %s synchronize from it", peer,
                    qm->name);
    if (replica_replicating(state) || text_is(json_text(there, "role"), role_name(ROLE_PRIMARY)))
        return FAIL(err, FAULT_REFUSED,
                    "the disk of %s has failed; run 'mqha suspend' there, then this again", peer);
    return !json_flag(there, "ahead") || GIVEN(options, OPT_FORCE) ||
           FAIL(err, FAULT_REFUSED,
                "%s has newer data; start its replica and let %s synchronize, or add --force", peer,
                qm->name);
}

bool op_fall_back(const struct options *options, struct error *err)
{
    struct replica state;
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
    if (cib == NULL || !drbd_state(drbd_of(&cib->def), &state, err) ||
        !check_free_to_run(&session, cib, &state, err))
        return false;
    const struct qm *qm = &cib->def;
    const char *peer = session.group.peer.name;
    if (state.disk > DISK_INCONSISTENT)
        return FAIL(err, FAULT_REFUSED,
                    "the copy of %s here is whole, and needs no fall-back; see 'mqha status %s'", qm->name,
                    qm->name);
    if (!resync_snapshot_check(qm, err) || !check_source_gone(&session, qm, &state, options, err))
        return false;

    struct marks marks = marks_load(qm);
    struct text since = marks.last_in_sync != 0 ? text_of("at %s", clock_iso(marks.last_in_sync).s)
                        : marks.fallback > 0    ? text_of("some time before %s", clock_iso(marks.fallback).s)
                                                : text_of("before the synchronization began");
    struct text loss =
        text_of("This loses all that %s has taken since this copy was last current, %s, and messages "
                "consumed since come back. If %s returns, the pair becomes Partitioned.",
                qm->name, since.s, peer);
    if (!confirm_on_record(options, loss.s, err))
        return false;
    say("Restoring the snapshot.");
    return resync_snapshot_restore(qm, err) && start_from_this_copy(&session, cib, NOTICE_FELL_BACK, err);
}

bool op_make_primary(const struct options *options, struct error *err)
{
    struct replica state;
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, options->value[OPT_QM], err);
    if (cib == NULL || !drbd_state(drbd_of(&cib->def), &state, err))
        return false;
    const struct qm *qm = &cib->def;
    const char *peer = session.group.peer.name;
    /* A copy that is behind has nobody to catch up with if the peer has lost its disk. */
    bool stranded = marks_load(qm).behind && disk_lost(state.peer_disk);
    if (replica_replicating(&state) && !stranded)
        return FAIL(err, FAULT_REFUSED,
                    "%s is not partitioned; to run it here, use 'mqha move' or 'mqha prefer'", qm->name);
    if (!check_free_to_run(&session, cib, &state, err))
        return false;
    if (state.disk < DISK_OUTDATED)
        return FAIL(err, FAULT_REFUSED,
                    "the copy of %s here is %s and cannot be used; it needs the one on %s", qm->name,
                    disk_name(state.disk), peer);

    if (session.peer == NULL) {
        if (session.cib->nodes[PEER].online)
            return session_need_peer(&session, err);
        if (!GIVEN(options, OPT_FORCE))
            return FAIL(err, FAULT_UNAVAILABLE,
                        "%s is unreachable and may have newer data; bring it back, or add --force", peer);
        return ownership_check_peer_gone(qm, err) && take_over(&session, cib, true, options, err);
    }

    json_auto_t *there = session_ask(&session, PEER, REQUEST_DESCRIBE, qm, NULL, err);
    if (there == NULL)
        return false;
    if (partition_load(qm).exists || json_flag(json_object_get(there, "partition"), "exists") ||
        (replica_ahead(&state) && json_flag(there, "ahead")))
        return resolve(&session, cib, there, options, err);
    if (state.role == ROLE_PRIMARY || text_is(json_text(there, "role"), role_name(ROLE_PRIMARY)))
        return FAIL(err, FAULT_REFUSED, "%s is not partitioned, and has a primary; fix the replication link",
                    qm->name);
    if (json_flag(there, "ahead") && !GIVEN(options, OPT_FORCE))
        return FAIL(err, FAULT_REFUSED, "%s has newer data; start %s there, or add --force", peer, qm->name);
    /* Forcing an Outdated copy that has its own changes makes DRBD take even an unchanged one for diverged.
     */
    struct drbd_metadata metadata;
    bool looks_diverged = state.disk == DISK_OUTDATED && drbd_read_metadata(drbd_of(qm), &metadata, NULL) &&
                          metadata.has_own_changes && json_flag(there, "unchanged");
    return take_over(&session, cib, false, options, err) &&
           (!looks_diverged || session_do(&session, PEER, REQUEST_YIELD, qm, NULL, err));
}
