#include "ops/dr/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "ops/dr/shifts.h"

static int rank(char letter)
{
    return letter == '\0' ? 0 : letter == '/' ? 1 : 2 + (unsigned char)letter;
}

int listing_order(const char *one, const char *other)
{
    while (*one != '\0' && *one == *other)
        one++, other++;
    return rank(*one) - rank(*other);
}

static int by_name(const FTSENT **one, const FTSENT **other)
{
    return listing_order((*one)->fts_name, (*other)->fts_name);
}

uint64_t listing_blocks(const struct record *file)
{
    return S_ISREG(file->mode) ? howmany(file->size, RECORD_BLOCK) : 0;
}

/* `fd` is as for a visitor. */
static bool describe(const FTSENT *entry, bool copy, struct record *file, int *fd)
{
    const struct stat *info = entry->fts_statp;
    /* A change to a file with two names would change both. */
    bool ordinary = entry->fts_info == FTS_F && (!copy || info->st_nlink == 1);
    file->kind = RECORD_PUT;
    file->mode = ordinary || entry->fts_info == FTS_D || entry->fts_info == FTS_SL ? info->st_mode : 0;
    file->owner = info->st_uid;
    file->group = info->st_gid;
    file->size = ordinary ? (uint64_t)info->st_size : 0;
    file->seconds = ordinary ? (uint64_t)info->st_mtim.tv_sec : 0;
    file->nanoseconds = ordinary ? (uint64_t)info->st_mtim.tv_nsec : 0;
    ssize_t length = entry->fts_info == FTS_SL ? readlink(entry->fts_path, file->data, PATH_MAX) : 0;
    file->offset = file->source = 0;
    file->length = (uint64_t)length;
    *fd = ordinary ? open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    return length >= 0 && (!ordinary || *fd >= 0);
}

bool listing_walk(const char *top, bool copy, listing_visit_fn *visit, void *context, struct error *err)
{
    struct record file;
    FTS *walk = fts_open((char *const[]){(char *)top, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, by_name);
    bool done = walk != NULL || FAIL_ERRNO(err, "cannot list %s", top);
    while (done) {
        errno = 0;
        FTSENT *entry = fts_read(walk);
        AUTO_CLOSE int fd = -1;
        if (entry == NULL) {
            done = errno == 0 || FAIL_ERRNO(err, "cannot list %s", top);
            break;
        }
        /* A file that is passed over would be removed from the far copy. */
        if (entry->fts_errno != 0)
            done = FAIL(err, FAULT_FAILED, "cannot read %s: %s", text_printable(entry->fts_path).s,
                        strerror(entry->fts_errno));
        else if (entry->fts_level == 1 && record_own_name(entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_level > 0 && entry->fts_info != FTS_DP)
            done = ((TEXT_COPY(file.path, entry->fts_path + strlen(top) + 1) &&
                     describe(entry, copy, &file, &fd)) ||
                    FAIL_ERRNO(err, "cannot read %s", text_printable(entry->fts_path).s)) &&
                   ((file.mode == 0 && !copy) || visit(context, &file, fd, err));
    }
    if (walk != NULL)
        fts_close(walk);
    return done;
}

bool listing_read(const struct record *file, int fd, char *data, uint64_t offset, size_t size,
                  struct error *err)
{
    errno = EIO;
    return pread(fd, data, size, (off_t)offset) == (ssize_t)size ||
           FAIL_ERRNO(err, "cannot read %s", text_printable(file->path).s);
}

bool listing_mark(const struct record *file, int fd, uint64_t block, struct block_mark *mark,
                  struct error *err)
{
    char data[RECORD_BLOCK];
    size_t size = MIN(file->size - block * RECORD_BLOCK, RECORD_BLOCK);
    if (!listing_read(file, fd, data, block * RECORD_BLOCK, size, err))
        return false;
    bool zeros = data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
    mark->digest = zeros ? (struct digest){0} : digest_of(data, size);
    mark->sum = zeros || size < RECORD_BLOCK ? 0 : shifts_sum(data);
    return true;
}

static bool write_file(void *context, struct record *file, int fd, struct error *err)
{
    bool done = record_write(context, file, err);
    for (uint64_t block = 0; done && block < listing_blocks(file); block++) {
        struct block_mark mark = {0};
        done =
            listing_mark(file, fd, block, &mark, err) && record_write_bytes(context, &mark, sizeof mark, err);
    }
    return done;
}

bool listing_write(const char *copy, FILE *to, struct error *err)
{
    return listing_walk(copy, true, write_file, to, err) && record_write(to, &(struct record){0}, err) &&
           record_flush(to, err);
}

bool listing_pass_on(FILE *from, FILE *to, struct error *err)
{
    for (struct record file; record_read(from, &file, err) && record_write(to, &file, err);) {
        struct block_mark mark;
        if (file.kind == RECORD_END)
            return record_flush(to, err);
        for (uint64_t left = listing_blocks(&file); left > 0; left--)
            if (!record_read_bytes(from, &mark, sizeof mark, err) ||
                !record_write_bytes(to, &mark, sizeof mark, err))
                return false;
    }
    return false;
}

static bool add_to_summary(void *context, struct record *file, int fd, struct error *err)
{
    (void)fd, (void)err;
    struct digest *summary = context, both[] = {*summary, record_digest(file)};
    *summary = digest_of(both, sizeof both);
    return true;
}

bool listing_summary(FILE *listing, struct digest *summary, struct error *err)
{
    *summary = (struct digest){0};
    for (struct record file; record_read(listing, &file, err);) {
        if (file.kind == RECORD_END)
            return true;
        add_to_summary(summary, &file, -1, err);
        fseeko(listing, (off_t)(listing_blocks(&file) * sizeof(struct block_mark)), SEEK_CUR);
    }
    return false;
}

bool listing_summary_of_copy(const char *copy, struct digest *summary, struct error *err)
{
    *summary = (struct digest){0};
    return listing_walk(copy, true, add_to_summary, summary, err);
}
