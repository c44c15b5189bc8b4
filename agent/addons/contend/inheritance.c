#include "addons/contend/inheritance.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "addons/contend/slot.h"
#include "base/file.h"
#include "system/tls/crypto.h"

#define BLOCK_BYTES (64 << 10)
#define CHUNK_BYTES (1 << 30)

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
