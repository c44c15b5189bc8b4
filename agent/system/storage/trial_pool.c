#include "system/storage/trial_pool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "system/storage/lvm.h"

#define POOL_LOCK RUN_DIR "/pool.lock"

/* Of the disk, for the rest of the node. */
#define SPARED_MB 256

/* Gives the lock on the pool, or -1. */
static int open_loop(struct text *loop, struct error *err)
{
    AUTO_FREE char *printed = NULL;
    int lock = file_lock(POOL_LOCK, SPAWN_DEADLINE_MS, err);
    if (lock >= 0 && RUN_OUTPUT(&printed, err, "losetup", "--nooverlap", "--find", "--show", POOL_FILE))
        *loop = text_of("%s", text_trim(printed));
    else
        file_close(&lock);
    return lock;
}

static bool make_file(struct error *err)
{
    if (!file_make_directories(STATE_DIR, err))
        return false;
    AUTO_CLOSE int fd = open(POOL_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return (fd >= 0 && (lseek(fd, 0, SEEK_END) > 0 ||
                        (ftruncate(fd, (off_t)TRIAL_POOL_MB << 20) == 0 && fsync(fd) == 0))) ||
           FAIL_ERRNO(err, "cannot make " POOL_FILE);
}

bool trial_pool_attach(struct error *err)
{
    struct text loop;
    AUTO_CLOSE int lock = make_file(err) ? open_loop(&loop, err) : -1;
    if (lock < 0)
        return false;
    if (LVM(NULL, "vgs", TRIAL_POOL))
        return true;
    /* Where LVM keeps a list of its devices, the loop device may have another number than last time. */
    if (file_exists("/etc/lvm/devices/system.devices"))
        LVM(NULL, "lvmdevices", "--adddev", loop.s);
    return LVM(NULL, "vgs", TRIAL_POOL) || LVM(err, "vgcreate", TRIAL_POOL, loop.s);
}

static int64_t room_mb(const char *path)
{
    struct statvfs disk;
    int64_t free_mb = statvfs(path, &disk) == 0 ? (int64_t)((disk.f_bavail * disk.f_frsize) >> 20) : 0;
    return free_mb > SPARED_MB ? free_mb - SPARED_MB : 0;
}

int64_t trial_pool_room_mb(void)
{
    return room_mb(POOL_FILE);
}

static int64_t bytes_used(const json_t *segment)
{
    return text_is(json_text(segment, "segtype"), "free")
               ? 0
               : lvm_number(segment, "pvseg_size") * lvm_number(segment, "vg_extent_size");
}

bool trial_pool_allocate_segments(const char *path, const json_t *segments, struct error *err)
{
    struct stat file;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &file) != 0)
        return FAIL_ERRNO(err, "cannot open %s", path);
    int64_t lacking = -file.st_blocks * 512;
    FOR_EACH_ITEM (segments, index, segment)
        lacking += bytes_used(segment);
    /* An attempt that fails would leave the disk full. */
    if (lacking >> 20 > room_mb(path) + SPARED_MB / 2)
        return FAIL(err, FAULT_REFUSED, "the volumes in %s need %s more of its disk; free some space there",
                    path, text_bytes((uint64_t)lacking).s);
    int64_t header = lvm_number(json_array_get(segments, 0), "pe_start");
    bool done = fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, header) == 0;
    FOR_EACH_ITEM (segments, index, segment) {
        int64_t start = header + lvm_number(segment, "pvseg_start") * lvm_number(segment, "vg_extent_size");
        done = done && (bytes_used(segment) == 0 ||
                        fallocate(fd, FALLOC_FL_KEEP_SIZE, start, bytes_used(segment)) == 0);
    }
    return (done && fsync(fd) == 0) || FAIL_ERRNO(err, "cannot allocate the volumes in %s", path);
}

bool trial_pool_allocate(struct error *err)
{
    struct text loop;
    AUTO_CLOSE int lock = open_loop(&loop, err);
    if (lock < 0)
        return false;
    json_auto_t *segments = lvm_report(ARGV("pvs", "--segments", LVM_COLUMNS,
                                            "pvseg_start,pvseg_size,segtype,pe_start,vg_extent_size", loop.s),
                                       "pvseg", err);
    return segments != NULL && trial_pool_allocate_segments(POOL_FILE, segments, err);
}

bool trial_pool_tend(int64_t *blocks, struct error *err)
{
    struct stat file;
    if (!file_exists("/dev/" TRIAL_POOL) || stat(POOL_FILE, &file) != 0 || file.st_blocks == *blocks)
        return true;
    if (!trial_pool_allocate(err))
        return false;
    /* A hole that was made meanwhile shows only at a second try, which then finds nothing to do. */
    int64_t before = file.st_blocks;
    *blocks = stat(POOL_FILE, &file) == 0 && file.st_blocks == before ? before : -1;
    return true;
}

bool trial_pool_remove(const char *volume, struct error *err)
{
    /* Or an allocation that is under way would fill the hole again. */
    AUTO_CLOSE int lock = file_lock(POOL_LOCK, SPAWN_DEADLINE_MS, err);
    return lock >= 0 &&
           lvm_run(ARGV("lvremove", "--yes", volume), (struct lvm_options){.discard = true}, err);
}
