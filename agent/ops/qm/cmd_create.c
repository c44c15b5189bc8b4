/* Creating a queue manager, and taking a stand-alone one into HA. */
#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "ha/dr/files.h"
#include "ha/replica/promotion.h"
#include "ha/replica/zeroing.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/volume_layout.h"
#include "ops/admin/cmd_admin.h"
#include "ops/qm/adopt.h"
#include "ops/qm/adopt_rules.h"
#include "ops/qm/cmd_qm.h"
#include "ops/qm/provision.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "state/settings.h"
#include "system/broker/probe.h"
#include "system/pacemaker/cib_edit.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"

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
    AUTO_REPORT struct pair_report *status = daemon_status(err);
    return status != NULL;
}

/* Gives it a slot and this node as its home and its preferred place. */
static bool claim_slot(const struct session *session, struct qm *qm, struct error *err)
{
    if (cib_find_qm(session->cib, qm->id) != NULL || cib_find_named(session->cib, qm->name) != NULL)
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

static bool replicating(const struct qm_report *report)
{
    return report->replicating;
}

static bool eligible_here(const struct qm_report *report)
{
    return report->on[SELF].eligible;
}

/* Data that exists is copied in full, as is a volume that has it already. */
static bool starts_empty(const struct qm *qm, const struct filling *filling)
{
    return qm->replicated && filling != NULL && filling->add == NULL;
}

static bool make_filesystem(const struct qm *qm, const struct filling *filling, struct error *err)
{
    int64_t zeroed_mb = 0;
    if ((starts_empty(qm, filling) && !zeroing_begin(qm, filling->profile->min_size_mb, &zeroed_mb, err)) ||
        !volume_layout_create(qm, zeroed_mb, err))
        return false;
    if (zeroed_mb == 0 || zeroed_mb == qm->size_mb)
        return true;
    say("It starts with %s, and grows to its whole size as the rest is zeroed.",
        text_bytes((uint64_t)zeroed_mb << 20).s);
    return zeroing_note_unfinished(qm, err);
}

static bool fill(const struct qm *qm, const struct filling *filling, struct error *err)
{
    if (!make_filesystem(qm, filling, err) || (filling->add != NULL && !filling->add(qm, filling, err)) ||
        !config_commit(qm, filling->setup, err))
        return false;
    /* A restored directory may hold an unfinished edit, which is no reason to fail. */
    if (file_exists(config_directory(qm).s))
        return true;
    json_auto_t *edited = config_edited(qm, err);
    return edited != NULL;
}

static void put_ended(xmlNode *cib, const struct qm *qm)
{
    cib_put_definition(cib, qm);
    cib_end_broker(cib, qm);
}

/* Ends with the one change to the CIB that makes it a whole queue manager. */
static bool build_replicated(struct session *session, const struct qm *qm, const struct filling *filling,
                             struct error *err)
{
    say("Defining %s in the cluster.", qm->name);
    if (!session_edit(qm, cib_put_definition, err))
        return false;
    for (int side = SELF; side <= PEER; side++) {
        say("Preparing a volume of %s on %s.", text_bytes((uint64_t)qm->size_mb << 20).s,
            session_name(session, side));
        if (!session_do(session, side, REQUEST_PROVISION, qm, NULL, err))
            return false;
    }
    say("Starting replication.");
    if (!session_do_both(session, REQUEST_START_REPLICA, qm, NULL, err))
        return false;
    if (!await_qm(qm, replicating, CONNECT_WAIT_MS, "replication", err))
        return FAIL(err, FAULT_UNAVAILABLE,
                    "the appliances cannot replicate; check %s, and that TCP port %d is open; 'mqha doctor' "
                    "may say more",
                    session->group.self.replication.interface, PORT_REPLICATION_BASE + qm->slot);
    say("%s the file system.", qm->phase == PHASE_CREATING ? "Making" : "Mounting");
    if (!promotion_initial(qm, starts_empty(qm, filling), err) ||
        (filling != NULL && !fill(qm, filling, err)) || !session_regain_peer(session, err) ||
        !promotion_perform(qm, err))
        return false;

    /* Without a score in place, Pacemaker would demote the primary that it finds. */
    say("Adding the Pacemaker resources.");
    struct qm ready = *qm;
    ready.phase = PHASE_READY;
    return await_qm(qm, eligible_here, AWAIT_SHORT_MS, "a promotion score", err) &&
           session_do_both(session, REQUEST_DEFINE, &ready, NULL, err) &&
           session_add_resources(session, &ready,
                                 filling != NULL && filling->ended ? put_ended : cib_put_definition, err);
}

static bool build_standalone(struct session *session, const struct qm *qm, const struct filling *filling,
                             struct error *err)
{
    say("Preparing a volume of %s.", text_bytes((uint64_t)qm->size_mb << 20).s);
    if (!session_do(session, SELF, REQUEST_PROVISION, qm, NULL, err))
        return false;
    say("Making the file system.");
    struct qm ready = *qm;
    ready.phase = PHASE_READY;
    return fill(qm, filling, err) && filesystem_unmount(path_backing(qm).s, err) &&
           definition_save(&ready, err);
}

/* filling is NULL for a volume that has its data. */
static bool build_and_start(struct session *session, const struct qm *qm, const struct filling *filling,
                            struct error *err)
{
    if (!(qm->replicated ? build_replicated(session, qm, filling, err)
                         : build_standalone(session, qm, filling, err))) {
        say("That failed, and is being undone.");
        struct error why;
        if ((qm->replicated && !session_read_cib(session, &why)) || !recovery_conclude(session, qm, &why))
            warn("the next command will finish undoing it: %s", why.text);
        return false;
    }
    if (filling != NULL && filling->ended)
        return !qm->replicated || await_in_sync(qm, err);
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
    json_auto_t *promise = handoff_promise(qm);
    broker_print_promise(promise);
    struct error why;
    if (!profile_need_login(profile, qm->profile, &why))
        warn("%s", why.text);
    else if (settings_read(SETTINGS_FILE, &settings, NULL) && !settings.allow_anonymous)
        say("Clients need the password that 'mqha password %s' prints.", qm->name);
    if (text_is(definition_pool(qm).s, TRIAL_POOL))
        warn("it is in a file-backed pool, which is for trials; for real use set volume_group "
             "in " SETTINGS_FILE);
}

bool create_define(struct session *session, struct qm *qm, const struct profile *profile, bool standalone,
                   struct error *err)
{
    if (qm->size_mb < profile->min_size_mb)
        return FAIL(err, FAULT_USAGE, "%s needs a volume of at least %s; give a larger size", qm->profile,
                    text_bytes((uint64_t)profile->min_size_mb << 20).s);
    qm->phase = PHASE_CREATING;
    if (qm->uid[0] == '\0')
        TEXT_COPY(qm->uid, crypto_random_hex(8).s);
    if (!recovery_open(session, err) ||
        (!standalone && (!check_both_online(session, err) || !claim_slot(session, qm, err))))
        return false;
    if (qm->port == 0)
        choose_port(qm, profile);
    return true;
}

bool create_build(struct session *session, const struct qm *qm, const struct filling *filling,
                  struct error *err)
{
    if (!broker_setup_check_for(session, qm, filling->setup, &filling->writer, err) ||
        !session_do_both(session, REQUEST_CHECK, qm, NULL, err) ||
        !build_and_start(session, qm, filling, err))
        return false;
    if (!filling->ended)
        describe_new(qm, filling->profile);
    return true;
}

static bool adopt(const struct qm *qm, const struct filling *filling, struct error *err)
{
    say("Copying %s.", (const char *)filling->source);
    return adopt_copy(qm, filling->profile, filling->source, err);
}

/* This node will make the store, and the peer must be able to open it. */
static struct writer first_writer(const struct profile *profile, const json_t *setup)
{
    struct run_settings settings;
    struct installation installation;
    return config_settings(setup, &settings, NULL) &&
                   installation_find(profile, &settings, &installation, NULL)
               ? installation.writer
               : (struct writer){0};
}

/* One that was renamed keeps the id of its first name, so a new one of that name needs another. */
static void choose_id(struct qm *qm)
{
    struct qm holder;
    struct text name = text_of("%s", qm->name);
    if (definition_load(qm->id, &holder, NULL) && !text_is(holder.name, name.s) &&
        qm_set_name(qm, text_of("%.32s.%s", name.s, crypto_random_hex(4).s).s, NULL))
        qm_rename(qm, name.s, NULL);
}

bool create_with_uid(const struct options *options, const char *uid, struct error *err)
{
    const char *broker = GIVEN(options, OPT_BROKER) ? options->value[OPT_BROKER] : DEFAULT_PROFILE;
    const char *adopted = options->value[OPT_ADOPT];
    struct qm qm = {.size_mb = QM_SIZE_DEFAULT_MB};
    TEXT_COPY(qm.uid, uid);
    struct profile profile;
    if (!qm_set_name(&qm, options->value[OPT_QM], err) || !profile_choose(broker, &qm, &profile, err) ||
        !profile_check_repeats(profile_path(qm.profile).s, err) ||
        (GIVEN(options, OPT_SIZE) && !qm_parse_size(options->value[OPT_SIZE], &qm.size_mb, err)) ||
        (GIVEN(options, OPT_PORT) && !qm_parse_port(options->value[OPT_PORT], &qm.port, err)))
        return false;
    choose_id(&qm);
    json_auto_t *setup = broker_setup_new(options, &profile, err);
    if (setup == NULL)
        return false;
    struct filling filling = {&profile,
                              setup,
                              adopted != NULL ? adopt : NULL,
                              adopted,
                              adopted != NULL ? adopt_rules_writer(&profile, adopted)
                                              : first_writer(&profile, setup),
                              false};
    SESSION(session);
    return provision_check_limits(!GIVEN(options, OPT_STANDALONE), err) &&
           (adopted == NULL || adopt_check(&qm, &profile, adopted, err)) &&
           create_define(&session, &qm, &profile, GIVEN(options, OPT_STANDALONE), err) &&
           create_build(&session, &qm, &filling, err) && (adopted == NULL || admin_adopt_login(&qm, err));
}

bool op_create(const struct options *options, struct error *err)
{
    return create_with_uid(options, "", err);
}

/* Of an ended stand-alone queue manager, whose volume is left unmounted. */
static json_t *read_setup(const struct qm *qm, struct error *err)
{
    struct text device = path_backing(qm);
    if (!volume_activate(definition_pool(qm).s, qm, err) ||
        !filesystem_mount(device.s, path_mount(qm).s, false, err))
        return NULL;
    json_auto_t *setup = config_applied(qm, err);
    return filesystem_unmount(device.s, setup != NULL ? err : NULL) ? json_incref(setup) : NULL;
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
    if (!dr_check_unenrolled(&qm, "put it under HA", err) || !check_both_online(&session, err) ||
        !session_need_ended(&session, &qm, NULL, err) || !claim_slot(&session, &qm, err))
        return false;
    qm.phase = PHASE_JOINING;
    json_auto_t *setup = read_setup(&qm, err);
    return setup != NULL && broker_setup_check(&session, &qm, setup, err) &&
           session_do_both(&session, REQUEST_CHECK, &qm, NULL, err) &&
           build_and_start(&session, &qm, NULL, err);
}
