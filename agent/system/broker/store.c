#include "system/broker/store.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"

#define ROOM_MARGIN (4 << 20)

#define MATCHES(name) __attribute__((cleanup(globfree))) glob_t name = {0}

static int is_fault(const char *path, int cause)
{
    (void)path;
    return cause != ENOENT && cause != ENOTDIR;
}

/* The directory's name is no pattern. Fails if a directory on the way exists and cannot be listed. */
static bool find(const char *data, const char *pattern, glob_t *found, struct error *err)
{
    char whole[2 * sizeof(struct text) + sizeof((struct profile){0}).discard] = "";
    for (const char *c = data; *c != '\0'; c++)
        text_append(whole, sizeof whole, "%s%c", strchr("*?[\\", *c) != NULL ? "\\" : "", *c);
    text_append(whole, sizeof whole, "/%s", pattern);
    int result = glob(whole, 0, is_fault, found);
    return result == 0 || result == GLOB_NOMATCH || FAIL_ERRNO(err, "cannot list %s/%s", data, pattern);
}

bool store_discard(const struct profile *profile, const char *data, struct error *err)
{
    struct stat owner;
    if (profile->discard[0] == '\0')
        return true;
    if (stat(data, &owner) != 0)
        return FAIL_ERRNO(err, "cannot find %s", data);
    /* The broker's user could lead root elsewhere with a link. */
    gid_t gid = (gid_t)setfsgid(owner.st_gid);
    uid_t uid = (uid_t)setfsuid(owner.st_uid);
    MATCHES(found);
    bool done = find(data, profile->discard, &found, err);
    for (size_t i = 0; done && i < found.gl_pathc; i++)
        done = unlink(found.gl_pathv[i]) == 0 || errno == ENOENT ||
               FAIL_ERRNO(err, "cannot remove %s", found.gl_pathv[i]);
    setfsuid(uid);
    setfsgid(gid);
    return done;
}

static bool trim_file(const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : -1;
    off_t end = size;
    for (size_t left = 0; end > 0 && left == 0;) {
        char block[4096];
        left = end < (off_t)sizeof block ? (size_t)end : sizeof block;
        if (pread(fd, block, left, end - (off_t)left) != (ssize_t)left)
            return FAIL_ERRNO(err, "cannot read %s", path);
        for (; left > 0 && block[left - 1] == '\0'; left--)
            end--;
    }
    if (size < 0 || (end < size && (ftruncate(fd, end) != 0 || fsync(fd) != 0)))
        return FAIL_ERRNO(err, "cannot repair %s", path);
    if (end < size)
        fprintf(stderr, "cut %lld zeros off the end of %s\n", (long long)(size - end), path);
    return true;
}

bool store_trim_zeros(const char *files, struct error *err)
{
    glob_t found;
    if (files[0] == '\0' || glob(files, 0, NULL, &found) != 0)
        return true;
    bool done = true;
    for (size_t i = 0; done && i < found.gl_pathc; i++)
        done = trim_file(found.gl_pathv[i], err);
    globfree(&found);
    return done;
}

bool store_check_room(const struct profile *profile, const char *data, struct error *err)
{
    if (profile->room_for[0] == '\0')
        return true;
    MATCHES(found);
    if (!find(data, profile->room_for, &found, err))
        return false;
    uint64_t needed = ROOM_MARGIN;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat info;
        if (stat(found.gl_pathv[i], &info) != 0)
            return FAIL_ERRNO(err, "cannot find %s", found.gl_pathv[i]);
        needed += (uint64_t)info.st_size;
    }
    struct statvfs volume;
    if (statvfs(data, &volume) != 0)
        return FAIL_ERRNO(err, "cannot find how much is free in %s", data);
    uint64_t left =
        volume.f_files > 0 && volume.f_favail <= found.gl_pathc ? 0 : volume.f_bavail * volume.f_frsize;
    return left >= needed ||
           FAIL(err, FAULT_REFUSED,
                "the broker needs %" PRIu64 " MB free to start, and has %" PRIu64 " MB; make room in %s",
                ((needed - 1) >> 20) + 1, left >> 20, data);
}
