/* Creating and deleting a queue manager, and taking it into HA and out again. */
#include "base/clock.h"
#include "base/paths.h"
#include "broker/probe.h"
#include "broker/profile.h"
#include "cli/await.h"
#include "cli/operations.h"
#include "cli/recovery.h"
#include "cli/standalone_unit.h"
#include "cli/terminal.h"
#include "cluster/crypto.h"
#include "daemon/client.h"
#include "node/contents.h"
#include "node/places.h"
#include "node/promotion.h"
#include "node/service.h"
#include "pacemaker/cib_edit.h"
#include "storage/filesystem.h"
#include "storage/volume.h"
#include "store/definitions.h"
#include "store/settings.h"

#define CONNECT_WAIT_MS 30000
#define PORT_SEARCH 500

static bool check_both_online(struct session *session, struct error *err)
{
    if (!session_need_peer(session, err))
        return false;
    for (int side = SELF; side <= PEER; side++)
        if (cib_node_suspended(&session->cib->nodes[side]))
            return FAIL(err, FAULT_REFUSED,
                        "this needs both appliances, and %s is suspended; run 'mqha resume' there",
                        session_name(session, side));
    json_auto_t *status = daemon_status(err);
    return status != NULL;
}

/* Gives it a slot and this node as its home and its preferred place. */
static bool claim_slot(const struct session *session, struct qm *qm, struct error *err)
{
    if (cib_find_qm(session->cib, qm->id) != NULL)
        return FAIL(err, FAULT_REFUSED, "a queue manager %s already exists; choose another name", qm->name);
    bool taken[QM_MAX] = {false};
    for (int i = 0; i < session->cib->qm_count; i++)
        taken[session->cib->qms[i].def.slot] = true;
    for (qm->slot = 0; qm->slot < QM_MAX && taken[qm->slot];)
        qm->slot++;
    qm->replicated = true;
    qm->home = session->group.self.id;
    qm->preferred = qm->home;
    qm->preferred_since = clock_wall();
    return qm->slot < QM_MAX ||
           FAIL(err, FAULT_REFUSED, "a group holds at most %d queue managers; delete one", QM_MAX);
}

static bool replicating(const json_t *report)
{
    return json_flag(report, "replicating");
}

static bool eligible_here(const json_t *report)
{
    return report_says(report, SELF, "eligible");
}

/* Ends with the one change to the CIB that makes it a whole queue manager. */
static bool build_replicated(struct session *session, const struct qm *qm, struct error *err)
{
    say("Defining %s in the cluster.", qm->name);
    if (!session_edit(qm, cib_put_definition, err))
        return false;
    for (int side = SELF; side <= PEER; side++) {
        say("Preparing a volume of %s on %s.", text_bytes((uint64_t)qm->size_mb << 20).s,
            session_name(session, side));
        if (!session_do(session, side, "provision", qm, NULL, err))
            return false;
    }
    say("Starting replication.");
    if (!session_do_both(session, "start-replica", qm, NULL, err))
        return false;
    if (!await_qm(qm, replicating, CONNECT_WAIT_MS, "replication", err))
        return FAIL(err, FAULT_UNAVAILABLE,
                    "the appliances cannot replicate; check %s, and that TCP port %d is open",
                    session->group.self.replication.interface, PORT_REPLICATION_BASE + qm->slot);
    say("%s the file system.", qm->phase == PHASE_CREATING ? "Making" : "Mounting");
    if (!promotion_found(qm, err) || (qm->phase == PHASE_CREATING && !contents_create(qm, err)) ||
        !promotion_perform(qm, err))
        return false;

    /* Without a score in place, Pacemaker would demote the primary that it finds. */
    say("Adding the Pacemaker resources.");
    struct qm ready = *qm;
    ready.phase = PHASE_READY;
    return await_qm(qm, eligible_here, AWAIT_SHORT_MS, "a promotion score", err) &&
           session_do_both(session, "define", &ready, NULL, err) &&
           session_add_resources(session, &ready, cib_put_definition, err);
}

static bool build_standalone(struct session *session, const struct qm *qm, struct error *err)
{
    say("Preparing a volume of %s.", text_bytes((uint64_t)qm->size_mb << 20).s);
    if (!session_do(session, SELF, "provision", qm, NULL, err))
        return false;
    say("Making the file system.");
    struct qm ready = *qm;
    ready.phase = PHASE_READY;
    return contents_create(qm, err) && filesystem_unmount(place_backing(qm).s, err) &&
           definition_save(&ready, err);
}

static bool build_and_start(struct session *session, const struct qm *qm, struct error *err)
{
    if (!(qm->replicated ? build_replicated(session, qm, err) : build_standalone(session, qm, err))) {
        say("That failed, and is being undone.");
        struct error why;
        if ((qm->replicated && !session_read_cib(session, &why)) || !recovery_conclude(session, qm, &why))
            warn("the next command will finish undoing it: %s", why.text);
        return false;
    }
    say("Starting the broker.");
    if (!qm->replicated)
        return standalone_start(qm, err);
    session_unlock(session);
    if (!await_running(qm, ANY_SIDE, err) || !await_in_sync(qm, err))
        return false;
    say("Both copies are current.");
    return true;
}

static bool port_has_owner(const struct definitions *all, int port)
{
    for (int i = 0; i < all->count; i++)
        if (all->qms[i].port == port)
            return true;
    return false;
}

static void choose_port(struct qm *qm, const struct profile *profile)
{
    struct definitions all;
    definitions_load(&all);
    qm->port = profile->port;
    for (int port = profile->port; port < profile->port + PORT_SEARCH; port++)
        if (!port_has_owner(&all, port) && qm_parse_port(text_of("%d", port).s, &qm->port, NULL) &&
            probe_port_free(port))
            return;
}

static void describe_new(const struct qm *qm, const struct profile *profile)
{
    struct settings settings;
    say("%s takes clients on port %d. %s", qm->name, qm->port,
        profile->syncs
            ? "Its broker syncs each message before it acknowledges it."
            : "Its broker does not sync before it acknowledges, so a power cut can lose messages.");
    if (settings_read(SETTINGS_FILE, &settings, NULL) && !settings.allow_anonymous &&
        profile->login_config[0] != '\0')
        say("Clients need the password that 'mqha password %s' prints.", qm->name);
    if (text_is(definition_pool(qm).s, TRIAL_POOL))
        warn("it is in a file-backed pool, which is for trials; for real use set volume_group "
             "in " SETTINGS_FILE);
}

bool op_create(const struct options *options, struct error *err)
{
    const char *broker = GIVEN(options, OPT_BROKER) ? options->value[OPT_BROKER] : DEFAULT_PROFILE;
    struct qm qm = {.phase = PHASE_CREATING, .size_mb = QM_SIZE_DEFAULT_MB};
    struct profile profile;
    if (!qm_set_name(&qm, options->value[OPT_QM], err) || !profile_load(broker, &profile, err) ||
        (GIVEN(options, OPT_SIZE) && !qm_parse_size(options->value[OPT_SIZE], &qm.size_mb, err)) ||
        (GIVEN(options, OPT_PORT) && !qm_parse_port(options->value[OPT_PORT], &qm.port, err)))
        return false;
    TEXT_COPY(qm.profile, broker);
    TEXT_COPY(qm.uid, crypto_random_hex(8).s);

    SESSION(session);
    if (!recovery_open(&session, err) ||
        (!GIVEN(options, OPT_STANDALONE) &&
         (!check_both_online(&session, err) || !claim_slot(&session, &qm, err))))
        return false;
    if (qm.port == 0)
        choose_port(&qm, &profile);
    if (!session_do_both(&session, "check", &qm, NULL, err) || !build_and_start(&session, &qm, err))
        return false;
    describe_new(&qm, &profile);
    return true;
}

static bool check_ended(struct session *session, const struct qm *qm, const struct cib_qm *cib,
                        struct error *err)
{
    bool running = cib != NULL ? !cib->ended && cib->has_resources : standalone_enabled(qm);
    for (int side = SELF; !running && side <= (cib != NULL ? PEER : SELF); side++) {
        json_auto_t *reply = session_ask(session, side, "broker", qm, NULL, err);
        if (reply == NULL)
            return false;
        running = json_flag(reply, "running");
    }
    return !running ||
           FAIL(err, FAULT_REFUSED, "%s has not been ended; end it first with 'mqha stop %s' (endmqm)",
                qm->name, qm->name);
}

static bool begin_phase(struct session *session, struct qm *qm, enum phase phase, struct error *err)
{
    qm->phase = phase;
    qm->home = session->group.self.id;
    return qm->replicated ? session_edit(qm, cib_put_definition, err) : definition_save(qm, err);
}

bool op_delete(const struct options *options, struct error *err)
{
    const char *name = options->value[OPT_QM];
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err))
        return false;
    if (!recovery_finished(&session, name, PHASE_DELETING) &&
        !recovery_finished(&session, name, PHASE_CREATING)) {
        if (!session_find(&session, name, &qm, &cib, err) ||
            (cib != NULL &&
             (!session_need_peer(&session, err) || !session_find_replicated(&session, name, err))) ||
            !check_ended(&session, &qm, cib, err) ||
            !confirm(options,
                     text_of("This destroys every message and snapshot of %s%s.", name,
                             qm.replicated ? ", on both appliances" : "")
                         .s,
                     err) ||
            !begin_phase(&session, &qm, PHASE_DELETING, err) || !recovery_conclude(&session, &qm, err))
            return false;
    }
    say("%s is deleted.", name);
    return true;
}

bool op_replicate(const struct options *options, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err))
        return false;
    if (cib != NULL)
        return FAIL(err, FAULT_REFUSED, "%s is already under HA", qm.name);
    if (!check_both_online(&session, err) || !check_ended(&session, &qm, NULL, err) ||
        !claim_slot(&session, &qm, err))
        return false;
    qm.phase = PHASE_JOINING;
    return session_do_both(&session, "check", &qm, NULL, err) &&
           filesystem_unmount(place_backing(&qm).s, err) && build_and_start(&session, &qm, err);
}

static bool check_copy_current(struct session *session, const struct qm *qm, struct error *err)
{
    json_auto_t *report = report_of(qm, err);
    json_auto_t *here = report != NULL ? session_ask(session, SELF, "describe", qm, NULL, err) : NULL;
    if (here == NULL)
        return false;
    if (json_flag(report, "in_sync"))
        return true;
    struct error why;
    json_auto_t *there = session_ask(session, PEER, "describe", qm, NULL, &why);
    if (there == NULL && why.kind != FAULT_NOT_FOUND)
        return FAIL(err, why.kind, "%s", why.text);
    if (json_flag(json_object_get(here, "partition"), "exists"))
        return FAIL(err, FAULT_REFUSED, "%s is Partitioned; choose a copy first with 'mqha make-primary %s'",
                    qm->name, qm->name);
    return (report_primary(report, SELF) && !json_flag(report, "frozen") && !json_flag(there, "ahead") &&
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
    if (session.cib->known && place_find(name, &qm, NULL) && qm.replicated &&
        cib_find_qm(session.cib, qm.id) == NULL) {
        /* The cluster has lost its definition, so there is only this copy to think of. */
        if (!session_do(&session, SELF, "unreplicate", &qm, NULL, err))
            return false;
    } else if (!recovery_finished(&session, name, PHASE_LEAVING)) {
        const struct cib_qm *cib = session_find_replicated(&session, name, err);
        if (cib == NULL)
            return false;
        qm = cib->def;
        if (!session_need_peer(&session, err) || !check_ended(&session, &qm, cib, err) ||
            !check_copy_current(&session, &qm, err) ||
            !confirm(
                options,
                text_of(
                    "This removes the copy and the snapshots of %s on %s, and its floating addresses. The "
                    "data stays on this appliance.",
                    name, session.group.peer.name)
                    .s,
                err) ||
            !begin_phase(&session, &qm, PHASE_LEAVING, err) || !recovery_conclude(&session, &qm, err))
            return false;
    }
    say("%s is a stand-alone queue manager now, and is ended.", name);
    return true;
}
