#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/directory.h"
#include "base/draft.h"
#include "base/encoding.h"
#include "base/paths.h"
#include "base/reserve.h"

#define TREE_DEPTH_MAX 32
#define LOCK_PAUSE_MAX_MS 20

_Static_assert(FILE_PATH_MAX + sizeof ".draft-4194304" <= TEXT_MAX, "a draft's path must fit");

static char *read_all(int fd, const char *name, bool text_only, struct error *err)
{
    size_t used = 0;
    size_t room = 4096;
    char *text = must(malloc(room + 1));
    for (;;) {
        ssize_t got = read(fd, text + used, room - used);
        if (got == 0) {
            text[used] = '\0';
            if (text_only && !encoding_check(text, used, name, err))
                break;
            return text;
        }
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0) {
            error_set_errno(err, "cannot read %s", name);
            break;
        }
        used += (size_t)got;
        if (used >= FILE_READ_MAX) {
            error_set(err, FAULT_USAGE, "%s is larger than the limit of %d MB", name, FILE_READ_MAX >> 20);
            break;
        }
        if (used == room) {
            room *= 2;
            text = must(realloc(text, room + 1));
        }
    }
    free(text);
    return NULL;
}

static char *read_path(const char *path, bool text_only, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return read_all(fd, path, text_only, err);
    if (errno == ENOENT)
        error_set(err, FAULT_NOT_FOUND, "%s does not exist", path);
    else
        error_set_errno(err, "cannot open %s", path);
    return NULL;
}

char *file_read_foreign(const char *path, struct error *err)
{
    struct stat info;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return FAIL_NULL(err, FAULT_REFUSED, "%s is not a readable ordinary file; put a copy in its place",
                         path);
    return read_all(fd, path, true, err);
}

char *file_read(const char *path, struct error *err)
{
    return read_path(path, false, err);
}

char *file_read_text(const char *path, struct error *err)
{
    return read_path(path, true, err);
}

char *file_read_input(const char **path, struct error *err)
{
    if (!text_is(*path, "-"))
        return file_read_text(*path, err);
    *path = "standard input";
    return read_all(STDIN_FILENO, *path, true, err);
}

char *file_read_fd(int fd, const char *name, struct error *err)
{
    return read_all(fd, name, false, err);
}

bool file_write_all(int fd, const void *data, size_t size)
{
    const char *next = data;
    while (size > 0) {
        ssize_t done = write(fd, next, size);
        if (done < 0 && errno != EINTR)
            return false;
        if (done > 0) {
            next += done;
            size -= (size_t)done;
        }
    }
    return true;
}

bool file_tell_kernel(const char *path, const char *text, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return (fd >= 0 && file_write_all(fd, text, strlen(text))) || FAIL_ERRNO(err, "cannot write to %s", path);
}

/* Whatever text_of has cut is too long by this rule. */
static bool check_length(const char *path, struct error *err)
{
    return strlen(path) <= FILE_PATH_MAX ||
           FAIL(err, FAULT_USAGE,
                "the path %s is longer than %d bytes; choose a shorter one, or link to it from one",
                text_printable(path).s, FILE_PATH_MAX);
}

static struct text parent_of(const char *path)
{
    struct text copy = text_of("%s", path);
    return text_of("%s", dirname(copy.s));
}

bool file_sync_directory(const char *path, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || FAIL_ERRNO(err, "cannot sync %s", path);
}

bool file_sync_parent(const char *path, struct error *err)
{
    return file_sync_directory(parent_of(path).s, err);
}

bool file_make_directories(const char *path, struct error *err)
{
    if (!check_length(path, err))
        return false;
    if (file_exists(path))
        return true;
    struct text walk = text_of("%s/", path);
    for (char *slash = strchr(walk.s + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(walk.s, 0755) == 0) {
            if (!file_sync_parent(walk.s, err))
                return false;
        } else if (errno != EEXIST) {
            return FAIL_ERRNO(err, "cannot make the directory %s", walk.s);
        }
        *slash = '/';
    }
    return true;
}

bool file_write_bytes(const char *path, const void *data, size_t size, mode_t mode, struct error *err)
{
    struct text parent = parent_of(path);
    if (!check_length(path, err) || !file_make_directories(parent.s, err))
        return false;
    struct text interim = text_of("%s/.draft-%d", parent.s, gettid());
    AUTO_CLOSE int fd = draft_open(parent.s, interim.s, NULL);
    if (fd < 0 || fchmod(fd, mode) != 0 || !file_write_all(fd, data, size))
        error_set_errno(err, "cannot write %s", path);
    else if (draft_commit(fd, interim.s, path, true, err))
        return true;
    bool full = errno == ENOSPC;
    unlink(interim.s);
    return full && text_is(parent.s, QM_DIR) && reserve_spend(RESERVE_DIR, path, data, size, mode);
}

bool file_write(const char *path, const char *text, mode_t mode, struct error *err)
{
    /* Skipping an equal write lets a node whose root disk is full still start its replicas. */
    struct stat info;
    AUTO_FREE char *present = file_read(path, NULL);
    if (!check_length(path, err))
        return false;
    if (text_is(present, text) && stat(path, &info) == 0 && (info.st_mode & 07777) == mode)
        return file_sync_parent(path, err);
    return file_write_bytes(path, text, strlen(text), mode, err);
}

bool file_remove(const char *path, struct error *err)
{
    if (!check_length(path, err))
        return false;
    if (unlink(path) == 0)
        return file_sync_parent(path, err);
    return errno == ENOENT || FAIL_ERRNO(err, "cannot remove %s", path);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

int file_lock(const char *path, int wait_ms, struct error *err)
{
    if (!check_length(path, err) || !file_make_directories(parent_of(path).s, err))
        return -1;
    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_set_errno(err, "cannot open %s", path);
        return -1;
    }
    int64_t deadline = clock_now() + wait_ms;
    int pause_ms = 0;
    do {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        pause_ms += pause_ms < LOCK_PAUSE_MAX_MS;
    } while (clock_retry(deadline, pause_ms));
    close(fd);
    error_set(err, FAULT_TIMEOUT, "another operation has held %s for %d s; try again when it has ended", path,
              wait_ms / 1000);
    return -1;
}

void file_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool remove_at(int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    int fd = depth < TREE_DEPTH_MAX ? openat(parent, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
    if (directory == NULL) {
        file_close(&fd);
        return false;
    }
    for (const char *member; (member = directory_next(directory)) != NULL;)
        remove_at(fd, member, depth + 1);
    closedir(directory);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool file_remove_tree(const char *path, struct error *err)
{
    return check_length(path, err) &&
           (remove_at(AT_FDCWD, path, 0) || FAIL_ERRNO(err, "cannot remove %s", path));
}

bool file_directory_empty(const char *path)
{
    AUTO_DIRECTORY DIR *directory = opendir(path);
    return directory != NULL && directory_next(directory) == NULL;
}
