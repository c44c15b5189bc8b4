#include "system/storage/volume.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "system/storage/lvm.h"

#define BUSY_PATIENCE_MS 10000
#define MERGE_DEADLINE_MS (60 * 60 * 1000)
#define COPY_DEADLINE_MS (30 * 60 * 1000)

/* A copy gets this tag, with the snapshot's time, once it is
 * whole. */
#define COPY_TAG "mqha.taken="

bool pool_open(const char *pool, struct error *err)
{
    return !text_is(pool, TRIAL_POOL) || trial_pool_attach(err);
}

bool pool_allocate(const char *pool, struct error *err)
{
    return !text_is(pool, TRIAL_POOL) || trial_pool_allocate(err);
}

int64_t pool_free_mb(const char *pool, struct error *err)
{
    struct error why;
    json_auto_t *rows = lvm_report(ARGV("vgs", LVM_COLUMNS, "vg_free,vg_extent_size", pool), "vg", &why);
    if (rows == NULL) {
        error_set(err, FAULT_UNAVAILABLE,
                  "the volume group %s is not available; create it, or name another in " SETTINGS_FILE
                  " (%s)",
                  pool, why.text);
        return -1;
    }
    int64_t free_mb = lvm_number(json_array_get(rows, 0), "vg_free") >> 20;
    int64_t disk_mb = text_is(pool, TRIAL_POOL) ? trial_pool_room_mb() : free_mb;
    return disk_mb < free_mb ? disk_mb : free_mb;
}

int64_t pool_extent_kb(const char *pool)
{
    json_auto_t *rows = lvm_report(ARGV("vgs", LVM_COLUMNS, "vg_free,vg_extent_size", pool), "vg", NULL);
    return rows != NULL ? lvm_number(json_array_get(rows, 0), "vg_extent_size") >> 10 : -1;
}

bool pool_check_room(const char *pool, int64_t needed_mb, struct error *err)
{
    int64_t free_mb = pool_free_mb(pool, err);
    if (free_mb < 0)
        return false;
    if (needed_mb > free_mb)
        return FAIL(
            err, FAULT_REFUSED, "the volume group %s has %s free and %s is needed; free some space %s", pool,
            text_bytes((uint64_t)free_mb << 20).s, text_bytes((uint64_t)needed_mb << 20).s,
            text_is(pool, TRIAL_POOL) ? "in it, or on the disk of " POOL_FILE : "or extend the group");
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

static struct text replaced(struct text text, char from, char to)
{
    for (char *at = text.s; (at = strchr(at, from)) != NULL;)
        *at = to;
    return text;
}

static json_t *describe(const json_t *row)
{
    const char *tag = strstr(json_text(row, "lv_tags"), COPY_TAG);
    const char *taken = tag != NULL ? tag + strlen(COPY_TAG) : json_text(row, "lv_time");
    return json_pack("{ss sI sb sb sb ss}", "name", json_text(row, "lv_name"), "size_mb",
                     (json_int_t)(lvm_number(row, "lv_size") >> 20), "snapshot",
                     tag != NULL || json_text(row, "origin")[0] != '\0', "copy", tag != NULL, "valid",
                     text_of("%-5s", json_text(row, "lv_attr")).s[4] != 'I', "created",
                     replaced(text_of("%.*s", (int)strcspn(taken, ","), taken), '_', ' ').s);
}

json_t *volumes_list(const char *pool, const struct qm *qm, struct error *err)
{
    json_auto_t *rows = lvm_report(ARGV("lvs", LVM_COLUMNS, "lv_name,lv_size,origin,lv_attr,lv_time,lv_tags",
                                        "--select", text_of("lv_tags=%s", tag_of(qm).s).s, pool),
                                   "lv", err);
    if (rows == NULL)
        return NULL;
    json_t *volumes = must(json_array());
    FOR_EACH_ITEM (rows, index, row)
        json_array_append_new(volumes, describe(row));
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

static bool create(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                   struct error *err)
{
    return pool_check_room(pool, size_mb, err) &&
           LVM(err, "lvcreate", "--yes", "--name", name, "--size", text_of("%" PRId64 "m", size_mb).s,
               "--addtag", tag_of(qm).s, pool) &&
           pool_allocate(pool, err);
}

bool volume_create(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err)
{
    int64_t present = size_of(pool, qm, volume_name(qm).s, err);
    if (present != 0)
        return present > 0 && volume_activate(pool, qm, err) && pool_allocate(pool, err);
    return create(pool, qm, volume_name(qm).s, size_mb, err);
}

bool volume_activate_named(const char *pool, const char *name, struct error *err)
{
    return file_exists(volume_path(pool, name).s) ||
           (pool_open(pool, err) &&
            LVM(err, "lvchange", "--yes", "--activate", "y", text_of("%s/%s", pool, name).s));
}

bool volume_activate(const char *pool, const struct qm *qm, struct error *err)
{
    return volume_activate_named(pool, volume_name(qm).s, err);
}

bool volume_extend(const char *pool, const char *name, int64_t size_mb, struct error *err)
{
    return LVM(err, "lvextend", "--size", text_of("%" PRId64 "m", size_mb).s,
               text_of("%s/%s", pool, name).s) &&
           pool_allocate(pool, err);
}

bool volume_grow(const char *pool, const struct qm *qm, int64_t size_mb, struct error *err)
{
    int64_t present = size_of(pool, qm, volume_name(qm).s, err);
    if (present < 0 || present >= size_mb)
        return present >= size_mb && pool_allocate(pool, err);
    return pool_check_room(pool, size_mb - present, err) &&
           volume_extend(pool, volume_name(qm).s, size_mb, err);
}

static bool replace_by_copy(const char *pool, const struct qm *qm, const char *name, struct error *err)
{
    return volume_remove(pool, qm, name, err) &&
           LVM(err, "lvrename", pool, text_of("%s" VOLUME_COPY_SUFFIX, name).s, name);
}

static bool copy_snapshot(const char *pool, const struct qm *qm, const json_t *snapshot, struct error *err)
{
    const char *name = json_text(snapshot, "name");
    struct text copy = text_of("%s" VOLUME_COPY_SUFFIX, name);
    struct text tag = replaced(text_of(COPY_TAG "%s", json_text(snapshot, "created")), ' ', '_');
    int64_t size_mb = size_of(pool, qm, volume_name(qm).s, err);
    if (size_mb == 0)
        return FAIL(err, FAULT_NOT_FOUND, "the volume of %s is missing", qm->name);
    if (size_mb > 0 && volume_activate(pool, qm, err) && create(pool, qm, copy.s, size_mb, err) &&
        spawn_run(ARGV("dd", text_of("if=%s", volume_path(pool, name).s).s,
                       text_of("of=%s", volume_path(pool, copy.s).s).s, "bs=1M", "iflag=direct",
                       "oflag=direct", "conv=nocreat,fsync", "status=none"),
                  NULL, COPY_DEADLINE_MS, NULL, err) &&
        LVM(err, "lvchange", "--addtag", tag.s, text_of("%s/%s", pool, copy.s).s))
        return replace_by_copy(pool, qm, name, err);
    volume_remove(pool, qm, copy.s, NULL);
    return false;
}

/* What an earlier call, or a power cut during a snapshot, left half done. */
static bool finish_copies(const char *pool, const struct qm *qm, struct error *err)
{
    json_auto_t *volumes = volumes_list(pool, qm, err);
    FOR_EACH_ITEM (volumes, index, volume) {
        const char *name = json_text(volume, "name");
        if (!json_flag(volume, "snapshot") && !text_is(name, volume_name(qm).s) &&
            !volume_remove(pool, qm, name, err))
            return false;
    }
    FOR_EACH_ITEM (volumes, index, volume) {
        const char *name = json_text(volume, "name");
        if (json_flag(volume, "copy") && text_ends(name, VOLUME_COPY_SUFFIX) &&
            !replace_by_copy(pool, qm,
                             text_of("%.*s", (int)(strlen(name) - strlen(VOLUME_COPY_SUFFIX)), name).s, err))
            return false;
    }
    return volumes != NULL;
}

bool volume_copy_snapshots(const char *pool, const struct qm *qm,
                           bool (*kept)(const struct qm *qm, const char *name), struct error *err)
{
    json_auto_t *volumes = finish_copies(pool, qm, err) ? volumes_list(pool, qm, err) : NULL;
    FOR_EACH_ITEM (volumes, index, volume)
        if (json_flag(volume, "snapshot") && !json_flag(volume, "copy") &&
            kept(qm, json_text(volume, "name")) && !copy_snapshot(pool, qm, volume, err))
            return false;
    return volumes != NULL;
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
    json_auto_t *rows = lvm_report(ARGV("lvs", LVM_COLUMNS, "lv_attr", origin), "lv", err);
    *merging = json_text(json_array_get(rows, 0), "lv_attr")[0] == 'O';
    return rows != NULL;
}

bool volume_merge(const char *pool, const struct qm *qm, const char *name, struct error *err)
{
    int64_t present = size_of(pool, qm, name, err);
    if (present < 0 || (present > 0 && !lvm_run(ARGV("lvconvert", "--merge", "--interval", "1",
                                                     text_of("%s/%s", pool, name).s),
                                                (struct lvm_options){.deadline_ms = MERGE_DEADLINE_MS}, err)))
        return false;
    /* LVM puts off a merge into a volume that is open, as it is for a moment by udev, until a refresh. */
    struct text origin = text_of("%s/%s", pool, volume_name(qm).s);
    int64_t deadline = clock_now() + MERGE_DEADLINE_MS;
    for (bool merging; is_merging(origin.s, &merging, err);) {
        if (!merging)
            return true;
        LVM(NULL, "lvchange", "--refresh", origin.s);
        if (!clock_retry(deadline, 1000))
            return FAIL(err, FAULT_TIMEOUT, "LVM has not finished merging %s; run this again", name);
    }
    return false;
}

/* A resync waits for each chunk to be copied, and smaller ones would slow it. */
bool volume_add_snapshot(const char *pool, const struct qm *qm, const char *name, int64_t size_mb,
                         struct error *err)
{
    if (!LVM(err, "lvcreate", "--yes", "--snapshot", "--chunksize", "512k", "--name", name, "--size",
             text_of("%" PRId64 "m", size_mb).s, "--addtag", tag_of(qm).s,
             text_of("%s/%s", pool, volume_name(qm).s).s))
        return false;
    if (pool_allocate(pool, err))
        return true;
    volume_remove(pool, qm, name, NULL);
    return false;
}

bool volume_remove(const char *pool, const struct qm *qm, const char *name, struct error *err)
{
    int64_t present = size_of(pool, qm, name, err);
    if (present <= 0)
        return present == 0;
    /* udev opens a device for a moment after it is closed. */
    int64_t deadline = clock_now() + BUSY_PATIENCE_MS;
    struct text volume = text_of("%s/%s", pool, name);
    while (text_is(pool, TRIAL_POOL) ? !trial_pool_remove(volume.s, err)
                                     : !LVM(err, "lvremove", "--yes", volume.s))
        if (!clock_retry(deadline, 250))
            return false;
    return true;
}

bool volume_remove_all(const char *pool, const struct qm *qm, struct error *err)
{
    json_auto_t *volumes = volumes_list(pool, qm, err);
    FOR_EACH_ITEM (volumes, index, volume)
        if ((!json_flag(volume, "snapshot") || json_flag(volume, "copy")) &&
            !volume_remove(pool, qm, json_text(volume, "name"), err))
            return false;
    return volumes != NULL;
}
