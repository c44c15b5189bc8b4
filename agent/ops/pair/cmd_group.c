/* Operations on the group as a whole. */
#include "addons/router/cmd_route.h"
#include "base/clock.h"
#include "ha/encryption/exchange.h"
#include "ha/witness/client.h"
#include "ops/doctor/run.h"
#include "ops/doctor/suspend_check.h"
#include "ops/pair/cluster_setup.h"
#include "ops/pair/cmd_pair.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/definitions.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/names.h"
#include "system/tls/crypto.h"

#define STOP_WAIT_MS (10 * 60 * 1000)
#define SCORE_LAG_MS 5000
#define OR_FORCE "To suspend all the same, add --force"
#define NOT_BECOME "this appliance did not become %s; see 'mqha group'"

struct suspension {
    int node;
    const char *suspending;
    const char *standby;
    const char *hold;
};

static void edit_suspension(xmlNode *cib, const void *context)
{
    const struct suspension *suspension = context;
    cib_set_node_attribute(cib, suspension->node, SUSPENDING_ATTRIBUTE, suspension->suspending);
    cib_set_node_attribute(cib, suspension->node, "standby", suspension->standby);
    cib_set_node_attribute(cib, suspension->node, HOLD_ATTRIBUTE, suspension->hold);
}

static bool stepped_down(const struct qm_report *report)
{
    const struct copy_report *there = &report->on[PEER];
    bool followed = report->ended ? there->promoted || !there->replica_active : there->running;
    return !health_primary(report, SELF) && !report->on[SELF].promoted &&
           (followed || !health_could_run(report, PEER));
}

static bool replica_down(const struct qm_report *report)
{
    return report->drbd_known && report->on[SELF].role == ROLE_NONE;
}

static bool replica_stopped(const struct qm_report *report)
{
    return replica_down(report) && !report->on[SELF].replica_active;
}

static bool replica_started(const struct qm_report *report)
{
    return !replica_down(report) && report->on[SELF].replica_active;
}

static bool in_standby(const struct pair_report *status)
{
    return status->nodes[SELF].state == NODE_STANDBY;
}

static bool online(const struct pair_report *status)
{
    return status->nodes[SELF].state == NODE_ONLINE;
}

static bool managed(const struct cib_qm *qm)
{
    return qm->has_resources && !qm->unmanaged && qm->def.phase == PHASE_READY;
}

static bool peer_ready(const struct pair_report *status)
{
    return suspend_check_obstacle(status, NULL).s[0] == '\0';
}

static bool check_obstacles(const json_t *checkup, struct error *err)
{
    AUTO_REPORT struct pair_report *status = daemon_status(err);
    if (status == NULL)
        return false;
    struct text obstacle = suspend_check_obstacle(status, checkup);
    return obstacle.s[0] == '\0' || FAIL(err, FAULT_REFUSED, "%s. " OR_FORCE, obstacle.s);
}

/* The checkup takes a while, so it is made only if the state allows a move and there is one to make. */
static bool check_handover(struct error *err)
{
    AUTO_REPORT struct pair_report *status = daemon_status(err);
    if (status == NULL)
        return false;
    if (!suspend_check_needed(status))
        return true;
    if (!peer_ready(status) && !await_status(peer_ready, SCORE_LAG_MS) && !check_obstacles(NULL, err))
        return false;
    json_auto_t *checkup = doctor_run(false, err);
    if (checkup == NULL)
        return FAIL(err, err->kind, "the peer could not be checked: %s. " OR_FORCE, err->text);
    return check_obstacles(checkup, err);
}

/* Pacemaker's standby stops the old replica before it promotes the new one, so the move comes first. */
bool op_suspend(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!recovery_open(&session, err) || !session_need_cluster(&session, err) ||
        (!GIVEN(options, OPT_FORCE) && !(check_handover(err) && session_read_cib(&session, err))))
        return false;
    const struct cib_facts *cib = session.cib;
    for (int i = 0; i < cib->qm_count; i++) {
        const struct cib_qm *qm = &cib->qms[i];
        if (qm->unmanaged)
            warn("Pacemaker is not managing %s, which stays as it is", qm->def.name);
        else if (qm->on[SELF].broker_running && (qm->on[PEER].score <= 0 || placement_barred(&qm->on[PEER])))
            warn("%s cannot take over %s, which will be down until this appliance is resumed",
                 session.group.peer.name, qm->def.name);
    }
    say("Moving queue managers away from this appliance.");
    int self = session.group.self.id;
    if (!cib->nodes[SELF].standby &&
        !pacemaker_change(edit_suspension, &(struct suspension){self, "on", NULL, NULL}, err))
        return false;
    for (int i = 0; i < cib->qm_count; i++)
        if (managed(&cib->qms[i]) && cib->qms[i].on[SELF].promoted &&
            !await_qm(&cib->qms[i].def, stepped_down, AWAIT_BROKER_MS, "the move", err))
            return false;
    say("Stopping the replicas.");
    if (!pacemaker_change(edit_suspension, &(struct suspension){self, NULL, "on", NULL}, err))
        return false;
    for (int i = 0; i < cib->qm_count; i++)
        if (managed(&cib->qms[i]) &&
            !await_qm(&cib->qms[i].def, replica_stopped, STOP_WAIT_MS, "the replica to stop", err))
            return false;
    if (!await_status(in_standby, AWAIT_SHORT_MS))
        return FAIL(err, FAULT_TIMEOUT, NOT_BECOME, report_node_state_name(NODE_STANDBY));
    say("This appliance is suspended.");
    return true;
}

/* The appliance is resumed whatever becomes of one queue manager, so trouble there is a warning. */
static void follow_return(const struct session *session, const struct cib_qm *qm)
{
    struct error why;
    bool pair = session->cib->nodes[PEER].online && qm->on[PEER].replica_active;
    if (!await_qm(&qm->def, replica_started, AWAIT_SHORT_MS, "the replica to start", &why) ||
        (pair && !await_in_sync(&qm->def, &why)) || !await_preferred(&qm->def, &session->group, &why))
        warn("%s", why.text);
}

static bool nothing_held(const struct pair_report *status)
{
    for (const struct qm_report *qm = status->qms; qm < status->qms + status->qm_count; qm++)
        if (qm->fail_back_held && text_is(qm->preferred, status->nodes[SELF].name))
            return false;
    return true;
}

bool op_resume(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!recovery_open(&session, err) || !session_need_cluster(&session, err))
        return false;
    bool hold = GIVEN(options, OPT_HOLD);
    bool returning =
        cib_node_suspended(&session.cib->nodes[SELF]) || (session.cib->nodes[SELF].held && !hold);
    pacemaker_forget_transient_standby();
    if (!pacemaker_change(edit_suspension,
                          &(struct suspension){session.group.self.id, NULL, NULL, hold ? "on" : NULL}, err))
        return false;
    if (!await_status(online, AWAIT_SHORT_MS))
        return FAIL(err, FAULT_TIMEOUT, NOT_BECOME, report_node_state_name(NODE_ONLINE));
    if (!hold && session.cib->nodes[SELF].held)
        await_status(nothing_held, AWAIT_SHORT_MS);
    session_unlock(&session);
    say("This appliance is resumed.%s", hold ? " It takes nothing back until the next 'mqha resume'." : "");
    for (int i = 0; returning && i < session.cib->qm_count; i++)
        if (managed(&session.cib->qms[i]))
            follow_return(&session, &session.cib->qms[i]);
    return true;
}

/* A renewal that was cut short is finished with the key that it had begun with. */
static struct group_key next_key(const struct keys *keys)
{
    if (keys->other.generation > 0)
        return keys->other.generation > keys->current.generation ? keys->other : keys->current;
    struct group_key key = {.generation = keys->current.generation + 1, .created = clock_wall()};
    TEXT_COPY(key.hex, crypto_random_hex(KEY_HEX_SIZE / 2).s);
    return key;
}

bool op_renew_keys(const struct options *options, struct error *err)
{
    (void)options;
    struct keys keys;
    SESSION(session);
    /* The peer need not be a member: after a power cut in mid-renewal, this is what brings it back. */
    if (!recovery_open(&session, err) || !session_need_cluster(&session, err) || !keys_load(&keys, err) ||
        (session.peer == NULL && !session_need_peer(&session, err)))
        return false;
    struct group_key key = next_key(&keys);
    json_auto_t *extra = must(json_pack("{so}", "key", key_to_json(&key)));
    if (!session_step_both(&session, "Storing the new key", REQUEST_STAGE_KEY, NULL, json_incref(extra),
                           err) ||
        !session_step_both(&session, "Switching to it", REQUEST_SWITCH_KEY, NULL, json_incref(extra), err))
        return false;
    say("Reloading Corosync.");
    if (!cluster_setup_reload(err) ||
        (!session.cib->nodes[PEER].online && !session_do(&session, PEER, REQUEST_RELOAD, NULL, NULL, err)) ||
        !session_step_both(&session, "Retiring the old key", REQUEST_RETIRE_KEY, NULL, NULL, err) ||
        !exchange_renew_now(&session.group, session.peer, err))
        return false;
    daemon_record(NOTICE_KEYS_RENEWED, NULL, NULL);
    say("The group's keys are renewed.");
    return true;
}

static bool show_timing(const struct options *options, struct error *err)
{
    struct group group;
    if (!group_load(&group, err))
        return false;
    struct timing timing = timing_of(group.timing);
    json_auto_t *facts =
        must(json_pack("{ss si si si si}", "profile", timing_name(group.timing), "token_ms", timing.token_ms,
                       "consensus_ms", timing.consensus_ms, "replication_detection_ms", timing.detection_ms,
                       "monitor_interval_ms", 1000 * timing.monitor_interval_s));
    if (GIVEN(options, OPT_JSON))
        return say_json(facts);
    say_field("HA timing profile:", "%s", timing_name(group.timing));
    say_field("HA heartbeat loss noticed after:", "%d ms", timing.token_ms);
    say_field("HA replication loss noticed within:", "%d ms", timing.detection_ms);
    say_field("HA broker probed every:", "%d s", timing.monitor_interval_s);
    return true;
}

static void edit_timing(xmlNode *cib, const void *context)
{
    const struct session *session = context;
    cib_set_timing(cib, session->cib, session->group.timing);
}

bool op_timing(const struct options *options, struct error *err)
{
    if (!GIVEN(options, OPT_PROFILE))
        return show_timing(options, err);
    enum timing_profile profile;
    SESSION(session);
    if (!timing_parse(options->value[OPT_PROFILE], &profile, err) || !recovery_open(&session, err) ||
        !session_need_peer(&session, err))
        return false;
    session.group.timing = profile;
    return session_do_both(&session, REQUEST_SET_TIMING, NULL,
                           json_pack("{ss}", "profile", timing_name(profile)), err) &&
           cluster_setup_reload(err) && pacemaker_change(edit_timing, &session, err) && await_group(err) &&
           show_timing(options, err);
}

bool op_unpair(const struct options *options, struct error *err)
{
    SESSION(session);
    if (!recovery_open(&session, err) || (!session.grouped && !session_need_cluster(&session, err)))
        return false;
    struct definitions all;
    definitions_load(&all);
    const char *left = session.cib->known && session.cib->qm_count > 0 ? session.cib->qms[0].def.name : NULL;
    for (int i = 0; i < all.count; i++)
        left = all.qms[i].replicated ? all.qms[i].name : left;
    if (left != NULL)
        return FAIL(
            err, FAULT_REFUSED,
            "the group still has queue managers, such as %s; delete them or take them out of HA first", left);
    ROUTERS(routers);
    if (routers_read(&routers, NULL) && routers.count > 0)
        return FAIL(err, FAULT_REFUSED, "the group still has router %s; run 'mqha route delete' first",
                    routers.each[0].name);
    if (!cluster_setup_check_unused(err))
        return FAIL(err, FAULT_REFUSED, "%s; remove what is not mqha's with pcs or crm first", err->text);
    if (!confirm(options, "This stops the cluster and removes its configuration and keys.", err))
        return false;
    struct witness witness;
    if (witness_load(&witness, NULL) && !witness_leave(&session.group, &witness, NULL))
        warn("the witness was not told; run 'mqha witness forget %s' on %s", session.group.self.name,
             witness.name);
    if (session.peer == NULL)
        warn("%s was not reached; run this there too", session.group.peer.name);
    else if (!session_do(&session, PEER, REQUEST_LEAVE_GROUP, NULL, NULL, err))
        return false;
    if (!session_do(&session, SELF, REQUEST_LEAVE_GROUP, NULL, NULL, err))
        return false;
    say("The HA group is dissolved.");
    return true;
}
