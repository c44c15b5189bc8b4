/* The requests about a replica and its witness. */
#include "ha/peer/requests.h"
#include "base/file.h"
#include "ha/replica/fencing.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resignation.h"
#include "ha/replica/resync.h"
#include "ha/replica/snapshots.h"
#include "ha/witness/client.h"
#include "state/control/client.h"
#include "state/group_file.h"
#include "state/locks.h"
#include "state/marks.h"
#include "state/witness_file.h"
#include "system/drbd/control.h"

static bool fence(const struct call *call)
{
    json_put_text(call->reply, "answer", fencing_answer_name(fencing_answer(call->qm)));
    return true;
}

static bool consult(const struct call *call)
{
    return partition_answer(call->qm, call->request, call->reply, call->err);
}

static bool standing(const struct call *call)
{
    json_put_flag(call->reply, "resigned", resignation_given(call->qm));
    json_put_text(call->reply, "padding", json_text(call->request, "padding")); /* it tests the link */
    return ownership_answer(call->qm, call->reply, call->err);
}

static bool vitals(const struct call *call)
{
    json_auto_t *reply = daemon_vitals(call->err);
    return reply != NULL && json_object_update(call->reply, reply) == 0;
}

static bool tend(const struct call *call)
{
    struct replica state;
    if (!drbd_state(drbd_of(call->qm), &state, call->err))
        return false;
    struct context context = context_of(call->qm);
    replica_tend(&context, &state);
    return true;
}

static bool describe(const struct call *call)
{
    struct replica state;
    if (!drbd_state(drbd_of(call->qm), &state, call->err))
        return false;
    struct marks marks = marks_load(call->qm);
    json_put_text(call->reply, "role", role_name(state.role));
    json_put_text(call->reply, "disk", disk_name(state.disk));
    json_put_flag(call->reply, "ahead",
                  call->qm->replicated && partition_lead(call->qm, &state) == LEAD_AHEAD);
    struct drbd_metadata metadata;
    json_put_flag(call->reply, "unchanged",
                  state.role == ROLE_SECONDARY && state.disk == DISK_OUTDATED &&
                      drbd_read_metadata(drbd_of(call->qm), &metadata, NULL) && !metadata.has_own_changes);
    json_put_flag(call->reply, "zeroing", state.role == ROLE_PRIMARY && marks.zeroing);
    json_put_int(call->reply, "out_of_sync_kb", state.out_of_sync_kb);
    json_put_int(call->reply, "last_in_sync", marks.last_in_sync);
    json_object_set_new(call->reply, "partition", partition_to_json(&marks.partition));
    if (!json_flag(call->request, "files"))
        return true;
    struct error why = {.text = "its volume is frozen"};
    json_t *files = state.frozen ? NULL : snapshot_list_files(call->qm, &why);
    if (files != NULL)
        json_object_set_new(call->reply, "files", files);
    else
        json_put_text(call->reply, "files_error", why.text);
    return true;
}

static struct partition choice_of(const struct call *call)
{
    return partition_from_json(json_object_get(call->request, "partition"));
}

static bool check_snapshot(const struct call *call)
{
    struct partition choice = choice_of(call);
    return snapshot_check_room(call->qm, snapshot_name(call->qm, &choice).s, call->err);
}

static bool adopt_choice(const struct call *call)
{
    struct partition choice = choice_of(call);
    return partition_adopt(call->qm, &choice, call->err);
}

static bool yield(const struct call *call)
{
    struct replica state;
    struct partition choice = choice_of(call);
    AUTO_CLOSE int lock = lock_take(call->qm, LOCK_REPLICA, call->err);
    if (lock < 0 || !drbd_state(drbd_of(call->qm), &state, call->err))
        return false;
    if (state.role == ROLE_PRIMARY)
        return FAIL(call->err, FAULT_REFUSED, "%s is still primary there", call->qm->name);
    if (json_flag(call->request, "snapshot")) {
        struct text name = snapshot_name(call->qm, &choice);
        if (!snapshot_take(call->qm, name.s, call->err))
            return false;
        json_put_text(call->reply, "snapshot", name.s);
    }
    return partition_yield(call->qm, "an operator chose the other copy", call->err) &&
           replica_reconnect(call->qm, call->err);
}

static bool list_snapshots(const struct call *call)
{
    json_t *snapshots = snapshots_list(call->qm, call->err);
    return snapshots != NULL && json_object_set_new(call->reply, "snapshots", snapshots) == 0;
}

static bool look_at_witness(const struct call *call)
{
    json_put_flag(call->reply, "configured", witness_exists());
    return true;
}

static bool reach_witness(const struct call *call)
{
    struct group group;
    struct witness witness;
    if (!group_load(&group, call->err) ||
        !witness_from_json(json_object_get(call->request, "witness"), &witness, call->err))
        return false;
    AUTO_LINK struct link *link = witness_open(&group, &witness, call->err);
    return link != NULL;
}

static bool set_witness(const struct call *call)
{
    struct witness witness;
    const json_t *given = json_object_get(call->request, "witness");
    return (given == NULL || witness_from_json(given, &witness, call->err)) &&
           ownership_set_witness(given != NULL ? &witness : NULL, call->err);
}

const struct request_handler REPLICA_REQUESTS[] = {
    {REQUEST_FENCE, SENT_QM, fence, NULL},
    {REQUEST_CONSULT, OWN_QM, consult, NULL},
    {REQUEST_STANDING, OWN_QM, standing, NULL},
    {REQUEST_VITALS, NO_QM, vitals, NULL},
    {REQUEST_REPAIR, OWN_QM, NULL, resync_repair},
    {REQUEST_TEND, OWN_QM, tend, NULL},
    {REQUEST_START_REPLICA, OWN_QM, NULL, replica_start},
    {REQUEST_DESCRIBE, OWN_QM, describe, NULL},
    {REQUEST_CHECK_SNAPSHOT, OWN_QM, check_snapshot, NULL},
    {REQUEST_ADOPT_CHOICE, OWN_QM, adopt_choice, NULL},
    {REQUEST_YIELD, OWN_QM, yield, NULL},
    {REQUEST_SNAPSHOTS, OWN_QM, list_snapshots, NULL},
    {REQUEST_WITNESS, NO_QM, look_at_witness, NULL},
    {REQUEST_REACH_WITNESS, NO_QM, reach_witness, NULL},
    {REQUEST_SET_WITNESS, NO_QM, set_witness, NULL},
    {0},
};
