#include "addons/contend/enrolment.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "addons/contend/board.h"
#include "addons/contend/slot.h"
#include "addons/contend/store.h"
#include "base/clock.h"
#include "base/file.h"
#include "ha/service/config.h"
#include "ha/service/launch_plan.h"
#include "ha/service/volume_layout.h"
#include "ops/qm/adopt.h"
#include "state/definitions.h"
#include "system/tls/crypto.h"

#define RIVAL_WAIT_MS 30000
#define FORMAT_MIGRATED 2

static struct text definition_path(const struct contender *contender)
{
    return text_of("%s/definition.json", contender->directory.s);
}

static json_t *read_definition(const struct contender *contender, struct error *err)
{
    struct text path = definition_path(contender);
    AUTO_FREE char *text = file_read(path.s, err);
    if (text == NULL)
        return NULL;
    json_auto_t *object = json_loads(text, 0, NULL);
    int64_t format = json_int(object, "format");
    if (format < 1)
        return FAIL_NULL(err, FAULT_FAILED, "%s is damaged; restore it", path.s);
    if (format > FORMAT_MIGRATED)
        return FAIL_NULL(err, FAULT_FAILED,
                         "%s has format %lld, and this mqha reads up to %d; upgrade this node", path.s,
                         (long long)format, FORMAT_MIGRATED);
    return json_incref(object);
}

bool enrolment_record(struct contender *contender, struct error *err)
{
    json_auto_t *definition = definition_to_json(&contender->qm);
    json_put_int(definition, "format", FORMAT_MIGRATED);
    AUTO_FREE char *text = must(json_dumps(definition, JSON_INDENT(2) | JSON_SORT_KEYS));
    contender->migrated = file_write(definition_path(contender).s, text, 0644, err);
    return contender->migrated;
}

bool enrolment_load(struct contender *contender, struct error *err)
{
    const char *directory = contender->directory.s;
    struct qm recorded;
    slot_refresh(directory, NULL);
    json_auto_t *object = read_definition(contender, err);
    if (object == NULL && err->kind == FAULT_NOT_FOUND)
        return FAIL(err, FAULT_NOT_FOUND, "%s holds no queue manager; check the path, and that it is mounted",
                    directory);
    if (object == NULL || !definition_from_json(object, &recorded, err))
        return false;
    if (contender->qm.name[0] != '\0' && !text_is(contender->qm.name, recorded.name))
        return FAIL(err, FAULT_REFUSED, "%s holds queue manager %s, not %s; give each a directory of its own",
                    directory, recorded.name, contender->qm.name);
    recorded.replicated = false;
    contender->qm = recorded;
    contender->migrated = json_int(object, "format") == FORMAT_MIGRATED;
    return true;
}

static bool check_reach(const char *directory, const struct installation *broker, struct error *err)
{
    AUTO_FREE char *real = realpath(directory, NULL);
    struct stat info;
    for (char *step = real; geteuid() == 0 && broker->uid != 0 && step != NULL && !text_is(step, "/");
         step = dirname(step))
        if (stat(step, &info) == 0 && info.st_uid != broker->uid && (info.st_mode & (S_IXGRP | S_IXOTH)) == 0)
            return FAIL(err, FAULT_REFUSED, "the broker's user %s cannot enter %s; run 'chmod o+x' on it",
                        broker->user, step);
    return true;
}

bool enrolment_check_broker(const struct contender *contender, json_t *setup, uid_t *uid, struct error *err)
{
    struct plan plan;
    bool usable = plan_check(&contender->qm, setup, &(struct writer){0}, &plan, err);
    *uid = plan.launch.installation.uid;
    return usable && check_reach(contender->directory.s, &plan.launch.installation, err);
}

bool enrolment_remember(const struct contender *contender, struct error *err)
{
    json_auto_t *memory = must(json_pack("{ss}", "directory", contender->directory.s));
    return !slot_on_nfs(contender->directory.s) ||
           json_write_file(contender_memory(contender).s, memory, 0644, err);
}

static bool check_mounted(const struct contender *contender, struct error *err)
{
    const char *directory = contender->directory.s;
    json_auto_t *memory = json_read_file(contender_memory(contender).s, NULL);
    return !text_is(json_text(memory, "directory"), directory) || slot_on_nfs(directory) ||
           FAIL(err, FAULT_UNAVAILABLE,
                "%s was on NFS, and is not now; mount it, or remove %s to start again", directory,
                contender_memory(contender).s);
}

/* A first term that has already ended spares the first primary its wait. */
static bool record_no_predecessor(const struct contender *contender, int lock, struct error *err)
{
    const char *directory = contender->directory.s;
    struct lease_record record = {.token = "none",
                                  .epoch = 1,
                                  .interval_ms = contender->interval_ms,
                                  .deadline_ms = contender->deadline_ms};
    TEXT_COPY(record.owner, contender->node);
    json_auto_t *member = must(json_pack("{ss}", "ended", record.token));
    AUTO_CLOSE int own = board_join(directory, contender->node, err);
    return own >= 0 &&
           slot_write(own, board_member_path(directory, contender->node).s, member, SLOT_SIZE_MAX, err) &&
           board_name_primary(directory, "", err) && board_write_record(directory, lock, &record, err);
}

static bool fill(struct contender *contender, const struct profile *profile, json_t *setup,
                 const char *adopted, struct error *err)
{
    struct qm *qm = &contender->qm;
    struct statvfs room;
    struct store_survey survey;
    if (!store_survey(contender->directory.s, &survey, err))
        return false;
    if (survey.highest > 0 || (rmdir(volume_layout_data(qm).s) != 0 && errno != ENOENT))
        return FAIL(
            err, FAULT_REFUSED,
            "%s has data but no definition.json; restore that, or move the data elsewhere and --adopt it",
            contender->directory.s);
    TEXT_COPY(qm->uid, crypto_random_hex(8).s);
    qm->size_mb =
        statvfs(contender->directory.s, &room) == 0 ? (int64_t)(room.f_bavail * room.f_frsize >> 20) : 0;
    if (adopted != NULL && !adopt_check(qm, profile, adopted, err))
        return false;
    qm->size_mb = QM_SIZE_MAX_MB; /* it has no volume to limit it */
    return volume_layout_fill(qm, err) && config_commit(qm, setup, err) &&
           (adopted == NULL || adopt_copy(qm, profile, adopted, err));
}

bool enrolment_create(struct contender *contender, const struct profile *profile, json_t *setup,
                      const char *adopted, struct error *err)
{
    const char *directory = contender->directory.s;
    uid_t uid;
    struct contender fresh = *contender;
    fresh.qm.phase = PHASE_CREATING;
    if (!check_mounted(contender, err) || !enrolment_check_broker(&fresh, setup, &uid, err))
        return false;
    int64_t deadline = clock_now() + RIVAL_WAIT_MS;
    do {
        AUTO_CLOSE int lock = slot_lock(board_heartbeat_path(directory).s, err);
        if (slot_refresh(directory, NULL) && file_exists(definition_path(contender).s))
            return true;
        if (lock >= 0)
            return fill(contender, profile, setup, adopted, err) &&
                   record_no_predecessor(contender, lock, err) && enrolment_record(contender, err);
    } while (err->kind == FAULT_REFUSED && clock_retry(deadline, 50));
    return err->kind == FAULT_REFUSED &&
           FAIL(err, FAULT_TIMEOUT,
                "another contender has locked %s, and records no definition; try again later", directory);
}
