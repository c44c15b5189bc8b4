#include "base/file.h"
#include "ha/service/cmd_service.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/profile_sync.h"
#include "ha/service/reach.h"
#include "ha/service/service.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "ops/qm/adopt_rules.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "system/broker/dial_out.h"
#include "system/drbd/control.h"
#include "system/storage/filesystem.h"

#define HOLD_WAIT_MS 5000

json_t *broker_setup_new(const struct options *options, const struct profile *profile, struct error *err)
{
    static const struct {
        enum option option;
        const char *key;
    } keys[] = {
        {OPT_HOME, "home"}, {OPT_USER, "user"}, {OPT_ENVIRONMENT, "environment"}, {OPT_MEMORY, "memory"}};
    struct run_settings settings = {.no_warm_standby = GIVEN(options, OPT_NO_WARM_STANDBY)};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (GIVEN(options, keys[i].option) &&
            !run_settings_set(&settings, keys[i].key, options->value[keys[i].option], err))
            return NULL;
    json_auto_t *setup =
        read_environment(options, &settings, err) ? config_seed(profile, &settings, err) : NULL;
    ADOPTION(adoption);
    if (setup == NULL || (GIVEN(options, OPT_ADOPT) &&
                          !adopt_rules_apply(profile, options->value[OPT_ADOPT], setup, &adoption, err)))
        return NULL;
    FOR_EACH_ITEM (adoption.found, index, sentence)
        say("%s", json_string_value(sentence));
    return json_incref(setup);
}

static bool share_profile(struct session *session, const struct qm *qm, struct error *err)
{
    json_auto_t *profiles = profile_sync_survey(err);
    json_t *profile = json_object_get(profiles, qm->profile);
    return profiles != NULL && (profile == NULL || session_do(session, PEER, REQUEST_PROFILE, NULL,
                                                              json_pack("{sO}", "profile", profile), err));
}

bool broker_setup_check(struct session *session, const struct qm *qm, json_t *setup, struct error *err)
{
    struct profile profile;
    struct writer writer = {0};
    if (profile_load(qm->profile, &profile, NULL))
        writer = version_guard_writer(qm, &profile);
    return broker_setup_check_for(session, qm, setup, &writer, err);
}

bool broker_setup_check_for(struct session *session, const struct qm *qm, json_t *setup,
                            const struct writer *writer, struct error *err)
{
    json_auto_t *extra = must(json_pack("{sO}", "setup", setup));
    json_put_text(extra, "program", writer->program);
    json_put_text(extra, "series", writer->series);
    if (!session_do(session, SELF, REQUEST_CHECK_BROKER, qm, json_incref(extra), err))
        return false;
    if (qm->replicated && session->peer == NULL)
        warn("%s is unreachable; the configuration was not checked there", session->group.peer.name);
    return !qm->replicated || session->peer == NULL ||
           (share_profile(session, qm, err) &&
            session_do(session, PEER, REQUEST_CHECK_BROKER, qm, json_incref(extra), err));
}

void broker_print_promise(const json_t *promise)
{
    if (json_int(promise, "loss_window_seconds") > 0)
        say_field("Loss window:", "A power cut can lose the last %lld s, and the time that a save takes",
                  (long long)json_int(promise, "loss_window_seconds"));
    if (json_flag(promise, "no_dial_out"))
        say_field("Dialling out:",
                  "Blocked, until " DIAL_OUT_FILE " is removed from its configuration and that is applied");
    FOR_EACH_ITEM (json_object_get(promise, "warnings"), index, warning)
        say_field("Durability warning:", "%s", json_string_value(warning));
}

bool broker_need_volume(const struct qm *qm, struct error *err)
{
    struct replica state;
    struct group group;
    bool known = qm->replicated && drbd_state(drbd_of(qm), &state, NULL);
    if (known && state.frozen)
        return FAIL(err, FAULT_UNAVAILABLE, "the volume of %s is frozen; see 'mqha status %s'", qm->name,
                    qm->name);
    if (volume_layout_check(qm, err))
        return true;
    if (known && state.peer_role == ROLE_PRIMARY && group_load(&group, NULL))
        return FAIL(err, err->kind, "%s is primary on %s; run this there", qm->name, group.peer.name);
    return FAIL(err, err->kind, "%s; run this where it is %s", err->text,
                qm->replicated ? "primary" : "running");
}

/* The names of the files that differ. */
static json_t *differences(json_t *one, json_t *other)
{
    json_auto_t *all = must(json_copy(one));
    json_object_update(all, other);
    json_t *names = must(json_array());
    FOR_EACH_MEMBER (all, name, unused)
        if (!json_equal(json_object_get(one, name), json_object_get(other, name)))
            json_array_append_new(names, json_string(name));
    return names;
}

bool broker_setup_show(const struct options *options, const struct qm *qm, const char *apply,
                       struct error *err)
{
    struct profile profile;
    if (!profile_load(qm->profile, &profile, err))
        return false;
    json_auto_t *edited = config_edited(qm, err);
    json_auto_t *applied = edited != NULL ? config_applied(qm, err) : NULL;
    if (applied == NULL)
        return false;
    struct text directory = config_directory(qm);
    json_auto_t *shown =
        must(json_pack("{ss ss ss so}", "directory", directory.s, "broker_file", profile.config_name,
                       "run_file", RUN_SETTINGS_NAME, "not_applied", differences(edited, applied)));
    if (GIVEN(options, OPT_JSON))
        return say_json(shown);
    say_field("Broker's own settings:", "%s/%s", directory.s, profile.config_name);
    say_field("How the broker is run:", "%s/" RUN_SETTINGS_NAME, directory.s);
    FOR_EACH_ITEM (json_object_get(shown, "not_applied"), index, name)
        say_field("Changed, and not applied:", "%s", json_string_value(name));
    say("Edit these, put certificates beside them, and run 'mqha %s'.", apply);
    return true;
}

bool op_config(const struct options *options, struct error *err)
{
    struct qm qm;
    return definition_find(options->value[OPT_QM], &qm, err) && broker_need_volume(&qm, err) &&
           broker_setup_show(options, &qm, text_of("apply %s", qm.name).s, err);
}

/* A broker that is not under HA control is tried on loopback, and left as it was. */
static bool apply_isolated(const struct qm *qm, json_t *setup, struct error *err)
{
    bool was_running = service_state(qm, NULL) == SERVICE_ISOLATED;
    bool works = service_start_with(qm, setup, NULL, err) && config_commit(qm, setup, err);
    if (service_state(qm, NULL) != SERVICE_SERVING && !(works && was_running) && service_stop(qm, NULL) &&
        was_running)
        service_start(qm, NULL, NULL);
    return works;
}

static bool apply_standalone(const struct qm *qm, json_t *setup, struct error *err)
{
    AUTO_CLOSE int held = config_hold_volume(qm, HOLD_WAIT_MS, err);
    if (held < 0 || !config_offer(qm, setup, err))
        return false;
    bool ready = standalone_restart(qm, err);
    json_auto_t *promise = handoff_promise(qm);
    /* systemd may already have gone back by itself. */
    bool on_trial = ready && json_flag(promise, "on_trial");
    struct plan plan;
    if (on_trial && plan_load(qm, &plan, err) && reach_check(&plan, err))
        return config_commit(qm, setup, err);
    if (config_offer(qm, NULL, NULL) && (on_trial || !ready))
        standalone_restart(qm, NULL);
    return !on_trial &&
           FAIL(err, FAULT_FAILED, "the broker did not start; 'mqha logs %s' has its output", qm->name);
}

static bool apply(const struct cib_qm *cib, const struct qm *qm, json_t *setup, struct error *err)
{
    if (cib == NULL)
        return apply_standalone(qm, setup, err);
    enum service_state state = service_state(qm, NULL);
    return cib->ended && (state == SERVICE_STOPPED || state == SERVICE_ISOLATED)
               ? apply_isolated(qm, setup, err)
               : service_apply(qm, setup, err);
}

bool broker_restart(const struct cib_qm *cib, const struct qm *qm, struct error *err)
{
    json_auto_t *setup = config_applied(qm, err);
    return setup != NULL && apply(cib, qm, setup, err);
}

bool broker_setup_confirm(const struct options *options, const struct qm *qm, json_t *setup,
                          struct error *err)
{
    AUTO_FREE char *run = bundle_text(setup, RUN_SETTINGS_NAME, err);
    if (run == NULL || !run_settings_check(RUN_SETTINGS_NAME, run, err))
        return false;
    struct plan plan;
    json_auto_t *files = plan_make(qm, setup, "", false, &plan, err);
    json_auto_t *promise = handoff_promise(qm);
    const json_t *known = json_object_get(promise, "warnings");
    for (int i = 0; files != NULL && i < plan.durability.warning_count; i++) {
        const char *warning = plan.durability.warnings[i].s;
        bool fresh = true;
        for (size_t each = 0; each < json_array_size(known); each++)
            fresh = fresh && !text_is(json_string_value(json_array_get(known, each)), warning);
        if (fresh && !confirm(options, text_of("This breaks durability: %s.", warning).s, err))
            return false;
    }
    return files != NULL;
}

bool op_apply(const struct options *options, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err) ||
        !broker_need_volume(&qm, err))
        return false;
    json_auto_t *setup = config_edited(&qm, err);
    if (setup == NULL || !broker_setup_check(&session, &qm, setup, err) ||
        !broker_setup_confirm(options, &qm, setup, err))
        return false;
    /* Editors need not sync, and a power cut would leave the files older than what was applied, or torn. */
    if (!filesystem_sync(config_directory(&qm).s, err))
        return false;
    say("Starting the broker of %s with the configuration in %s.", qm.name, config_directory(&qm).s);
    if (!apply(cib, &qm, setup, err)) {
        enum service_state state = service_state(&qm, NULL);
        return FAIL(err, err->kind, "%s. %s, and your files are as you left them", err->text,
                    state == SERVICE_SERVING || state == SERVICE_ISOLATED
                        ? "It runs with the last working configuration"
                        : "Nothing was applied");
    }
    say("The configuration is applied.");
    json_auto_t *promise = handoff_promise(&qm);
    broker_print_promise(promise);
    return true;
}
