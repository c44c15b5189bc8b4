#include "programs/peer/requests.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/wait.h>

#include "addons/router/activemq_network.h"
#include "addons/router/resource.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/replica/fencing.h"
#include "ha/replica/ownership.h"
#include "ha/replica/partition.h"
#include "ha/replica/replica.h"
#include "ha/replica/resync.h"
#include "ha/replica/snapshots.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/profile_sync.h"
#include "ha/service/service.h"
#include "ha/service/version_guard.h"
#include "ha/service/warm_standby.h"
#include "ha/witness/client.h"
#include "ops/backup/snapshot.h"
#include "ops/dns/status.h"
#include "ops/doctor/bundle.h"
#include "ops/doctor/collect.h"
#include "ops/doctor/run.h"
#include "ops/pair/cluster_setup.h"
#include "ops/pair/shutdown.h"
#include "ops/qm/history.h"
#include "ops/qm/provision.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "system/drbd/control.h"
#include "system/net/interfaces.h"

struct call {
    const struct qm *qm;
    const json_t *request;
    json_t *reply;
    struct error *err;
};

int requests_lock(int wait_ms, struct error *err)
{
    int lock = file_lock(RUN_DIR "/command.lock", wait_ms, err);
    if (lock >= 0)
        fcntl(lock, F_SETFD, 0);
    return lock;
}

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
    return ownership_answer(call->qm, call->reply, call->err);
}

static bool tend(const struct call *call)
{
    struct replica state;
    if (!drbd_state(call->qm, &state, call->err))
        return false;
    replica_tend(call->qm, &state);
    return true;
}

static bool take_clients(const struct call *call)
{
    return connections_store(call->qm, PEER, json_object_get(call->request, "connections"), call->err);
}

static bool take_briefing(const struct call *call)
{
    return handoff_take(call->qm, json_object_get(call->request, "briefing"), call->err);
}

static bool take_profile(const struct call *call)
{
    return profile_sync_take(json_object_get(call->request, "profile"), call->err);
}

static bool check_broker(const struct call *call)
{
    struct plan plan;
    json_auto_t *files =
        plan_make(call->qm, json_object_get(call->request, "setup"), "", false, &plan, call->err);
    return files != NULL;
}

static bool end_standby(const struct call *call)
{
    return handoff_cancel_standby(call->qm, call->err) && warm_standby_stop(call->qm, call->err);
}

static bool tell_own_address(const struct call *call)
{
    char address[INET6_ADDRSTRLEN];
    if (!interface_own_address(json_text(call->request, "interface"), address, call->err))
        return false;
    json_put_text(call->reply, "address", address);
    return true;
}

static bool tell_steps(const struct call *call)
{
    history_tell_steps(call->qm, call->reply);
    return true;
}

static bool tell_history(const struct call *call)
{
    json_t *takeovers = history_load(call->qm, call->err);
    return takeovers != NULL && json_object_set_new(call->reply, "takeovers", takeovers) == 0;
}

static bool define(const struct call *call)
{
    struct qm local;
    return !definition_load(call->qm->id, &local, NULL) || !text_is(local.uid, call->qm->uid) ||
           !local.replicated || definition_save(call->qm, call->err);
}

static bool check_growth(const struct call *call)
{
    return provision_check_growth(call->qm, json_int(call->request, "size_mb"), call->err);
}

static bool grow_volume(const struct call *call)
{
    return provision_grow_volume(call->qm, json_int(call->request, "size_mb"), call->err);
}

static bool grow_filesystem(const struct call *call)
{
    return provision_grow_filesystem(call->qm, json_int(call->request, "size_mb"), call->err);
}

static bool look_at_address(const struct call *call)
{
    struct endpoint endpoint;
    int count;
    if (!endpoints_parse(json_text(call->request, "address"), &endpoint, 1, &count, call->err) || count != 1)
        return false;
    json_put_flag(call->reply, "present", interface_has_address(NULL, endpoint.address));
    return !json_flag(call->request, "check") || interface_check_subnet(&endpoint, call->err);
}

static bool look_at_broker(const struct call *call)
{
    json_put_flag(call->reply, "running", service_state(call->qm, NULL) != SERVICE_STOPPED);
    return !json_flag(call->request, "idle") || backup_snapshot_sweep(call->qm, call->err);
}

static bool end_isolated(const struct call *call)
{
    return service_state(call->qm, NULL) != SERVICE_ISOLATED || service_stop(call->qm, call->err);
}

static bool describe(const struct call *call)
{
    struct replica state;
    if (!drbd_state(call->qm, &state, call->err))
        return false;
    struct marks marks = marks_load(call->qm);
    json_put_text(call->reply, "role", role_name(state.role));
    json_put_text(call->reply, "disk", disk_name(state.disk));
    json_put_flag(call->reply, "ahead",
                  call->qm->replicated && partition_lead(call->qm, &state) == LEAD_AHEAD);
    struct drbd_metadata metadata;
    json_put_flag(call->reply, "unchanged",
                  state.role == ROLE_SECONDARY && state.disk == DISK_OUTDATED &&
                      drbd_read_metadata(call->qm, &metadata, NULL) && !metadata.has_own_changes);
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
    AUTO_CLOSE int lock = replica_lock(call->qm, REPLICA_LOCK_WAIT_MS, call->err);
    if (lock < 0 || !drbd_state(call->qm, &state, call->err))
        return false;
    if (state.role == ROLE_PRIMARY)
        return FAIL(call->err, FAULT_REFUSED, "%s is still primary there", call->qm->name);
    if (json_flag(call->request, "snapshot")) {
        struct text name = snapshot_name(call->qm, &choice);
        if (!snapshot_take(call->qm, name.s, call->err))
            return false;
        json_put_text(call->reply, "snapshot", name.s);
    }
    return mark_set(call->qm, MARK_YIELDED, 1, call->err) && replica_reconnect(call->qm, call->err);
}

static bool list_snapshots(const struct call *call)
{
    json_t *snapshots = snapshots_list(call->qm, call->err);
    return snapshots != NULL && json_object_set_new(call->reply, "snapshots", snapshots) == 0;
}

static bool check_name(const struct call *call)
{
    return dns_status_check(call->qm, json_text(call->request, "name"),
                            json_text(call->request, "interfaces"), call->err);
}

static bool look_at_router(const struct call *call)
{
    return router_describe(json_text(call->request, "name"), json_flag(call->request, "afresh"), call->reply,
                           call->err);
}

static bool configure_mesh(const struct call *call)
{
    return activemq_network_configure(call->qm, call->request, call->reply, call->err);
}

static bool stage_key(const struct call *call)
{
    struct group_key key;
    return key_from_json(json_object_get(call->request, "key"), &key, call->err) &&
           cluster_setup_stage_key(&key, call->err);
}

static bool switch_key(const struct call *call)
{
    struct group_key key;
    return key_from_json(json_object_get(call->request, "key"), &key, call->err) &&
           cluster_setup_switch_key(&key, call->err);
}

static bool retire_key(const struct call *call)
{
    return cluster_setup_retire_key(call->err);
}

static bool reload(const struct call *call)
{
    return cluster_setup_reload(call->err);
}

static bool set_timing(const struct call *call)
{
    enum timing_profile profile;
    return timing_parse(json_text(call->request, "profile"), &profile, call->err) &&
           cluster_setup_set_timing(profile, call->err);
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

static bool leave_group(const struct call *call)
{
    return cluster_setup_remove(call->err);
}

static bool tell_needs(const struct call *call)
{
    AUTO_CLOSE int turn = collect_turn(TURNS_DIR, call->err);
    return turn >= 0 && json_object_set_new(call->reply, "needs", collect_needs()) == 0;
}

static bool examine(const struct call *call)
{
    AUTO_CLOSE int turn = collect_turn(TURNS_DIR, call->err);
    if (turn < 0)
        return false;
    if (json_flag(call->request, "background"))
        collect_give_way();
    json_t *facts = collect_facts(json_object_get(call->request, "needs"), call->err);
    /* A program that is stuck in the kernel keeps the turn. */
    while (wait(NULL) > 0)
        continue;
    return facts != NULL && json_object_set_new(call->reply, "facts", facts) == 0;
}

static bool take_checkup(const struct call *call)
{
    return doctor_run_store(json_object_get(call->request, "checkup"), call->err);
}

static bool give_evidence(const struct call *call)
{
    AUTO_CLOSE int turn = collect_turn(TURNS_DIR, call->err);
    return turn >= 0 && json_object_set_new(call->reply, "evidence", doctor_bundle_collect(false)) == 0;
}

static bool halt(const struct call *call)
{
    return shutdown_step(json_text(call->request, "step"), call->err);
}

/* Which definition a handler gets. */
enum subject {
    NO_QM,
    SENT_QM,
    OWN_QM, /* this node's own, which must be of the same queue manager */
};

static const struct {
    const char *operation;
    enum subject subject;
    bool (*handle)(const struct call *call);
    bool (*plain)(const struct qm *qm, struct error *err);
} TABLE[] = {
    {"fence", SENT_QM, fence, NULL},
    {"consult", OWN_QM, consult, NULL},
    {"standing", OWN_QM, standing, NULL},
    {"repair", OWN_QM, NULL, resync_repair},
    {"tend", OWN_QM, tend, NULL},
    {"clients", OWN_QM, take_clients, NULL},
    {"briefing", OWN_QM, take_briefing, NULL},
    {"profile", NO_QM, take_profile, NULL},
    {"check-broker", SENT_QM, check_broker, NULL},
    {"end-standby", SENT_QM, end_standby, NULL},
    {"own-address", NO_QM, tell_own_address, NULL},
    {"steps", OWN_QM, tell_steps, NULL},
    {"history", OWN_QM, tell_history, NULL},
    {"check", SENT_QM, NULL, provision_check},
    {"provision", SENT_QM, NULL, provision_create},
    {"define", SENT_QM, define, NULL},
    {"start-replica", OWN_QM, NULL, replica_start},
    {"remove", SENT_QM, NULL, provision_remove},
    {"unreplicate", SENT_QM, NULL, provision_unreplicate},
    {"check-growth", OWN_QM, check_growth, NULL},
    {"grow-volume", OWN_QM, grow_volume, NULL},
    {"grow-filesystem", OWN_QM, grow_filesystem, NULL},
    {"address", NO_QM, look_at_address, NULL},
    {"broker", SENT_QM, look_at_broker, NULL},
    {"end-isolated", SENT_QM, end_isolated, NULL},
    {"describe", OWN_QM, describe, NULL},
    {"check-snapshot", OWN_QM, check_snapshot, NULL},
    {"adopt-choice", OWN_QM, adopt_choice, NULL},
    {"yield", OWN_QM, yield, NULL},
    {"snapshots", OWN_QM, list_snapshots, NULL},
    {"check-name", SENT_QM, check_name, NULL},
    {"router", NO_QM, look_at_router, NULL},
    {"mesh", OWN_QM, configure_mesh, NULL},
    {"stage-key", NO_QM, stage_key, NULL},
    {"switch-key", NO_QM, switch_key, NULL},
    {"retire-key", NO_QM, retire_key, NULL},
    {"reload", NO_QM, reload, NULL},
    {"set-timing", NO_QM, set_timing, NULL},
    {"witness", NO_QM, look_at_witness, NULL},
    {"reach-witness", NO_QM, reach_witness, NULL},
    {"set-witness", NO_QM, set_witness, NULL},
    {"leave-group", NO_QM, leave_group, NULL},
    {"broker-needs", NO_QM, tell_needs, NULL},
    {"examine", NO_QM, examine, NULL},
    {"checkup", NO_QM, take_checkup, NULL},
    {"evidence", NO_QM, give_evidence, NULL},
    {"halt", NO_QM, halt, NULL},
    {"accept-release", OWN_QM, NULL, version_guard_accept},
};

static bool find_subject(enum subject subject, const json_t *request, struct qm *qm, struct error *err)
{
    struct qm sent;
    if (subject == NO_QM)
        return true;
    if (!definition_from_json(json_object_get(request, "qm"), subject == SENT_QM ? qm : &sent, err))
        return false;
    return subject == SENT_QM || (definition_load(sent.id, qm, NULL) && text_is(qm->uid, sent.uid)) ||
           FAIL(err, FAULT_NOT_FOUND, "it has no copy of %s; 'mqha clean %s' makes one", sent.name,
                sent.name);
}

json_t *requests_serve(const json_t *request, struct error *err)
{
    const char *operation = json_text(request, "operation");
    for (size_t i = 0; i < COUNT(TABLE); i++) {
        if (!text_is(TABLE[i].operation, operation))
            continue;
        struct qm qm;
        json_auto_t *reply = must(json_object());
        bool done = find_subject(TABLE[i].subject, request, &qm, err) &&
                    (TABLE[i].plain != NULL ? TABLE[i].plain(&qm, err)
                                            : TABLE[i].handle(&(struct call){&qm, request, reply, err}));
        return done ? json_incref(reply) : NULL;
    }
    error_set(err, FAULT_FAILED, "its mqha does not know the request '%s'; upgrade it",
              text_printable(operation).s);
    return NULL;
}
