#include "ha/service/config.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "state/locks.h"
#include "state/paths.h"
#include "system/broker/dial_out.h"

struct text config_directory(const struct qm *qm)
{
    return text_of("%s/config", path_mount(qm).s);
}

static struct text applied_path(const char *volume)
{
    return text_of("%s/config-applied.json", volume);
}

static bool save(const char *path, json_t *setup, struct error *err)
{
    json_auto_t *object = must(json_pack("{sO}", "files", setup));
    return json_write_file(path, object, 0600, err);
}

static json_t *load(const char *path, struct error *err)
{
    json_auto_t *object = json_read_file(path, err);
    if (object != NULL && !json_is_object(json_object_get(object, "files")))
        return FAIL_NULL(err, FAULT_FAILED, "%s is damaged; 'mqha apply' writes it afresh", path);
    return json_incref(json_object_get(object, "files"));
}

json_t *config_seed(const struct profile *profile, const struct run_settings *settings, struct error *err)
{
    AUTO_FREE char *text = run_settings_text(settings, err);
    if (text == NULL)
        return NULL;
    json_t *setup = must(json_object());
    bundle_put(setup, RUN_SETTINGS_NAME, text);
    bundle_put(setup, profile->config_name, profile->seed);
    return setup;
}

json_t *config_applied(const struct qm *qm, struct error *err)
{
    return config_applied_at(qm, path_mount(qm).s, err);
}

json_t *config_applied_at(const struct qm *qm, const char *volume, struct error *err)
{
    if (file_exists(applied_path(volume).s))
        return load(applied_path(volume).s, err);
    struct profile profile;
    return profile_load(qm->profile, &profile, err) ? config_seed(&profile, &(struct run_settings){0}, err)
                                                    : NULL;
}

bool config_commit(const struct qm *qm, json_t *setup, struct error *err)
{
    return save(applied_path(path_mount(qm).s).s, setup, err);
}

static bool make_directory(const struct qm *qm, struct error *err)
{
    struct text directory = config_directory(qm);
    struct text draft = text_of("%s.new", directory.s);
    json_auto_t *applied = config_applied(qm, err);
    return applied != NULL && file_remove_tree(draft.s, err) && bundle_unpack(applied, draft.s, err) &&
           (rename(draft.s, directory.s) == 0 || FAIL_ERRNO(err, "cannot make %s", directory.s)) &&
           file_sync_parent(directory.s, err);
}

json_t *config_edited(const struct qm *qm, struct error *err)
{
    struct text directory = config_directory(qm);
    return file_exists(directory.s) || make_directory(qm, err) ? bundle_read(directory.s, err) : NULL;
}

bool config_forbid_dial_out(const struct qm *qm, json_t *setup, struct error *err)
{
    struct text directory = config_directory(qm);
    bundle_put(setup, DIAL_OUT_FILE, DIAL_OUT_TEXT);
    return file_missing(directory.s) ||
           file_write(text_of("%s/" DIAL_OUT_FILE, directory.s).s, DIAL_OUT_TEXT, 0600, err);
}

bool config_settings(const json_t *setup, struct run_settings *settings, struct error *err)
{
    AUTO_FREE char *text = bundle_text(setup, RUN_SETTINGS_NAME, err);
    return text != NULL && run_settings_parse(RUN_SETTINGS_NAME, text, settings, err);
}

int config_hold_volume(const struct qm *qm, int wait_ms, struct error *err)
{
    return lock_take_within(qm, LOCK_APPLY, wait_ms, err);
}

bool config_offer(const struct qm *qm, json_t *setup, struct error *err)
{
    struct text path = path_runtime(qm, "offer");
    return setup != NULL ? save(path.s, setup, err) : file_remove(path.s, err);
}

bool config_on_offer(const struct qm *qm)
{
    return file_exists(path_runtime(qm, "offer").s);
}

json_t *config_take_offer(const struct qm *qm)
{
    json_t *setup = load(path_runtime(qm, "offer").s, NULL);
    config_offer(qm, NULL, NULL);
    return setup;
}
