#include "system/storage/filesystem.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <libmount.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lazy.h"
#include "base/spawn.h"
#include "system/storage/holders.h"
#include "system/storage/trial_pool.h"

#define EXT4_IOC_RESIZE_FS _IOW('f', 16, uint64_t)
#define LARGE_MB 2048
#define LONG_WORK_MS (30 * 60 * 1000)
#define TERM_PATIENCE_MS 2000
#define UNMOUNT_PATIENCE_MS 30000
/* A volume is full with less than this and less than a hundredth left. */
#define FULL_BYTES (8 << 20)

dev_t device_number(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISBLK(info.st_mode) ? info.st_rdev : 0;
}

bool filesystem_make(const char *device, int64_t size_mb, struct error *err)
{
    return filesystem_make_on_zeros(device, size_mb, 0, err);
}

bool filesystem_make_on_zeros(const char *device, int64_t size_mb, int64_t zeroed_mb, struct error *err)
{
    /* Inode tables that were zeroed later would become holes in the trial pool. */
    struct text options = text_of("nodiscard%s%s", size_mb <= TRIAL_POOL_MB ? ",lazy_itable_init=0" : "",
                                  zeroed_mb > 0 ? ",lazy_journal_init=1" : "");
    struct text size = text_of("%" PRId64 "M", zeroed_mb > 0 ? zeroed_mb : size_mb);
    /* The block size of a large file system, since a small one may grow. No blocks are kept back for root. */
    const char *argv[] = {"mkfs.ext4", "-q",         "-F", "-T",      "default", "-b",   "4096", "-m", "0",
                          "-e",        "remount-ro", "-E", options.s, device,    size.s, NULL,   NULL};
    /* The journal does not grow with the rest. */
    if (zeroed_mb > 0 && zeroed_mb < size_mb && size_mb >= LARGE_MB)
        argv[COUNT(argv) - 2] = "-Jsize=64";
    return spawn_run(argv, NULL, LONG_WORK_MS, NULL, err);
}

/* The call that resize2fs makes. Made here, it cannot outlive the caller and its locks. */
bool filesystem_grow(const char *directory, int64_t size_mb, struct error *err)
{
    struct statvfs info;
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fstatvfs(fd, &info) == 0 &&
            ioctl(fd, EXT4_IOC_RESIZE_FS, &(uint64_t){((uint64_t)size_mb << 20) / info.f_frsize}) == 0 &&
            syncfs(fd) == 0) ||
           FAIL_ERRNO(err, "cannot enlarge the file system on %s", directory);
}

/* The mounted file system keeps its superblock in the device's own cache, so this sees its latest size. */
bool filesystem_end(int device, int64_t *end, struct error *err)
{
    enum {
        OFFSET = 1024,
        BLOCKS_LOW = 1,
        BLOCK_SHIFT = 6,
        MAGIC = 14,
        BLOCKS_HIGH = 84,
        WORDS
    };
    uint32_t words[WORDS];
    if (pread(device, words, sizeof words, OFFSET) != sizeof words ||
        (le32toh(words[MAGIC]) & 0xffff) != EXT4_SUPER_MAGIC || le32toh(words[BLOCK_SHIFT]) != 2)
        return FAIL(err, FAULT_FAILED, "cannot read the size of the file system; check the disk");
    *end = (int64_t)(((uint64_t)le32toh(words[BLOCKS_HIGH]) << 32 | le32toh(words[BLOCKS_LOW])) * 4096);
    return true;
}

/* The newest mount of the device, at `directory` or, if that is NULL, anywhere. "" if there is none. */
static struct text find_mount(dev_t device, const char *directory)
{
    struct text found = {""};
    struct libmnt_table *table = MOUNT(mnt_new_table_from_file)("/proc/self/mountinfo");
    struct libmnt_iter *iterator = must(MOUNT(mnt_new_iter)(MNT_ITER_FORWARD));
    struct libmnt_fs *mount;
    while (device != 0 && table != NULL && MOUNT(mnt_table_next_fs)(table, iterator, &mount) == 0) {
        if (MOUNT(mnt_fs_get_devno)(mount) != device)
            continue;
        AUTO_FREE char *real = directory != NULL ? MOUNT(mnt_resolve_path)(directory, NULL) : NULL;
        if (directory == NULL || text_is(MOUNT(mnt_fs_get_target)(mount), real))
            found = text_of("%s", MOUNT(mnt_fs_get_target)(mount));
    }
    MOUNT(mnt_free_iter)(iterator);
    MOUNT(mnt_unref_table)(table);
    return found;
}

bool filesystem_mounted(const char *device, const char *directory)
{
    /* The table of mounts is slower, and is for a file system that has failed. */
    struct stat info;
    dev_t number = device_number(device);
    bool found = stat(directory, &info) == 0;
    if (found || errno == ENOENT)
        return found && number != 0 && info.st_dev == number;
    return find_mount(number, directory).s[0] != '\0';
}

bool filesystem_mount(const char *device, const char *directory, bool read_only, struct error *err)
{
    if (filesystem_mounted(device, directory))
        return true;
    unsigned long flags = MS_NOATIME | MS_NOSUID | MS_NODEV | (read_only ? MS_RDONLY : 0);
    /* To turn read-only, ext4 aborts its journal, and a sync that is under way then succeeds with nothing
     * committed. So it goes on after an error, and the broker is killed instead. */
    return file_make_directories(directory, err) &&
           (mount(device, directory, "ext4", flags, "errors=continue") == 0 ||
            /* A device that is itself read-only cannot have its journal replayed. */
            (read_only && errno == EROFS && mount(device, directory, "ext4", flags, "noload") == 0) ||
            FAIL_ERRNO(err, "cannot mount %s on %s", device, directory));
}

int filesystem_open(const char *device, const char *directory, struct error *err)
{
    if (!file_make_directories(directory, err))
        return -1;
    int root = -1;
    bool mounted = mount(device, directory, "ext4", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
    if (!mounted || (root = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        error_set_errno(err, "cannot mount %s on %s", device, directory);
    if (mounted)
        umount2(directory, MNT_DETACH | UMOUNT_NOFOLLOW);
    rmdir(directory); /* which takes it out of any other namespace too */
    return root;
}

/* A frozen file system would keep its device open after the unmount, with no way left to thaw it. */
static void thaw(const char *directory)
{
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ioctl(fd, FITHAW, 0);
}

bool filesystem_unmount(const char *device, struct error *err)
{
    dev_t number = device_number(device);
    int64_t started = clock_now();
    bool asked = false;
    for (struct text where = find_mount(number, NULL); where.s[0] != '\0'; where = find_mount(number, NULL)) {
        thaw(where.s);
        if (umount2(where.s, UMOUNT_NOFOLLOW) == 0)
            continue;
        if (errno != EBUSY && errno != EINVAL)
            return FAIL_ERRNO(err, "cannot unmount %s", where.s);
        if (!asked)
            holders_signal(number, SIGTERM);
        else if (clock_now() - started >= TERM_PATIENCE_MS)
            holders_signal(number, SIGKILL);
        asked = true;
        if (!clock_retry(started + UNMOUNT_PATIENCE_MS, 100))
            return FAIL(err, FAULT_FAILED, "cannot unmount %s: it is held by %s", where.s,
                        holders_describe(number).s);
    }
    return true;
}

bool filesystem_sync(const char *directory, struct error *err)
{
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && syncfs(fd) == 0) || FAIL_ERRNO(err, "cannot sync %s", directory);
}

bool filesystem_sync_renames(const char *directory, struct error *err)
{
    int flags = 0;
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 &&
            ((flags & FS_DIRSYNC_FL) != 0 ||
             ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_DIRSYNC_FL}) == 0)) ||
           FAIL_ERRNO(err, "cannot make %s synchronous", directory);
}

bool filesystem_damaged(const char *device)
{
    AUTO_FREE char *real = realpath(device, NULL);
    AUTO_FREE char *count =
        real != NULL ? file_read(text_of("/sys/fs/ext4/%s/errors_count", basename(real)).s, NULL) : NULL;
    return count != NULL && text_int_or(text_trim(count), 0) > 0;
}

bool filesystem_repair(const char *device, bool boldly, struct error *err)
{
    pid_t child =
        spawn_start(ARGV("systemd-cat", "-t", "mqha-agent", "e2fsck", "-f", boldly ? "-y" : "-p", device), -1,
                    -1, -1, err);
    if (child < 0)
        return false;
    /* It exits with 1 after a repair, so a second run says whether all is well. */
    spawn_wait(child, LONG_WORK_MS);
    return spawn_run(ARGV("e2fsck", "-p", device), NULL, LONG_WORK_MS, NULL, NULL) ||
           FAIL(err, FAULT_FAILED, "e2fsck could not repair %s; 'journalctl -t mqha-agent' says why. %s",
                device,
                boldly ? "Restore a backup"
                       : "Make room for a snapshot in its volume group, and run 'mqha clean'");
}

bool filesystem_full(const char *directory)
{
    struct statvfs info;
    if (statvfs(directory, &info) != 0)
        return false;
    uint64_t left = info.f_bavail * info.f_frsize;
    return info.f_favail == 0 || (left < FULL_BYTES && info.f_bavail < info.f_blocks / 100);
}

bool filesystem_usage(const char *directory, struct usage *usage)
{
    struct stat inside;
    struct stat outside;
    struct statvfs info;
    if (stat(directory, &inside) != 0 || stat(text_of("%s/..", directory).s, &outside) != 0 ||
        inside.st_dev == outside.st_dev || statvfs(directory, &info) != 0 || info.f_blocks == 0)
        return false;
    uint64_t used = info.f_blocks - info.f_bfree;
    *usage = (struct usage){.total = info.f_blocks * info.f_frsize,
                            .used = used * info.f_frsize,
                            .percent = (int)(used * 100 / (used + info.f_bavail))};
    return true;
}

json_t *filesystem_listing(const char *directory, struct error *err)
{
    FTS *walk =
        fts_open((char *const[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    if (walk == NULL)
        return FAIL_ERRNO_NULL(err, "cannot list %s", directory);
    json_auto_t *files = must(json_object());
    for (FTSENT *entry; json_object_size(files) <= LISTING_MAX && (entry = fts_read(walk)) != NULL;) {
        if (entry->fts_info != FTS_F)
            continue;
        const struct stat *info = entry->fts_statp;
        json_int_t changed = (json_int_t)info->st_mtim.tv_sec * 1000000000 + info->st_mtim.tv_nsec;
        json_object_set_new(files, text_printable(entry->fts_path + strlen(directory) + 1).s,
                            json_pack("[II]", (json_int_t)info->st_size, changed));
    }
    fts_close(walk);
    if (json_object_size(files) > LISTING_MAX)
        return FAIL_NULL(err, FAULT_REFUSED, "it has more than the %d files that can be compared",
                         LISTING_MAX);
    return json_incref(files);
}
