#include "addons/contend/inheritance.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "addons/contend/slot.h"
#include "base/file.h"
#include "system/tls/crypto.h"

#define BLOCK_BYTES (64 << 10)
#define CHUNK_BYTES (1 << 30)
#define DEPTH_MAX 64

/* Linux's NFS client can wait 3 s to hear that the server has made a copy, however small. */
#define WORTH_DELEGATING_BYTES (256 << 20)

/* By the server or by sharing blocks, as far as the file system can. It might fill in holes. */
static void delegate_copy(int from, int to, const struct stat *info)
{
    if (info->st_size >= WORTH_DELEGATING_BYTES && info->st_blocks * S_BLKSIZE >= info->st_size)
        while (copy_file_range(from, NULL, to, NULL, CHUNK_BYTES, 0) > 0)
            continue;
}

/* Keeps the holes, which are most of a journal that ActiveMQ has just begun. It reads them all the same: this
 * replaces the only copy, and file systems have been known to report data as a hole. */
static bool copy_bytes(int from, int to, const struct stat *info)
{
    static const char zeros[BLOCK_BYTES];
    char block[BLOCK_BYTES];
    delegate_copy(from, to, info);
    off_t at = lseek(from, 0, SEEK_CUR);
    ssize_t got;
    for (; (got = pread(from, block, sizeof block, at)) > 0; at += got) {
        errno = ENOSPC; /* for a short write */
        if (memcmp(block, zeros, (size_t)got) != 0 && pwrite(to, block, (size_t)got, at) != got)
            return false;
    }
    return got == 0 && ftruncate(to, at) == 0;
}

static bool copy(const char *path, const char *draft)
{
    struct stat info;
    AUTO_CLOSE int from = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE int to = from >= 0 ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    return to >= 0 && fstat(from, &info) == 0 && copy_bytes(from, to, &info) &&
           fchown(to, info.st_uid, geteuid() == 0 ? info.st_gid : (gid_t)-1) == 0 &&
           fchmod(to, info.st_mode & 0777) == 0 &&
           futimens(to, (const struct timespec[]){info.st_atim, info.st_mtim}) == 0 && fsync(to) == 0;
}

static bool replace(const char *path, const char *scratch, struct error *err)
{
    /* A name of its own, or a late rename by an earlier primary could put it elsewhere. */
    struct text draft = text_of("%s/%s", scratch, crypto_random_hex(8).s);
    if (copy(path, draft.s) && rename(draft.s, path) == 0)
        return true;
    error_set_errno(err, "cannot copy %s, to keep the last primary's late writes from it", path);
    unlink(draft.s);
    return false;
}

bool inheritance_take(const char *data, const char *scratch, bool fence, struct error *err)
{
    if (!fence && !slot_on_nfs(data))
        return true;
    /* An earlier primary's draft must be gone, or its late rename would put an old copy in a file's place. */
    if (fence && (!file_remove_tree(scratch, err) || !file_make_directories(scratch, err)))
        return false;
    FTS *walk =
        fts_open((char *const[]){(char *)data, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    bool done = walk != NULL || FAIL_ERRNO(err, "cannot list %s", data);
    while (done) {
        errno = 0;
        const FTSENT *entry = fts_read(walk);
        if (entry == NULL) {
            done = errno == 0 || FAIL_ERRNO(err, "cannot list %s", data);
            break;
        }
        int kind = entry->fts_info;
        errno = entry->fts_errno;
        if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
            done = FAIL_ERRNO(err, "cannot read %s", entry->fts_path);
        else if (kind == FTS_D || kind == FTS_F)
            done = slot_refresh(entry->fts_path, err) &&
                   (kind == FTS_D || !fence || replace(entry->fts_path, scratch, err));
        else if (kind == FTS_DP && fence)
            done = file_sync_directory(entry->fts_path, err);
    }
    if (walk != NULL)
        fts_close(walk);
    if (fence)
        rmdir(scratch);
    return done;
}

/* A name in a tree that is sealed or moved. By descriptors, since the broker's user may plant links there. */
struct entry {
    int parent;
    const char *name;
    struct text path; /* for messages */
    int depth;
    int target; /* of a move: the directory that stands for the parent */
    const char *draft;
};

typedef bool visit_fn(const struct entry *entry, struct error *err);

static bool ask_server(int parent, const char *name, struct statx *info)
{
    return statx(parent, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
                 info) == 0;
}

static int open_directory(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool visit_members(const struct entry *entry, int directory, int target, visit_fn *visit,
                          struct error *err)
{
    struct statx info;
    struct dirent **members = NULL;
    if (entry->depth >= DEPTH_MAX)
        return FAIL(err, FAULT_FAILED, "%s is more than %d directories deep", entry->path.s, DEPTH_MAX);
    int count = directory >= 0 && ask_server(directory, "", &info)
                    ? scandirat(directory, ".", &members, NULL, alphasort)
                    : -1;
    bool done = count >= 0 || FAIL_ERRNO(err, "cannot list %s", entry->path.s);
    for (int i = 0; i < count; i++) {
        const char *name = members[i]->d_name;
        if (done && !text_is(name, ".") && !text_is(name, ".."))
            done = visit(&(struct entry){directory, name, text_of("%s/%s", entry->path.s, name),
                                         entry->depth + 1, target, entry->draft},
                         err);
        free(members[i]);
    }
    free(members);
    return done;
}

static mode_t sealed_mode(mode_t mode)
{
    return (mode & 0555) | (S_ISDIR(mode) ? 0500 : 0400);
}

/* A directory before its members, so that none can be added or renamed behind the walk. */
static bool seal(const struct entry *entry, struct error *err)
{
    struct statx info;
    if (!ask_server(entry->parent, entry->name, &info))
        return FAIL_ERRNO(err, "cannot read %s", entry->path.s);
    if (!S_ISDIR(info.stx_mode) && !S_ISREG(info.stx_mode))
        return true;
    if (fchownat(entry->parent, entry->name, geteuid(), (gid_t)-1, AT_SYMLINK_NOFOLLOW) != 0 ||
        fchmodat(entry->parent, entry->name, sealed_mode(info.stx_mode), 0) != 0)
        return FAIL_ERRNO(err, "cannot take %s from the last primary", entry->path.s);
    if (S_ISREG(info.stx_mode))
        return true;
    AUTO_CLOSE int directory = open_directory(entry->parent, entry->name);
    return visit_members(entry, directory, -1, seal, err);
}

bool inheritance_seal(const char *path, struct error *err)
{
    return seal(&(struct entry){.parent = AT_FDCWD, .name = path, .path = text_of("%s", path)}, err);
}

/* Only root can do so under the seal. */
static bool remove_sealed(const struct entry *entry, int flags)
{
    if (geteuid() == 0)
        return unlinkat(entry->parent, entry->name, flags) == 0;
    bool removed = fchmod(entry->parent, 0700) == 0 && unlinkat(entry->parent, entry->name, flags) == 0;
    return fchmod(entry->parent, 0500) == 0 && removed;
}

static bool draft_file(const struct entry *entry, mode_t mode)
{
    struct stat info;
    AUTO_CLOSE int from = openat(entry->parent, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE int to = from >= 0 ? open(entry->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    return to >= 0 && fstat(from, &info) == 0 && copy_bytes(from, to, &info) &&
           fchmod(to, (mode & 0777) | S_IWUSR) == 0 &&
           futimens(to, (const struct timespec[]){info.st_atim, info.st_mtim}) == 0 && fsync(to) == 0;
}

static bool draft_link(const struct entry *entry)
{
    char text[PATH_MAX + 1] = "";
    return readlinkat(entry->parent, entry->name, text, PATH_MAX) > 0 && symlink(text, entry->draft) == 0;
}

static bool move_file(const struct entry *entry, const struct statx *before, struct error *err)
{
    struct statx after;
    if (!(S_ISLNK(before->stx_mode) ? draft_link(entry) : draft_file(entry, before->stx_mode)) ||
        !ask_server(entry->parent, entry->name, &after))
        return FAIL_ERRNO(err, "cannot copy %s, with its %llu bytes, away from the last primary",
                          entry->path.s, (unsigned long long)before->stx_size);
    /* Where the seal does not hold. */
    if (after.stx_size != before->stx_size || after.stx_mtime.tv_sec != before->stx_mtime.tv_sec ||
        after.stx_mtime.tv_nsec != before->stx_mtime.tv_nsec)
        return FAIL(err, FAULT_FAILED, "something still writes to %s; end the last primary's broker",
                    entry->path.s);
    return (renameat(AT_FDCWD, entry->draft, entry->target, entry->name) == 0 && fsync(entry->target) == 0 &&
            remove_sealed(entry, 0)) ||
           FAIL_ERRNO(err, "cannot move %s", entry->path.s);
}

static visit_fn move;

static bool move_members(const struct entry *entry, int target, struct error *err)
{
    AUTO_CLOSE int directory = open_directory(entry->parent, entry->name);
    /* Or what is left in it could never be removed without root. */
    return visit_members(entry, directory, target, move, err) &&
           (fchmod(directory, 0700) == 0 || FAIL_ERRNO(err, "cannot give up %s", entry->path.s));
}

static bool move_directory(const struct entry *entry, mode_t mode, struct error *err)
{
    bool made = mkdirat(entry->target, entry->name, 0700) == 0 || errno == EEXIST;
    AUTO_CLOSE int target = made ? open_directory(entry->target, entry->name) : -1;
    if (target < 0 || fchmod(target, (mode & 0777) | S_IWUSR) != 0 || fsync(entry->target) != 0)
        return FAIL_ERRNO(err, "cannot move %s", entry->path.s);
    if (!move_members(entry, target, err)) {
        unlinkat(entry->target, entry->name, AT_REMOVEDIR); /* if it is empty */
        return false;
    }
    remove_sealed(entry, AT_REMOVEDIR);
    return true;
}

/* What an NFS client makes of a file that is deleted while it is open. */
static bool is_deleted(const char *name)
{
    return text_starts(name, ".nfs") && strlen(name) >= 20 &&
           strspn(name + 4, "0123456789abcdef") == strlen(name + 4);
}

static bool move(const struct entry *entry, struct error *err)
{
    struct statx info;
    if (is_deleted(entry->name))
        return true;
    if (!ask_server(entry->parent, entry->name, &info))
        return FAIL_ERRNO(err, "cannot read %s", entry->path.s);
    if (S_ISDIR(info.stx_mode))
        return move_directory(entry, info.stx_mode, err);
    /* A socket or a pipe holds nothing. */
    return (!S_ISREG(info.stx_mode) && !S_ISLNK(info.stx_mode)) || move_file(entry, &info, err);
}

bool inheritance_move(const char *from, const char *to, const char *draft, struct error *err)
{
    struct entry top = {.parent = AT_FDCWD, .name = from, .path = text_of("%s", from), .draft = draft};
    AUTO_CLOSE int target = open_directory(AT_FDCWD, to);
    bool done = target >= 0 ? move_members(&top, target, err) : FAIL_ERRNO(err, "cannot open %s", to);
    unlink(draft);
    return done;
}
