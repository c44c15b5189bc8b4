#include "ha/replica/snapshots.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/service/volume_layout.h"
#include "state/definitions.h"
#include "state/paths.h"
#include "system/drbd/config.h"
#include "system/storage/filesystem.h"
#include "system/storage/holders.h"
#include "system/storage/volume.h"

#define GLANCE_SUFFIX ".glance"
#define GLANCE_MB 64

struct text snapshot_name(const struct qm *qm, const struct partition *partition)
{
    return text_of("%s.%s.%" PRId64, volume_name(qm).s, clock_compact(partition->detected).s,
                   partition->generation);
}

struct text snapshot_fallback_name(const struct qm *qm)
{
    return text_of("%s.fallback", volume_name(qm).s);
}

struct text snapshot_backup_name(const struct qm *qm)
{
    return text_of("%s.backup", volume_name(qm).s);
}

int64_t snapshot_room_mb(const struct qm *qm)
{
    return qm->size_mb + drbd_metadata_mb(qm->size_mb) + qm->size_mb / 1000 + 8;
}

static struct text device_of(const struct qm *qm, const char *name)
{
    return volume_path(definition_pool(qm).s, name);
}

bool snapshot_check_room(const struct qm *qm, const char *name, struct error *err)
{
    return file_exists(device_of(qm, name).s) ||
           pool_check_room(definition_pool(qm).s, snapshot_room_mb(qm), err);
}

bool snapshot_take(const struct qm *qm, const char *name, struct error *err)
{
    return volume_snapshot(definition_pool(qm).s, qm, name, snapshot_room_mb(qm), err);
}

struct text snapshot_directory(const char *name)
{
    return text_of(SNAPSHOT_DIR "/%s", name);
}

/* The others come and go by themselves. */
static bool is_kept(const struct qm *qm, const char *name)
{
    return !text_ends(name, GLANCE_SUFFIX) && !text_is(name, snapshot_fallback_name(qm).s) &&
           !text_is(name, snapshot_backup_name(qm).s);
}

json_t *snapshots_list(const struct qm *qm, struct error *err)
{
    struct text pool = definition_pool(qm);
    json_auto_t *volumes = pool_open(pool.s, err) ? volumes_list(pool.s, qm, err) : NULL;
    if (volumes == NULL)
        return NULL;
    json_t *snapshots = must(json_array());
    FOR_EACH_ITEM (volumes, index, volume) {
        const char *name = json_text(volume, "name");
        if (!json_flag(volume, "snapshot") || !is_kept(qm, name))
            continue;
        struct text directory = snapshot_directory(name);
        bool mounted = filesystem_mounted(device_of(qm, name).s, directory.s);
        json_object_del(volume, "snapshot");
        json_object_del(volume, "copy");
        json_put_text(volume, "qm", qm->name);
        json_object_set_new(volume, "mounted_at", mounted ? json_string(directory.s) : json_null());
        json_array_append(snapshots, volume);
    }
    return snapshots;
}

bool snapshot_mount(const struct qm *qm, const char *name, struct error *err)
{
    return volume_activate(definition_pool(qm).s, qm, err) &&
           volume_activate_named(definition_pool(qm).s, name, err) &&
           filesystem_mount(device_of(qm, name).s, snapshot_directory(name).s, true, err);
}

bool snapshot_unmount(const struct qm *qm, const char *name, struct error *err)
{
    if (!filesystem_unmount(device_of(qm, name).s, err))
        return false;
    /* A backup holds its snapshot without a mount point. */
    dev_t device = device_number(device_of(qm, name).s);
    if (device != 0 && text_is(name, snapshot_backup_name(qm).s))
        holders_signal(device, SIGKILL);
    rmdir(snapshot_directory(name).s);
    return true;
}

bool snapshot_drop(const struct qm *qm, const char *name, struct error *err)
{
    return snapshot_unmount(qm, name, err) && volume_remove(definition_pool(qm).s, qm, name, err);
}

bool snapshots_unmount_all(const struct qm *qm, struct error *err)
{
    json_auto_t *volumes = volumes_list(definition_pool(qm).s, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (json_flag(volume, "snapshot") && !snapshot_unmount(qm, json_text(volume, "name"), err))
            return false;
    return volumes != NULL;
}

bool snapshots_check_growth(const struct qm *qm, struct error *err)
{
    struct text pool = definition_pool(qm);
    json_auto_t *volumes = volumes_list(pool.s, qm, err);
    int64_t volume_mb = 0;
    const char *to_copy = NULL;
    FOR_EACH_ITEM (volumes, index, volume) {
        const char *name = json_text(volume, "name");
        if (text_is(name, volume_name(qm).s))
            volume_mb = json_int(volume, "size_mb");
        if (!json_flag(volume, "snapshot") || json_flag(volume, "copy"))
            continue;
        if (text_ends(name, GLANCE_SUFFIX)) {
            if (!snapshot_drop(qm, name, err))
                return false;
        } else if (!is_kept(qm, name)) {
            return FAIL(err, FAULT_REFUSED,
                        "%s is being synchronized or backed up; try again when that has ended", qm->name);
        } else if (!json_flag(volume, "valid")) {
            return FAIL(err, FAULT_REFUSED,
                        "the snapshot %s cannot be read; drop it with 'mqha snapshot drop'", name);
        } else if (filesystem_mounted(device_of(qm, name).s, snapshot_directory(name).s)) {
            return FAIL(err, FAULT_REFUSED, "the snapshot %s is mounted; run 'mqha snapshot unmount' first",
                        name);
        } else if (!file_exists(device_of(qm, text_of("%s" VOLUME_COPY_SUFFIX, name).s).s)) {
            to_copy = name;
        }
    }
    struct error why;
    return volumes != NULL &&
           (to_copy == NULL || pool_check_room(pool.s, volume_mb, &why) ||
            FAIL(err, why.kind,
                 "the snapshot %s must first be copied, or dropped with 'mqha snapshot drop': %s", to_copy,
                 why.text));
}

bool snapshots_make_copies(const struct qm *qm, struct error *err)
{
    return volume_copy_snapshots(definition_pool(qm).s, qm, is_kept, err);
}

static json_t *list_device(const char *device, const char *directory, struct error *err)
{
    json_t *files =
        filesystem_mount(device, directory, true, err) ? filesystem_listing(directory, err) : NULL;
    filesystem_unmount(device, NULL);
    rmdir(directory);
    return files;
}

static json_t *list_copy(const struct qm *qm, struct error *err)
{
    if (filesystem_mounted(path_device(qm).s, path_mount(qm).s))
        return filesystem_listing(path_mount(qm).s, err);

    /* A passing snapshot lets the file system replay its journal without touching the copy. */
    struct text pool = definition_pool(qm);
    struct text name = text_of("%s" GLANCE_SUFFIX, volume_name(qm).s);
    struct text directory = snapshot_directory(name.s);
    if (!volume_activate(pool.s, qm, err) || !snapshot_drop(qm, name.s, err))
        return NULL;
    json_t *files;
    if (volume_snapshot(pool.s, qm, name.s, GLANCE_MB, NULL)) {
        files = list_device(device_of(qm, name.s).s, directory.s, err);
        snapshot_drop(qm, name.s, NULL);
        return files;
    }
    /* With no room even for that, read the volume as it is, which is exact if it was unmounted cleanly. */
    AUTO_FREE char *printed = NULL;
    if (!RUN_OUTPUT(&printed, err, "losetup", "--read-only", "--direct-io=on", "--find", "--show",
                    path_backing(qm).s))
        return NULL;
    const char *loop = text_trim(printed);
    files = list_device(loop, directory.s, err);
    RUN(NULL, "losetup", "--detach", loop);
    return files;
}

json_t *snapshot_list_files(const struct qm *qm, struct error *err)
{
    json_t *files = list_copy(qm, err);
    json_object_del(files, CONTENTS_CHECK);
    return files;
}
