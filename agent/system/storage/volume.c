#include "system/storage/volume.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"

#define BUSY_PATIENCE_MS 10000
#define MERGE_DEADLINE_MS (60 * 60 * 1000)

static bool attach_trial_pool(struct error *err)
{
    AUTO_CLOSE int lock = file_lock(RUN_DIR "/pool.lock", SPAWN_DEADLINE_MS, err);
    if (lock < 0 || !file_make_directories(STATE_DIR, err))
        return false;
    if (!file_exists(POOL_FILE)) {
        AUTO_CLOSE int fd = open(POOL_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0 || ftruncate(fd, (off_t)TRIAL_POOL_MB << 20) != 0 || fsync(fd) != 0)
            return FAIL_ERRNO(err, "cannot make " POOL_FILE);
    }
    AUTO_FREE char *printed = NULL;
    if (!RUN_OUTPUT(&printed, err, "losetup", "--nooverlap", "--find", "--show", POOL_FILE))
        return false;
    const char *loop = text_trim(printed);
    /* Where LVM keeps a list of its devices, the loop device may have another number than last time. */
    if (!RUN(NULL, "vgs", TRIAL_POOL) && file_exists("/etc/lvm/devices/system.devices"))
        RUN(NULL, "lvmdevices", "--adddev", loop);
    return RUN(NULL, "vgs", TRIAL_POOL) || RUN(err, "vgcreate", TRIAL_POOL, loop);
}

bool pool_open(const char *pool, struct error *err)
{
    return !text_is(pool, TRIAL_POOL) || attach_trial_pool(err);
}

static json_t *report(const char *const *argv, const char *kind, struct error *err)
{
    AUTO_FREE char *text = NULL;
    if (!spawn_run(argv, NULL, SPAWN_DEADLINE_MS, &text, err))
        return NULL;
    json_auto_t *all = json_loads(text, 0, NULL);
    json_t *rows = json_object_get(json_array_get(json_object_get(all, "report"), 0), kind);
    if (!json_is_array(rows))
        return FAIL_NULL(err, FAULT_FAILED, "cannot read the report of %s", argv[0]);
    return json_incref(rows);
}

static int64_t megabytes(const json_t *row, const char *key)
{
    return text_int_or(json_text(row, key), 0) >> 20;
}

#define REPORT_OPTIONS "--reportformat", "json", "--units", "b", "--nosuffix", "--options"

int64_t pool_free_mb(const char *pool, struct error *err)
{
    struct error why;
    json_auto_t *rows = report(ARGV("vgs", REPORT_OPTIONS, "vg_free,vg_extent_size", pool), "vg", &why);
    if (rows == NULL) {
        error_set(err, FAULT_UNAVAILABLE,
                  "the volume group %s is not available; create it, or name another in " SETTINGS_FILE
                  " (%s)",
                  pool, why.text);
        return -1;
    }
    int64_t free_mb = megabytes(json_array_get(rows, 0), "vg_free");
    struct statvfs disk;
    if (text_is(pool, TRIAL_POOL) && statvfs(POOL_FILE, &disk) == 0) {
        int64_t disk_mb = (int64_t)((disk.f_bavail * disk.f_frsize) >> 20);
        free_mb = disk_mb < free_mb ? disk_mb : free_mb;
    }
    return free_mb;
}

bool pool_check_room(const char *pool, int64_t needed_mb, struct error *err)
{
    int64_t free_mb = pool_free_mb(pool, err);
    if (free_mb < 0)
        return false;
    if (needed_mb > free_mb)
        return FAIL(err, FAULT_REFUSED,
                    "the volume group %s has %s free and %s is needed; free some space or extend the group",
                    pool, text_bytes((uint64_t)free_mb << 20).s, text_bytes((uint64_t)needed_mb << 20).s);
    return true;
}

struct text volume_name(const struct qm *qm)
{
    return text_of("mqha-%s", qm->id);
}

struct text volume_path(const char *pool, const char *name)
{
    return text_of("/dev/%s/%s", pool, name);
}

static struct text tag_of(const struct qm *qm)
{
    return text_of("mqha.%s", qm->uid);
}

json_t *volumes_list(const char *pool, const struct qm *qm, struct error *err)
{
    json_auto_t *rows = report(ARGV("lvs", REPORT_OPTIONS, "lv_name,lv_size,origin,lv_attr,lv_time",
                                    "--select", text_of("lv_tags=%s", tag_of(qm).s).s, pool),
                               "lv", err);
    if (rows == NULL)
        return NULL;
    json_t *volumes = must(json_array());
    FOR_EACH_ITEM (rows, index, row)
        json_array_append_new(volumes, json_pack("{ss sI sb sb ss}", "name", json_text(row, "lv_name"),
                                                 "size_mb", (json_int_t)megabytes(row, "lv_size"), "snapshot",
                                                 json_text(row, "origin")[0] != '\0', "valid",
                                                 text_of("%-5s", json_text(row, "lv_attr")).s[4] != 'I',
                                                 "created", json_text(row, "lv_time")));
    return volumes;
}

/* 0 if there is no such volume, -1 on failure. */
static int64_t size_of(const char *pool, const struct qm *qm, const char *name, struct error *err)
{
    json_auto_t *volumes = volumes_list(pool, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), name))
            return json_int(volume, "size_mb");
    return volumes != NULL ? 0 : -1;
}

bool volume_create(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err)
{
    int64_t present = size_of(pool, qm, volume_name(qm).s, err);
    if (present != 0)
        return present > 0 && volume_activate(pool, qm, err);
    return pool_check_room(pool, size_mb, err) &&
           RUN(err, "lvcreate", "--yes", "--name", volume_name(qm).s, "--size",
               text_of("%" PRId64 "m", size_mb).s, "--addtag", tag_of(qm).s, pool);
}

bool volume_activate(const char *pool, const struct qm *qm, struct error *err)
{
    return file_exists(volume_path(pool, volume_name(qm).s).s) ||
           (pool_open(pool, err) &&
            RUN(err, "lvchange", "--yes", "--activate", "y", text_of("%s/%s", pool, volume_name(qm).s).s));
}

bool volume_grow(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err)
{
    int64_t present = size_of(pool, qm, volume_name(qm).s, err);
    if (present < 0 || present >= size_mb)
        return present >= size_mb;
    return pool_check_room(pool, size_mb - present, err) &&
           RUN(err, "lvextend", "--size", text_of("%" PRId64 "m", size_mb).s,
               text_of("%s/%s", pool, volume_name(qm).s).s);
}

bool volume_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                     struct error *err)
{
    json_auto_t *volumes = volumes_list(pool, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (text_is(json_text(volume, "name"), name) && json_flag(volume, "snapshot"))
            return true;
    /* LVM makes a plain volume and then turns it into a snapshot, so a power cut can leave the first. */
    return volumes != NULL && volume_remove(pool, qm, name, err) && pool_check_room(pool, size_mb, err) &&
           volume_add_snapshot(pool, qm, name, size_mb, err);
}

/* LVM hides a snapshot as soon as its merge is ordered, so only the volume shows whether that is over. */
static bool is_merging(const char *origin, bool *merging, struct error *err)
{
    json_auto_t *rows = report(ARGV("lvs", REPORT_OPTIONS, "lv_attr", origin), "lv", err);
    *merging = json_text(json_array_get(rows, 0), "lv_attr")[0] == 'O';
    return rows != NULL;
}

bool volume_merge(const char *pool, const struct qm *qm, const char *name, struct error *err)
{
    int64_t present = size_of(pool, qm, name, err);
    if (present < 0 || (present > 0 && !spawn_run(ARGV("lvconvert", "--merge", "--interval", "1",
                                                       text_of("%s/%s", pool, name).s),
                                                  NULL, MERGE_DEADLINE_MS, NULL, err)))
        return false;
    /* LVM puts off a merge into a volume that is open, as it is for a moment by udev, until a refresh. */
    struct text origin = text_of("%s/%s", pool, volume_name(qm).s);
    int64_t deadline = clock_now() + MERGE_DEADLINE_MS;
    for (bool merging; is_merging(origin.s, &merging, err);) {
        if (!merging)
            return true;
        RUN(NULL, "lvchange", "--refresh", origin.s);
        if (!clock_retry(deadline, 1000))
            return FAIL(err, FAULT_TIMEOUT, "LVM has not finished merging %s; run this again", name);
    }
    return false;
}

/* A resync waits for each chunk to be copied, and smaller ones would slow it. */
bool volume_add_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                         struct error *err)
{
    return RUN(err, "lvcreate", "--yes", "--snapshot", "--chunksize", "512k", "--name", name, "--size",
               text_of("%" PRId64 "m", size_mb).s, "--addtag", tag_of(qm).s,
               text_of("%s/%s", pool, volume_name(qm).s).s);
}

bool volume_remove(const char *pool, const struct qm *qm, const char *name, struct error *err)
{
    int64_t present = size_of(pool, qm, name, err);
    if (present <= 0)
        return present == 0;
    /* udev opens a device for a moment after it is closed. */
    int64_t deadline = clock_now() + BUSY_PATIENCE_MS;
    while (!RUN(err, "lvremove", "--yes", text_of("%s/%s", pool, name).s))
        if (!clock_retry(deadline, 250))
            return false;
    return true;
}

bool volume_remove_all(const char *pool, const struct qm *qm, struct error *err)
{
    json_auto_t *volumes = volumes_list(pool, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if (!json_flag(volume, "snapshot") && !volume_remove(pool, qm, json_text(volume, "name"), err))
            return false;
    return volumes != NULL;
}
