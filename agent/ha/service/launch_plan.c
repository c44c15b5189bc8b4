#include "ha/service/launch_plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/tenancy.h"
#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/version_guard.h"
#include "ha/service/volume_layout.h"
#include "state/paths.h"
#include "state/settings.h"
#include "system/broker/dial_out.h"
#include "system/broker/limits.h"
#include "system/broker/render.h"
#include "system/broker/store.h"
#include "system/storage/filesystem.h"

#define REPLY_GAP_MS 50
#define PRIVATE_PORT_OFFSET 20000

static struct text files_of(const struct qm *qm)
{
    return path_runtime(qm, "files");
}

static struct text gate_of(const struct qm *qm)
{
    return path_runtime(qm, "gate");
}

static bool begin(const struct qm *qm, const char *password, bool isolated, struct plan *plan,
                  struct error *err)
{
    *plan = (struct plan){.qm = qm};
    if (!profile_load(qm->profile, &plan->launch.profile, err))
        return false;
    struct text *of = plan->launch.values.of;
    int private_port = qm->port + PRIVATE_PORT_OFFSET;
    of[VAR_VOLUME] = path_mount(qm);
    of[VAR_DATA] = volume_layout_data(qm);
    of[VAR_FILES] = files_of(qm);
    of[VAR_CONFIG] = text_of("%s/%s", files_of(qm).s, plan->launch.profile.config_name);
    of[VAR_GATE] = gate_of(qm);
    of[VAR_LIBEXEC] = text_of("%s", LIBEXEC_DIR);
    of[VAR_ID] = text_of("%s", qm->id);
    of[VAR_LISTEN] = text_of("%s", isolated ? "127.0.0.1" : "0.0.0.0");
    of[VAR_LISTEN6] = text_of("%s", isolated ? "::1" : "::");
    of[VAR_LOOPBACK] = text_of("%s", isolated ? "127.0.0.1" : "");
    of[VAR_BIND] = text_of("%s%d", isolated ? "127.0.0.1:" : "", qm->port);
    of[VAR_PORT] = text_of("%d", qm->port);
    of[VAR_PRIVATE_PORT] =
        text_of("%d", private_port <= UINT16_MAX ? private_port : qm->port - PRIVATE_PORT_OFFSET);
    of[VAR_PASSWORD] = text_of("%s", password);
    return true;
}

bool plan_load(const struct qm *qm, struct plan *plan, struct error *err)
{
    struct text password;
    if (!volume_layout_password(qm, &password, err) || !begin(qm, password.s, false, plan, err))
        return false;
    json_auto_t *promise = handoff_promise(qm);
    plan->tls = json_flag(promise, "tls");
    return true;
}

static uint64_t fingerprint_of(const struct plan *plan, json_t *files)
{
    const struct launch *launch = &plan->launch;
    const struct installation *installation = &launch->installation;
    json_auto_t *all =
        must(json_pack("{sO sI sI sI}", "files", files, "uid", (json_int_t)installation->uid, "stamp",
                       (json_int_t)installation->stamp, "memory", (json_int_t)installation->memory_mb));
    json_put_int(all, "included", (int64_t)plan->durability.hash);
    json_put_text(all, "program", installation->program.s);
    json_put_text(all, "home", installation->home.s);
    json_put_text(all, "password", launch->values.of[VAR_PASSWORD].s);
    json_put_text(all, "listen", launch->values.of[VAR_BIND].s);
    json_put_text(all, "arguments", launch->profile.arguments);
    json_put_text(all, "environment", launch->profile.defaults.environment);
    json_put_text(all, "own environment", launch->settings.environment);
    AUTO_FREE char *text = must(json_dumps(all, JSON_SORT_KEYS));
    return text_hash(text);
}

/* Root could open a gate that is shut. */
static bool waits_at_gate(const struct launch *launch, const json_t *files)
{
    AUTO_FREE char *config = bundle_text(files, launch->profile.config_name, NULL);
    if (config != NULL)
        durability_drop_comments(config);
    return !launch->settings.no_warm_standby && !launch->no_dial_out && launch->installation.uid != 0 &&
           profile_uses(&launch->profile, VAR_GATE) &&
           (pattern_uses(launch->profile.arguments, VAR_GATE) ||
            (config != NULL && strstr(config, launch->values.of[VAR_GATE].s) != NULL));
}

static json_t *complete(json_t *setup, const struct writer *writer, bool isolated, struct plan *plan,
                        struct error *err)
{
    const struct qm *qm = plan->qm;
    struct launch *launch = &plan->launch;
    if (!config_settings(setup, &launch->settings, err) ||
        (tenancy() != NULL && !installation_keep_user(&launch->settings, err)) ||
        !installation_find_for(&launch->profile, &launch->settings, writer, &launch->installation, err))
        return NULL;
    /* A mistake in the settings must not prevent a takeover, nor open the broker to everyone. */
    struct settings settings;
    struct error why;
    if (!settings_read(SETTINGS_FILE, &settings, &why))
        log_error("%s", why.text);
    launch->values.of[VAR_ANONYMOUS] = text_of("%s", settings.allow_anonymous ? "true" : "false");
    launch->values.of[VAR_PROGRAM] = launch->installation.program;
    launch->values.of[VAR_HOME] = launch->installation.home;
    if (launch->installation.memory_mb > 0)
        launch->values.of[VAR_MEMORY] = text_of("%" PRId64, launch->installation.memory_mb << 20);
    launch->values.of[VAR_MAX_MESSAGE] =
        text_of("%" PRId64, limits_max_message(launch->installation.memory_mb, qm->size_mb));
    launch->values.of[VAR_OWN_HOST] = launch_own_host(launch);
    launch->no_dial_out = json_object_get(setup, DIAL_OUT_FILE) != NULL;

    json_t *files = render_files(&launch->profile, &launch->values, setup, err);
    if (files == NULL)
        return NULL;
    plan->durability = durability_judge(&launch->profile, &launch->values, files);
    plan->gated =
        qm->replicated && !isolated && plan->durability.warning_count == 0 && waits_at_gate(launch, files);
    plan->fingerprint = fingerprint_of(plan, files);
    return files;
}

json_t *plan_make(const struct qm *qm, json_t *setup, const char *password, bool isolated, struct plan *plan,
                  struct error *err)
{
    return begin(qm, password, isolated, plan, err)
               ? complete(setup, &(struct writer){0}, isolated, plan, err)
               : NULL;
}

bool plan_check(const struct qm *qm, json_t *setup, const struct writer *writer, struct plan *plan,
                struct error *err)
{
    const struct launch *launch = &plan->launch;
    json_auto_t *files = begin(qm, "", false, plan, err) ? complete(setup, writer, false, plan, err) : NULL;
    return files != NULL && launch_check_commands(launch, err) &&
           (qm->phase != PHASE_CREATING ||
            installation_check_version(&launch->profile, &launch->installation, err));
}

json_t *plan_from_volume(const struct qm *qm, json_t *setup, bool isolated, struct plan *plan,
                         struct error *err)
{
    struct text password;
    if (!volume_layout_password(qm, &password, err) || !begin(qm, password.s, isolated, plan, err))
        return NULL;
    struct writer writer = version_guard_writer(qm, &plan->launch.profile);
    return complete(setup, &writer, isolated, plan, err);
}

json_t *plan_for_volume(const struct qm *qm, json_t *setup, bool isolated, struct plan *plan,
                        struct error *err)
{
    json_auto_t *files =
        volume_layout_check(qm, err) ? plan_from_volume(qm, setup, isolated, plan, err) : NULL;
    /* A broker that saves by renaming a file, and does not sync the directory, would lose a whole save more.
     * NFS has no such flag, and needs none. */
    return files != NULL && installation_own(&plan->launch.installation, volume_layout_data(qm).s, err) &&
                   (plan->durability.window_s == 0 ||
                    filesystem_sync_renames(volume_layout_data(qm).s, err) || tenancy() != NULL)
               ? json_incref(files)
               : NULL;
}

void plan_discard_leftovers(const struct qm *qm)
{
    struct profile profile;
    struct error err;
    if (!profile_load(qm->profile, &profile, &err) ||
        !store_discard(&profile, volume_layout_data(qm).s, &err))
        log_warning("%s: %s", qm->name, err.text);
}

static struct text lock_of(const struct qm *qm)
{
    return text_of("%s/lock", gate_of(qm).s);
}

bool plan_open_gate(const struct plan *plan, struct error *err)
{
    return chown(lock_of(plan->qm).s, plan->launch.installation.uid, plan->launch.installation.gid) == 0 ||
           FAIL_ERRNO(err, "cannot hand over %s", lock_of(plan->qm).s);
}

bool plan_unstage(const struct qm *qm, struct error *err)
{
    return file_remove_tree(files_of(qm).s, err) && file_remove_tree(gate_of(qm).s, err);
}

bool plan_stage(const struct plan *plan, json_t *files, bool open, struct error *err)
{
    const struct qm *qm = plan->qm;
    if (!probe_port_free(qm->port))
        return FAIL(err, FAULT_FAILED, "port %d is in use; 'ss -ltnp' shows by what", qm->port);
    return plan_unstage(qm, err) && bundle_unpack(files, files_of(qm).s, err) &&
           installation_own(&plan->launch.installation, files_of(qm).s, err) &&
           (!profile_uses(&plan->launch.profile, VAR_GATE) ||
            (file_write(lock_of(qm).s, "", 0600, err) && (!open || plan_open_gate(plan, err))));
}

/* The broker's user owns the directory, so root writes nothing through it. */
bool plan_restage(const struct plan *plan, json_t *files, struct error *err)
{
    struct text draft = text_of("%s.new", files_of(plan->qm).s);
    bool done = file_remove_tree(draft.s, err) && bundle_unpack(files, draft.s, err) &&
                installation_own(&plan->launch.installation, draft.s, err);
    /* The operator's files in folders have no variables. */
    FOR_EACH_MEMBER (files, name, unused)
        done = done && (strchr(name, '/') != NULL ||
                        rename(text_of("%s/%s", draft.s, name).s,
                               text_of("%s/%s", files_of(plan->qm).s, name).s) == 0 ||
                        FAIL_ERRNO(err, "cannot replace the broker's %s", name));
    return file_remove_tree(draft.s, done ? err : NULL) && done;
}

static bool answers(struct plan *plan, const char *address, int gap_ms)
{
    plan->answer = probe_ask(&(struct probe){&plan->launch.profile, &plan->launch.values, plan->qm->port,
                                             PROBE_WAIT_MS, gap_ms, address},
                             &plan->tls);
    return plan->answer >= PROBE_READY;
}

bool plan_answers(struct plan *plan, bool hastily)
{
    return answers(plan, NULL, hastily ? 0 : REPLY_GAP_MS);
}

bool plan_answers_at(struct plan *plan, const char *address)
{
    return answers(plan, address, REPLY_GAP_MS);
}
