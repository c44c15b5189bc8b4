#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/directory.h"
#include "base/draft.h"
#include "base/file.h"
#include "ops/backup/tarball.h"

#define BLOCK_BYTES (256 << 10)
#define SEAL_BYTES 65
#define EXTENTS_MAX 8192 /* of one file; any later holes are stored as zeros */

/* The tar goes through the digest into `packed`, which only compresses. */
struct writer {
    const struct tarball_source *source;
    struct tarball_totals *totals;
    struct error *err;
    const char *name;
    int out;
    int64_t unsynced;
    bool failed;
    struct archive *tar;
    struct archive *packed;
    struct archive *owners; /* only looks up users and groups, and remembers them */
    struct archive_entry *entry;
    struct tarball_digest *digest;   /* NULL once it is taken */
    size_t tree;                     /* where in `path` the part under the root begins */
    char path[TARBALL_PATH_MAX - 1]; /* a directory's gets a slash in the archive */
    char link[TARBALL_PATH_MAX];
    char block[BLOCK_BYTES];
};

/* Keeps the first cause. */
static bool cannot_write(struct writer *writer, struct archive *archive)
{
    int cause = archive != NULL ? archive_errno(archive) : errno;
    if (!writer->failed)
        error_set(writer->err, FAULT_FAILED, "cannot write %s: %s", writer->name,
                  cause > 0 || archive == NULL ? strerror(cause) : archive_error_string(archive));
    writer->failed = true;
    return false;
}

static bool cannot_read(const struct writer *writer)
{
    return FAIL_ERRNO(writer->err, "cannot read %s", text_printable(writer->path).s);
}

static la_ssize_t pass_on(struct archive *tar, void *context, const void *data, size_t size)
{
    (void)tar;
    struct writer *writer = context;
    if (writer->digest != NULL)
        tarball_digest_add(writer->digest, data, size);
    if (!writer->failed && archive_write_data(writer->packed, data, size) < 0)
        cannot_write(writer, writer->packed);
    if (!writer->failed && !draft_pace(writer->out, &writer->unsynced, size))
        cannot_write(writer, NULL);
    return writer->failed ? -1 : (la_ssize_t)size;
}

static void describe(struct writer *writer, const struct stat *info)
{
    archive_entry_clear(writer->entry);
    archive_entry_copy_pathname(writer->entry, writer->path);
    archive_entry_set_mode(writer->entry, info->st_mode);
    archive_entry_set_size(writer->entry, S_ISREG(info->st_mode) ? info->st_size : 0);
    archive_entry_set_mtime(writer->entry, info->st_mtime, 0);
    archive_entry_set_uid(writer->entry, info->st_uid);
    archive_entry_set_gid(writer->entry, info->st_gid);
    archive_entry_copy_uname(writer->entry, archive_read_disk_uname(writer->owners, info->st_uid));
    archive_entry_copy_gname(writer->entry, archive_read_disk_gname(writer->owners, info->st_gid));
}

/* The warning is for a name that is not ASCII, which is then stored as its bytes. */
static bool put_header(struct writer *writer)
{
    return archive_write_header(writer->tar, writer->entry) >= ARCHIVE_WARN ||
           cannot_write(writer, writer->tar);
}

static bool put_data(struct writer *writer, const void *data, size_t size)
{
    return archive_write_data(writer->tar, data, size) == (la_ssize_t)size ||
           cannot_write(writer, writer->tar);
}

static bool put_own_header(struct writer *writer, const char *name, size_t size)
{
    TEXT_FORMAT(writer->path, "%s/%s", writer->source->top, name);
    describe(writer, &(struct stat){
                         .st_mode = S_IFREG | 0600, .st_size = (off_t)size, .st_mtime = clock_wall() / 1000});
    return put_header(writer);
}

static bool map_extents(struct writer *writer, int fd, off_t size)
{
    off_t end = 0;
    for (int count = 1; end < size; count++) {
        off_t start = lseek(fd, end, SEEK_DATA);
        if (start < 0 && errno != ENXIO)
            return false;
        end = start < 0 || count == EXTENTS_MAX ? size : lseek(fd, start, SEEK_HOLE);
        if (end < 0)
            return false;
        archive_entry_sparse_add_entry(writer->entry, start < 0 ? size : start, start < 0 ? 0 : end - start);
    }
    return true;
}

/* libarchive wants to be handed the holes too, and does not look at them. fd is -1 for one. */
static bool put_span(struct writer *writer, int fd, off_t from, off_t to)
{
    while (from < to) {
        ssize_t size = to - from < BLOCK_BYTES ? to - from : BLOCK_BYTES;
        if (fd >= 0) {
            errno = EIO;
            if ((size = pread(fd, writer->block, (size_t)size, from)) <= 0)
                return cannot_read(writer);
            posix_fadvise(fd, 0, from + size, POSIX_FADV_DONTNEED);
            writer->totals->bytes += size;
        }
        if (!put_data(writer, writer->block, (size_t)size))
            return false;
        from += size;
    }
    return true;
}

static bool put_file(struct writer *writer, int directory, const char *name, off_t size)
{
    AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || !map_extents(writer, fd, size))
        return cannot_read(writer);
    writer->totals->files++;
    if (!put_header(writer))
        return false;
    if (archive_entry_sparse_reset(writer->entry) == 0)
        return put_span(writer, fd, 0, size);
    la_int64_t done = 0;
    for (la_int64_t start, length; archive_entry_sparse_next(writer->entry, &start, &length) == ARCHIVE_OK;
         done = start + length)
        if (!put_span(writer, -1, done, start) || !put_span(writer, fd, start, start + length))
            return false;
    return put_span(writer, -1, done, size);
}

static bool put_link(struct writer *writer, int directory, const char *name, int depth)
{
    ssize_t length = readlinkat(directory, name, writer->block, BLOCK_BYTES - 1);
    if (length < 0)
        return cannot_read(writer);
    writer->block[length] = '\0';
    const char *target = writer->block;
    writer->link[0] = '\0';
    if (text_starts(target, writer->source->home) && target[strlen(writer->source->home)] == '/') {
        target += strlen(writer->source->home) + 1;
        for (int i = 0; i < depth; i++)
            TEXT_APPEND(writer->link, "../");
    }
    if (!TEXT_APPEND(writer->link, "%s", target) || !tarball_link_stays(depth, writer->link)) {
        writer->source->left_out(writer->path + writer->tree, depth == 0
                                                                  ? "a link at the top of the volume"
                                                                  : "a link that may lead out of the volume");
        return true;
    }
    archive_entry_copy_symlink(writer->entry, writer->link);
    return put_header(writer);
}

static bool is_skipped(const struct writer *writer, const char *name)
{
    for (const char *const *each = writer->source->skipped; *each != NULL; each++)
        if (text_is(name, *each))
            return true;
    return false;
}

static bool put_directory(struct writer *writer, int parent, const char *name, int depth);

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool put_member(struct writer *writer, int directory, const char *name, int depth)
{
    struct stat info;
    if (fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return cannot_read(writer);
    describe(writer, &info);
    if (S_ISDIR(info.st_mode))
        return put_header(writer) && put_directory(writer, directory, name, depth + 1);
    if (S_ISREG(info.st_mode))
        return put_file(writer, directory, name, info.st_size);
    if (S_ISLNK(info.st_mode))
        return put_link(writer, directory, name, depth);
    if (!S_ISSOCK(info.st_mode)) /* a socket is made anew by whoever listens */
        writer->source->left_out(writer->path + writer->tree, "a pipe or a device");
    return true;
}

/* Not with fts, which holds all of a directory's names at once. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool put_directory(struct writer *writer, int parent, const char *name, int depth)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_DIRECTORY DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
    if (directory == NULL) {
        file_close(&fd);
        return cannot_read(writer);
    }
    size_t length = strlen(writer->path);
    for (const char *member; (errno = 0, member = directory_next(directory)) != NULL;) {
        if (depth == 0 && is_skipped(writer, member))
            continue;
        if (depth >= TARBALL_DEPTH_MAX || !TEXT_APPEND(writer->path, "/%s", member))
            return FAIL(writer->err, FAULT_REFUSED,
                        "a path under %s has over %d levels or %d characters; move it higher up",
                        text_printable(writer->path).s, TARBALL_DEPTH_MAX, TARBALL_PATH_MAX - 2);
        if (!put_member(writer, fd, member, depth))
            return false;
        writer->path[length] = '\0';
    }
    return errno == 0 || cannot_read(writer);
}

/* It compresses at the fastest level, to leave the processor to the broker. */
static bool open_streams(struct writer *writer)
{
    struct archive *packed = writer->packed;
    bool gzip = text_ends(writer->name, ".gz") || text_ends(writer->name, ".tgz");
    bool zstd = text_ends(writer->name, ".zst");
    archive_entry_set_filetype(writer->entry, AE_IFREG);
    if ((gzip && archive_write_add_filter_gzip(packed) != ARCHIVE_OK) ||
        (zstd && archive_write_add_filter_zstd(packed) != ARCHIVE_OK) ||
        ((gzip || zstd) &&
         archive_write_set_filter_option(packed, NULL, "compression-level", "1") != ARCHIVE_OK) ||
        archive_write_set_format_raw(packed) != ARCHIVE_OK ||
        archive_write_set_bytes_per_block(packed, BLOCK_BYTES) != ARCHIVE_OK ||
        archive_write_set_bytes_in_last_block(packed, 1) != ARCHIVE_OK ||
        archive_write_open_fd(packed, writer->out) != ARCHIVE_OK ||
        archive_write_header(packed, writer->entry) != ARCHIVE_OK)
        return cannot_write(writer, packed);
    /* Unbuffered, so that the digest has seen each header when it is written. */
    return (archive_write_set_format_pax_restricted(writer->tar) == ARCHIVE_OK &&
            archive_write_set_bytes_per_block(writer->tar, 0) == ARCHIVE_OK &&
            archive_write_open(writer->tar, writer, NULL, pass_on, NULL) == ARCHIVE_OK) ||
           cannot_write(writer, writer->tar);
}

static bool put_all(struct writer *writer)
{
    const struct tarball_source *source = writer->source;
    json_put_int(source->manifest, "format", FORMAT_VERSION);
    AUTO_FREE char *manifest = must(json_dumps(source->manifest, JSON_INDENT(2) | JSON_SORT_KEYS));
    if (!put_own_header(writer, TARBALL_MANIFEST, strlen(manifest)) ||
        !put_data(writer, manifest, strlen(manifest)))
        return false;
    TEXT_FORMAT(writer->path, "%s/" TARBALL_TREE, source->top);
    writer->tree = strlen(writer->path) + 1;
    if (!put_member(writer, source->root, ".", -1) || !source->sound(source->context, writer->err) ||
        !put_own_header(writer, TARBALL_SEAL, SEAL_BYTES))
        return false;
    writer->totals->digest = tarball_digest_end(writer->digest);
    writer->digest = NULL;
    return put_data(writer, writer->totals->digest.s, SEAL_BYTES) &&
           (archive_write_close(writer->tar) == ARCHIVE_OK || cannot_write(writer, writer->tar)) &&
           (archive_write_close(writer->packed) == ARCHIVE_OK || cannot_write(writer, writer->packed));
}

bool tarball_write(int out, const char *name, const struct tarball_source *source,
                   struct tarball_totals *totals, struct error *err)
{
    *totals = (struct tarball_totals){0};
    struct writer *writer = must(calloc(1, sizeof *writer));
    writer->source = source;
    writer->totals = totals;
    writer->err = err;
    writer->name = name;
    writer->out = out;
    writer->tar = must(archive_write_new());
    writer->packed = must(archive_write_new());
    writer->owners = must(archive_read_disk_new());
    archive_read_disk_set_standard_lookup(writer->owners);
    writer->entry = must(archive_entry_new());
    writer->digest = tarball_digest_begin();
    bool done = open_streams(writer) && put_all(writer) && !writer->failed;
    writer->failed = true; /* or an archive that broke off would now be given a proper end */
    archive_write_free(writer->tar);
    archive_write_free(writer->packed);
    archive_read_free(writer->owners);
    archive_entry_free(writer->entry);
    if (writer->digest != NULL)
        tarball_digest_end(writer->digest);
    free(writer);
    return done;
}
