#include "addons/contend/slot.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

#define READ_TRIES 3 /* a read may overlap a write */

int slot_lock(const char *path, struct error *err)
{
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return fd;
    if (fd >= 0 && (errno == EAGAIN || errno == EACCES))
        error_set(err, FAULT_REFUSED, "another process has locked %s", path);
    else
        error_set_errno(err, "cannot %s %s", fd >= 0 ? "lock" : "open", path);
    file_close(&fd);
    return -1;
}

bool slot_is_locked(const char *path)
{
    struct flock lock = {.l_type = F_RDLCK};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool slot_is_at(int fd, const char *path)
{
    struct stat open_file, named;
    return fstat(fd, &open_file) == 0 && lstat(path, &named) == 0 && open_file.st_ino == named.st_ino &&
           open_file.st_dev == named.st_dev;
}

bool slot_write(int fd, const char *path, json_t *object, size_t size, struct error *err)
{
    char bytes[SLOT_SIZE_MAX];
    json_put_int(object, "format", FORMAT_VERSION);
    size_t used = json_dumpb(object, bytes, size, JSON_COMPACT);
    if (used == 0 || used >= size)
        return FAIL(err, FAULT_FAILED, "there is too much to write to %s", path);
    memset(bytes + used, ' ', size - used);
    bytes[size - 1] = '\n';
    errno = ENOSPC; /* for a short write */
    return (pwrite(fd, bytes, size, 0) == (ssize_t)size && fdatasync(fd) == 0) ||
           FAIL_ERRNO(err, "cannot write %s", path);
}

json_t *slot_read(const char *path, struct error *err)
{
    /* A client that has a file open for writing trusts its cache of it, whatever others write. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | (slot_on_nfs(path) ? O_DIRECT : 0));
    if (fd < 0 && (errno == ENOENT || errno == ESTALE))
        return must(json_object());
    for (int tries = 0; tries < READ_TRIES; tries++) {
        alignas(SLOT_SIZE_MAX) char bytes[SLOT_SIZE_MAX];
        ssize_t got = fd >= 0 ? pread(fd, bytes, sizeof bytes, 0) : -1;
        if (got < 0)
            return FAIL_ERRNO_NULL(err, "cannot read %s", path);
        json_auto_t *object = json_loadb(bytes, (size_t)got, JSON_DISABLE_EOF_CHECK, NULL);
        if (json_int(object, "format") > 0)
            return json_check_format(object, path, err) ? json_incref(object) : NULL;
    }
    return must(json_object());
}

bool slot_refresh(const char *path, struct error *err)
{
    struct statx info;
    return statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &info) == 0 ||
           FAIL_ERRNO(err, "cannot reach %s", path);
}

bool slot_on_nfs(const char *path)
{
    struct statfs info;
    return statfs(path, &info) == 0 && info.f_type == NFS_SUPER_MAGIC;
}

bool slot_is_local(const char *path)
{
    struct statfs info;
    if (statfs(path, &info) != 0)
        return false;
    uint32_t type = (uint32_t)info.f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
           type == TMPFS_MAGIC || type == OVERLAYFS_SUPER_MAGIC;
}
