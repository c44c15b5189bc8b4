#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define PACE_BYTES (8 << 20)

int draft_open(const char *directory, const char *interim, struct error *err)
{
    unlink(interim);
    int fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        fd = open(interim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set_errno(err, "cannot create a file in %s", directory);
    return fd;
}

static bool rename_unless_taken(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    /* The file system does not know that flag. */
    if (!file_exists(to))
        return rename(from, to) == 0;
    errno = EEXIST;
    return false;
}

bool draft_commit(int fd, const char *interim, const char *path, bool replace, struct error *err)
{
    struct stat info;
    /* The second sync is for the file's count of links. */
    if (fsync(fd) != 0 || fstat(fd, &info) != 0 ||
        (info.st_nlink == 0 &&
         linkat(AT_FDCWD, text_of("/proc/self/fd/%d", fd).s, AT_FDCWD, interim, AT_SYMLINK_FOLLOW) != 0) ||
        !(replace ? rename(interim, path) == 0 : rename_unless_taken(interim, path)) || fsync(fd) != 0)
        return FAIL_ERRNO(err, "cannot write %s", path);
    return file_sync_parent(path, err);
}

bool draft_pace(int fd, int64_t *unsynced, size_t written)
{
    *unsynced += (int64_t)written;
    if (*unsynced < PACE_BYTES)
        return true;
    *unsynced = 0;
    if (fdatasync(fd) != 0)
        return false;
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return true;
}
