#include "ha/replica/partition.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ha/peer/client.h"
#include "ha/replica/replica.h"
#include "ha/replica/resignation.h"
#include "state/last_use.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"

enum lead partition_lead(const struct qm *qm, const struct replica *state)
{
    bool down = state->role == ROLE_NONE;
    /* DRBD's state does not show what a secondary took while the peer had no disk. */
    bool unclear =
        state->disk == DISK_CONSISTENT || (state->disk == DISK_UP_TO_DATE && state->role == ROLE_SECONDARY &&
                                           !replica_replicating(state) && !replica_ahead(state));
    if (!down && !unclear)
        return replica_ahead(state) ? LEAD_AHEAD : LEAD_NONE;
    bool must_outdate;
    if (!mark_check(qm, MARK_MUST_OUTDATE, &must_outdate, NULL))
        return LEAD_UNKNOWN;
    if (must_outdate || mark_get(qm, MARK_YIELDED) != 0)
        return LEAD_NONE;
    struct drbd_metadata metadata;
    if ((down && !replica_configure(qm, NULL)) || !drbd_read_metadata(drbd_of(qm), &metadata, NULL))
        return LEAD_UNKNOWN;
    return metadata.disk == DISK_CONSISTENT && metadata.has_own_changes ? LEAD_AHEAD : LEAD_NONE;
}

bool partition_adopt(const struct qm *qm, const struct partition *record, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_PARTITION, err);
    struct partition held = partition_load(qm);
    return lock >= 0 &&
           ((held.exists && held.generation > record->generation) || partition_save(qm, record, err));
}

/* A primary that lets go has the older copy, and may never be the one that is kept. */
static bool serves(const struct qm *qm, const struct replica *state)
{
    return state->role == ROLE_PRIMARY && mark_get(qm, MARK_THAWED) == 0;
}

/* On DRBD 9 a copy keeps its own generation until the resync that discards it has ended. If that is cut
 * short, DRBD finds the copies diverged again, though this one has nothing left to keep. */
static bool half_overwritten(const struct qm *qm, const struct replica *state)
{
    return state->disk == DISK_INCONSISTENT && mark_get(qm, MARK_FALLBACK) != 0;
}

/* `certain` if DRBD has said that the copies have diverged. */
static enum consultation consult(const struct context *context, const struct replica *state, bool certain)
{
    const struct qm *qm = context->qm;
    const struct group *group = &context->group;
    struct error err;
    bool primary = serves(qm, state);
    struct partition record = partition_load(qm);
    json_auto_t *request = peer_request(REQUEST_CONSULT, qm);
    json_put_flag(request, "primary", primary);
    json_put_int(request, "idle_ms", last_use_ms(qm));
    json_put_flag(request, "ahead", replica_ahead(state));
    json_put_flag(request, "certain", certain);
    json_put_flag(request, "yielded", mark_get(qm, MARK_YIELDED) != 0);
    json_object_set_new(request, "partition", partition_to_json(&record));
    enum reach reach;
    json_auto_t *reply = peer_ask(group, request, &reach, NULL);
    if (reply == NULL)
        return reach == REACH_UNKNOWN || reach == REACH_ACCEPTED ? CONSULTED_UNCLEAR : CONSULTED_ABSENT;

    record = partition_from_json(json_object_get(reply, "partition"));
    if (record.exists && !partition_adopt(qm, &record, &err)) {
        log_error("%s: cannot record the partition: %s", qm->name, err.text);
        return CONSULTED_UNCLEAR;
    }
    return json_flag(reply, "primary") ? CONSULTED_PRIMARY : CONSULTED_NOT_PRIMARY;
}

enum consultation partition_consult(const struct context *context, const struct replica *state)
{
    return consult(context, state, false);
}

bool partition_found(const struct context *context, const struct replica *state, struct error *err)
{
    const struct qm *qm = context->qm;
    if (half_overwritten(qm, state))
        return partition_yield(qm, "a resync had begun to overwrite this copy", err);
    enum consultation heard = consult(context, state, true);
    /* Until the peer has been heard, whoever serves carries on. With a witness the copies differ only until
     * the loser's discard takes effect, unless one was forced. */
    struct partition record = {
        .exists = true, .keeper = serves(qm, state) ? context->group.self.id : 0, .detected = clock_wall()};
    return heard == CONSULTED_PRIMARY || heard == CONSULTED_NOT_PRIMARY || context->mode == SAFETY_WITNESS ||
           partition_adopt(qm, &record, err);
}

bool partition_answer(const struct qm *qm, const json_t *request, json_t *reply, struct error *err)
{
    struct context context;
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_PARTITION, err);
    if (lock < 0 || !context_load(qm, &context, err) || !drbd_state(drbd_of(qm), &state, err))
        return false;
    bool primary = state.role == ROLE_PRIMARY && !resignation_given(qm);
    json_put_flag(reply, "primary", primary);
    bool discarding = (context.mode == SAFETY_WITNESS || !json_flag(request, "certain")) &&
                      (json_flag(request, "yielded") || mark_get(qm, MARK_YIELDED) != 0);
    if (replica_replicating(&state) || discarding || half_overwritten(qm, &state) ||
        !(json_flag(request, "certain") ||
          (json_flag(request, "ahead") && partition_lead(qm, &state) == LEAD_AHEAD)))
        return true;

    struct partition_side here = {context.group.self.id, primary && serves(qm, &state), last_use_ms(qm),
                                  partition_load(qm)};
    const json_t *idle = json_object_get(request, "idle_ms");
    struct partition_side there = {context.group.peer.id, json_flag(request, "primary"),
                                   json_is_integer(idle) ? MAX(json_integer_value(idle), 0) : here.idle_ms,
                                   partition_from_json(json_object_get(request, "partition"))};
    struct partition agreed = partition_agree(&here, &there, qm->preferred, clock_wall());
    json_object_set_new(reply, "partition", partition_to_json(&agreed));
    return partition_save(qm, &agreed, err);
}

bool partition_yield(const struct qm *qm, const char *reason, struct error *err)
{
    return mark_change(qm, MARK_YIELDED, 1, reason, err);
}

bool partition_keep_writes(const struct qm *qm, const char *reason, struct error *err)
{
    return mark_change(qm, MARK_YIELDED, 0, reason, err);
}

void partition_end(const struct qm *qm)
{
    struct error err;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_PARTITION, NULL);
    if (!partition_save(qm, &(struct partition){0}, &err))
        log_error("%s: %s", qm->name, err.text);
}

bool partition_end_if_rejoined(const struct qm *qm, struct error *err)
{
    struct replica state;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_PARTITION, err);
    return lock >= 0 && drbd_state(drbd_of(qm), &state, err) &&
           (!replica_rejoined(&state) || partition_save(qm, &(struct partition){0}, err));
}
