#include "ha/dr/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spawn.h"
#include "ha/dr/files.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"
#include "system/tls/crypto.h"

#define TAP_WAIT_MS 20000
#define RELEASE_WAIT_MS 5000
#define CHUNK_SECTORS "128"
/* udev would examine each round's snapshot, and make its removal wait. */
#define WITHOUT_UDEV "--noudevsync", "--noudevrules"

static struct text tap_name(const struct qm *qm)
{
    return text_of("%s", basename(path_tap(qm).s));
}

bool tap_exists(const struct qm *qm)
{
    return file_exists(path_tap(qm).s);
}

static int64_t sectors_of(const char *path)
{
    dev_t device = device_number(path);
    AUTO_FREE char *text =
        file_read(text_of("/sys/dev/block/%u:%u/size", major(device), minor(device)).s, NULL);
    return text != NULL ? text_int_or(text_trim(text), 0) : 0;
}

static struct text tap_table(const struct qm *qm)
{
    struct text volume = path_backing(qm);
    return text_of("0 %lld snapshot-origin %s", (long long)sectors_of(volume.s), volume.s);
}

void tap_install(const struct qm *qm)
{
    if (!dr_enrolled(qm) || tap_exists(qm))
        return;
    struct error err;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_TAP, TAP_WAIT_MS, &err);
    if (lock < 0 ||
        !(tap_exists(qm) || (volume_activate(definition_pool(qm).s, qm, &err) &&
                             file_remove(dr_runtime(qm, "primed").s, &err) &&
                             RUN(&err, "dmsetup", "create", tap_name(qm).s, "--table", tap_table(qm).s))))
        log_warning("%s: this appliance can send no DR round: %s", qm->name, err.text);
}

static struct text snapshot_name(const struct qm *qm)
{
    return text_of("mqha.round.%s", qm->id);
}

/* Its node, or "" if there is none. Without udev it has no name in /dev/mapper. */
static struct text snapshot_device(const struct qm *qm)
{
    struct text found = {""};
    glob_t devices = {0};
    glob("/sys/block/dm-*", 0, NULL, &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        AUTO_FREE char *name = file_read(text_of("%s/dm/name", devices.gl_pathv[i]).s, NULL);
        if (name != NULL && text_is(text_trim(name), snapshot_name(qm).s))
            found = text_of("/dev/%s", basename(devices.gl_pathv[i]));
    }
    globfree(&devices);
    return found;
}

struct text tap_snapshot_directory(const struct qm *qm)
{
    return dr_runtime(qm, "round");
}

static bool drop(const struct qm *qm, struct error *err)
{
    struct text device = snapshot_device(qm);
    return device.s[0] == '\0' ||
           (filesystem_unmount(device.s, err) &&
            RUN(err, "dmsetup", "remove", "--retry", WITHOUT_UDEV, snapshot_name(qm).s));
}

bool tap_drop_snapshot(const struct qm *qm, struct error *err)
{
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_TAP, TAP_WAIT_MS, err);
    return lock >= 0 && drop(qm, err);
}

bool tap_remove(const struct qm *qm, struct error *err)
{
    if (!tap_exists(qm))
        return true;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_TAP, TAP_WAIT_MS, err);
    return lock >= 0 && drop(qm, err) && RUN(err, "dmsetup", "remove", "--retry", tap_name(qm).s);
}

/* The kernel suspends, swaps and resumes within one call, so a kill cannot leave the tap suspended. */
static bool reload(const struct qm *qm, struct error *err)
{
    return RUN(err, "dmsetup", "reload", tap_name(qm).s, "--table", tap_table(qm).s) &&
           RUN(err, "dmsetup", "resume", "--nolockfs", tap_name(qm).s);
}

bool tap_grow(const struct qm *qm, struct error *err)
{
    if (!tap_exists(qm))
        return true;
    AUTO_CLOSE int lock = dr_lock(qm, DR_LOCK_TAP, TAP_WAIT_MS, err);
    return lock >= 0 && file_remove(dr_runtime(qm, "primed").s, err) && reload(qm, err);
}

/* A volume leaves the table of mounts a moment before the kernel lets go of it. */
static void await_released(const struct qm *qm)
{
    for (int64_t deadline = clock_now() + RELEASE_WAIT_MS; !tap_exists(qm) && !dr_mounted(qm);) {
        AUTO_CLOSE int fd = open(path_backing(qm).s, O_RDONLY | O_EXCL | O_CLOEXEC);
        if (fd >= 0 || errno != EBUSY || !clock_retry(deadline, 20))
            return;
    }
}

bool tap_mount_standalone(const struct qm *qm, struct error *err)
{
    if (qm->replicated || !dr_enrolled(qm) || dr_mounted(qm))
        return true;
    /* A repair of the file system holds this lock, and a deletion has changed the phase by now. */
    struct qm now;
    AUTO_CLOSE int lock = lock_take(qm, LOCK_REPLICA, err);
    if (lock < 0 || !definition_load(qm->id, &now, err))
        return false;
    if (now.phase != PHASE_READY || !text_is(now.uid, qm->uid))
        return FAIL(err, FAULT_UNAVAILABLE, "%s is being made or deleted", qm->name);
    await_released(qm);
    tap_install(qm);
    return volume_activate(definition_pool(qm).s, qm, err) &&
           filesystem_mount(path_device(qm).s, path_mount(qm).s, false, err);
}

/* It has a tag of its own, so that nothing takes it for one of the queue manager's snapshots. */
static struct qm scratch_owner(const struct qm *qm)
{
    struct qm owner = *qm;
    TEXT_FORMAT(owner.id, "dr.%s", qm->uid);
    owner.uid[0] = 'x';
    return owner;
}

static struct text tap_scratch(const struct qm *qm)
{
    struct qm owner = scratch_owner(qm);
    return volume_path(definition_pool(qm).s, volume_name(&owner).s);
}

bool tap_make_scratch(const struct qm *qm, struct error *err)
{
    struct text pool = definition_pool(qm);
    struct qm owner = scratch_owner(qm);
    if (!volume_activate(pool.s, qm, err))
        return false;
    int64_t sectors = sectors_of(path_backing(qm).s);
    int64_t size_mb = (sectors + 2047) / 2048;
    return sectors_of(tap_scratch(qm).s) >= sectors ||
           (volume_create(pool.s, &owner, size_mb, err) && volume_grow(pool.s, &owner, size_mb, err));
}

bool tap_remove_scratch(const struct qm *qm, struct error *err)
{
    struct text pool = definition_pool(qm);
    struct qm owner = scratch_owner(qm);
    return !dr_enrolled(qm) || pool.s[0] == '\0' ||
           (tap_drop_snapshot(qm, err) && pool_open(pool.s, err) && volume_remove_all(pool.s, &owner, err));
}

static bool create_snapshot(const struct qm *qm, struct error *err)
{
    struct text table = text_of("0 %lld snapshot %s %s N " CHUNK_SECTORS,
                                (long long)sectors_of(path_tap(qm).s), path_backing(qm).s, tap_scratch(qm).s);
    return RUN(err, "dmsetup", "create", snapshot_name(qm).s, WITHOUT_UDEV, "--table", table.s);
}

#define MESSAGE(qm) "dmsetup", "message", tap_name(qm).s, "0"

/* The kernel gives a new region of counters the lowest number that is free. */
static bool begin_counting(const struct qm *qm, struct error *err)
{
    struct text area = text_of("%lld", (long long)writes_area_sectors(sectors_of(path_tap(qm).s)));
    RUN(NULL, MESSAGE(qm), "@stats_delete", "0");
    return RUN(err, MESSAGE(qm), "@stats_create", "-", area.s, "mqha");
}

/* The kernel saves only the first chunk that a write touches, and relies on the origin to split writes at
 * the chunks' boundaries. An origin learns those only when it is resumed while a snapshot exists. Without
 * this step, the rest of a large write would change the snapshot. The file names the series of counts. */
static bool prime(const struct qm *qm, struct error *err)
{
    struct text primed = dr_runtime(qm, "primed");
    return file_exists(primed.s) ||
           (drop(qm, err) && create_snapshot(qm, err) && reload(qm, err) && drop(qm, err) &&
            begin_counting(qm, err) && file_write(primed.s, crypto_random_hex(16).s, 0644, err));
}

/* Gives DR_LOCK_TAP. */
static int prepare(const struct qm *qm, struct error *err)
{
    if (!tap_exists(qm)) {
        error_set(err, FAULT_UNAVAILABLE,
                  "this appliance cannot take its snapshots yet; run 'mqha dr add %s'", qm->name);
        return -1;
    }
    int lock = tap_make_scratch(qm, err) ? dr_lock(qm, DR_LOCK_TAP, TAP_WAIT_MS, err) : -1;
    if (lock >= 0 && !prime(qm, err))
        file_close(&lock);
    return lock;
}

bool tap_count_writes(const struct qm *qm, struct writes *writes, struct error *err)
{
    struct text primed = dr_runtime(qm, "primed");
    AUTO_CLOSE int lock = prepare(qm, err);
    AUTO_FREE char *series = lock >= 0 ? file_read(primed.s, err) : NULL;
    AUTO_FREE char *text = NULL;
    if (series == NULL)
        return false;
    TEXT_COPY(writes->series, series);
    writes->at = clock_now();
    if (RUN_OUTPUT(&text, err, MESSAGE(qm), "@stats_print", "0") && writes_parse(text, writes, err))
        return true;
    file_remove(primed.s, NULL);
    return false;
}

bool tap_snapshot(const struct qm *qm, struct error *err)
{
    struct text directory = tap_snapshot_directory(qm);
    AUTO_CLOSE int lock = prepare(qm, err);
    if (lock < 0 || !drop(qm, err) || !create_snapshot(qm, err) || !file_make_directories(directory.s, err))
        return false;
    struct text device = snapshot_device(qm);
    return mount(device.s, directory.s, "ext4", MS_NOATIME | MS_NODEV | MS_NOSUID, NULL) == 0 ||
           FAIL_ERRNO(err, "cannot mount the snapshot of %s", qm->name);
}

bool tap_snapshot_sound(const struct qm *qm, struct error *err)
{
    struct text device = snapshot_device(qm);
    if (!filesystem_mounted(device.s, tap_snapshot_directory(qm).s))
        return FAIL(err, FAULT_FAILED, "the snapshot of %s was taken away", qm->name);
    if (filesystem_damaged(device.s))
        return FAIL(err, FAULT_FAILED, "the file system of %s has errors", qm->name);
    /* A sound one says "USED/ALL METADATA", and any other a word. */
    AUTO_FREE char *status = NULL;
    return RUN_OUTPUT(&status, err, "dmsetup", "status", "--noflush", snapshot_name(qm).s) &&
           (strchr(status, '/') != NULL ||
            FAIL(err, FAULT_FAILED, "the snapshot of %s failed, or ran out of room", qm->name));
}
