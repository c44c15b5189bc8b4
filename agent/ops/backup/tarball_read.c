#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "ops/backup/tarball.h"

#define BLOCK_BYTES (64 << 10)
#define PAGE_BYTES 4096
#define PERMISSIONS 01777

/* `packed` only decompresses. What it gives goes through the digest into `tar`. */
struct reader {
    struct tarball_totals *totals;
    struct error *err;
    const char *name;
    bool unpacking;
    int64_t unsynced;
    struct archive *packed;
    struct archive *tar;
    struct archive *owners; /* only looks up users and groups, and remembers them */
    struct archive_entry *entry;
    struct tarball_digest *digest;
    size_t held;
    char tail[TARBALL_TAIL]; /* the last bytes so far, which the digest has not seen */
    struct text top;
    /* The last directory and those above it. Each member must be in one of them, so none is behind a link. */
    int depth;
    int levels[TARBALL_DEPTH_MAX + 1];
    char directory[TARBALL_PATH_MAX];
    char path[TARBALL_PATH_MAX];
};

static bool refuse(const struct reader *reader, const char *why)
{
    return FAIL(reader->err, FAULT_REFUSED, "%s %s; use another backup", reader->name, why);
}

static bool refuse_member(const struct reader *reader, const char *why)
{
    return refuse(reader, text_of("has '%s', %s", text_printable(reader->path).s, why).s);
}

static bool refuse_damaged(const struct reader *reader)
{
    const char *why = archive_error_string(reader->packed);
    why = why != NULL ? why : archive_error_string(reader->tar);
    return refuse(reader,
                  text_of("is truncated or damaged (%s)", text_printable(why != NULL ? why : "no end").s).s);
}

static bool cannot_unpack(const struct reader *reader)
{
    if (errno == ENOSPC)
        return FAIL(reader->err, FAULT_FAILED, "the data does not fit the volume; give a larger size");
    return errno == EEXIST ? refuse_member(reader, "which is there already")
                           : FAIL_ERRNO(reader->err, "cannot unpack %s", text_printable(reader->path).s);
}

static la_ssize_t take_in(struct archive *tar, void *context, const void **data)
{
    (void)tar;
    struct reader *reader = context;
    size_t size;
    la_int64_t offset;
    int result = archive_read_data_block(reader->packed, data, &size, &offset);
    if (result != ARCHIVE_OK)
        return result == ARCHIVE_EOF ? 0 : -1;
    size_t fresh = size < TARBALL_TAIL ? size : TARBALL_TAIL;
    size_t kept = reader->held < TARBALL_TAIL - fresh ? reader->held : TARBALL_TAIL - fresh;
    tarball_digest_add(reader->digest, reader->tail, reader->held - kept);
    tarball_digest_add(reader->digest, *data, size - fresh);
    memmove(reader->tail, reader->tail + reader->held - kept, kept);
    memcpy(reader->tail + kept, (const char *)*data + size - fresh, fresh);
    reader->held = kept + fresh;
    return (la_ssize_t)size;
}

static bool open_streams(struct reader *reader, int in)
{
    archive_write_disk_set_standard_lookup(reader->owners);
    archive_read_support_filter_gzip(reader->packed);
    archive_read_support_filter_zstd(reader->packed);
    archive_read_support_format_raw(reader->packed);
    archive_read_support_format_tar(reader->tar);
    return (archive_read_open_fd(reader->packed, in, BLOCK_BYTES) == ARCHIVE_OK &&
            archive_read_next_header(reader->packed, &reader->entry) == ARCHIVE_OK &&
            archive_read_open(reader->tar, reader, NULL, take_in, NULL) == ARCHIVE_OK) ||
           refuse(reader, "is no tar archive, or is truncated or damaged");
}

/* A warning is for a name that is not ASCII. */
static bool next_member(struct reader *reader)
{
    int result = archive_read_next_header(reader->tar, &reader->entry);
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
        return refuse_damaged(reader);
    const char *path = archive_entry_pathname(reader->entry);
    if (!TEXT_COPY(reader->path, path != NULL ? path : ""))
        return refuse_member(reader, "whose path is too long");
    if (archive_entry_filetype(reader->entry) == AE_IFDIR && text_ends(reader->path, "/"))
        reader->path[strlen(reader->path) - 1] = '\0';
    return archive_entry_hardlink(reader->entry) == NULL || refuse_member(reader, "which is a hard link");
}

static bool is_own(const struct reader *reader, const char *name, mode_t type)
{
    return text_is(reader->path, text_of("%s/%s", reader->top.s, name).s) &&
           archive_entry_filetype(reader->entry) == type;
}

static bool is_name(const char *name)
{
    return name[0] != '\0' && !text_is(name, ".") && !text_is(name, "..") && strlen(name) <= NAME_MAX;
}

static bool take_manifest(struct reader *reader, json_t **manifest)
{
    reader->top = text_of("%.*s", (int)strcspn(reader->path, "/"), reader->path);
    la_int64_t size = archive_entry_size(reader->entry);
    if (!is_name(reader->top.s) || !is_own(reader, TARBALL_MANIFEST, AE_IFREG) || size < 0 ||
        size > TARBALL_MANIFEST_MAX)
        return refuse(reader, "was not written by 'mqha backup', or has been packed again");
    AUTO_FREE char *text = must(malloc((size_t)size + 1));
    if (archive_read_data(reader->tar, text, (size_t)size) != size)
        return refuse_damaged(reader);
    *manifest = json_loadb(text, (size_t)size, JSON_REJECT_DUPLICATES, NULL);
    struct error why;
    return json_check_format(*manifest, reader->name, &why) ||
           FAIL(reader->err, FAULT_REFUSED, "%s", why.text);
}

/* An unknown user or group is -1, which leaves it as it is. */
static bool set_owner(const struct reader *reader, int fd, const char *name)
{
    uid_t uid = (uid_t)archive_write_disk_uid(reader->owners, archive_entry_uname(reader->entry), -1);
    gid_t gid = (gid_t)archive_write_disk_gid(reader->owners, archive_entry_gname(reader->entry), -1);
    return fchownat(fd, name, uid, gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0;
}

static bool set_attributes(struct reader *reader, int fd)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = archive_entry_mtime(reader->entry)}};
    return (set_owner(reader, fd, "") && fchmod(fd, archive_entry_perm(reader->entry) & PERMISSIONS) == 0 &&
            futimens(fd, times) == 0) ||
           cannot_unpack(reader);
}

static bool all_zero(const char *data, size_t size)
{
    return size == 0 || (data[0] == '\0' && memcmp(data, data + 1, size - 1) == 0);
}

/* The archive lists only so many of a file's holes, so a sparse one is searched for more. */
static bool write_block(struct reader *reader, int fd, const char *data, size_t size, off_t offset)
{
    bool sparse = archive_entry_sparse_count(reader->entry) > 0;
    for (size_t done = 0, part; done < size; done += part) {
        off_t at = offset + (off_t)done;
        size_t to_boundary = PAGE_BYTES - (size_t)(at % PAGE_BYTES);
        part = sparse && to_boundary < size - done ? to_boundary : size - done;
        if (!(sparse && all_zero(data + done, part)) &&
            (lseek(fd, at, SEEK_SET) < 0 || !file_write_all(fd, data + done, part)))
            return false;
    }
    return draft_pace(fd, &reader->unsynced, size);
}

static bool take_file(struct reader *reader, int directory, const char *name)
{
    la_int64_t length = archive_entry_size(reader->entry);
    AUTO_CLOSE int fd =
        reader->unpacking ? openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (reader->unpacking && (fd < 0 || ftruncate(fd, length) != 0))
        return cannot_unpack(reader);
    reader->totals->files++;
    for (;;) {
        const void *data;
        size_t size;
        la_int64_t offset;
        int result = archive_read_data_block(reader->tar, &data, &size, &offset);
        if (result == ARCHIVE_EOF)
            return !reader->unpacking || set_attributes(reader, fd);
        if (result != ARCHIVE_OK)
            return refuse_damaged(reader);
        if (offset < 0 || offset > length || (la_int64_t)size > length - offset)
            return refuse_member(reader, "whose data lies beyond its end");
        reader->totals->bytes += (int64_t)size;
        if (reader->unpacking && !write_block(reader, fd, data, size, offset))
            return cannot_unpack(reader);
    }
}

static bool take_directory(struct reader *reader, int parent, const char *name)
{
    int *fd = &reader->levels[++reader->depth];
    TEXT_COPY(reader->directory, reader->path);
    *fd = -1;
    if (!reader->unpacking)
        return true;
    if (mkdirat(parent, name, 0700) == 0)
        *fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return *fd >= 0 ? set_attributes(reader, *fd) : cannot_unpack(reader);
}

static bool take_link(struct reader *reader, int directory, const char *name)
{
    const char *target = archive_entry_symlink(reader->entry);
    if (target == NULL || !tarball_link_stays(reader->depth, target))
        return refuse_member(reader, "a link that may lead out of the volume");
    if (!reader->unpacking)
        return true;
    return (symlinkat(target, directory, name) == 0 && set_owner(reader, directory, name)) ||
           cannot_unpack(reader);
}

/* Goes up to the member's directory, and gives its name there; NULL if it is in none of those. */
static const char *climb(struct reader *reader)
{
    const char *slash = strrchr(reader->path, '/');
    size_t length = slash != NULL ? (size_t)(slash - reader->path) : 0;
    while (reader->depth > 0 && strlen(reader->directory) > length) {
        file_close(&reader->levels[reader->depth--]);
        *strrchr(reader->directory, '/') = '\0';
    }
    bool inside = slash != NULL && strlen(reader->directory) == length &&
                  text_starts(reader->path, reader->directory) && is_name(slash + 1);
    return inside && reader->depth < TARBALL_DEPTH_MAX ? slash + 1 : NULL;
}

static bool take_member(struct reader *reader)
{
    const char *name = climb(reader);
    if (name == NULL)
        return refuse_member(reader, "which is outside the volume or out of place");
    int directory = reader->levels[reader->depth];
    switch (archive_entry_filetype(reader->entry)) {
    case AE_IFREG:
        return take_file(reader, directory, name);
    case AE_IFDIR:
        return take_directory(reader, directory, name);
    case AE_IFLNK:
        return take_link(reader, directory, name);
    default:
        return refuse_member(reader, "which is no file, directory or link");
    }
}

static bool check_seal(struct reader *reader)
{
    if (archive_read_next_header(reader->tar, &reader->entry) != ARCHIVE_EOF)
        return refuse_damaged(reader);
    const void *unused;
    for (la_ssize_t got; (got = take_in(NULL, reader, &unused)) != 0;)
        if (got < 0)
            return refuse_damaged(reader);
    reader->totals->digest = tarball_digest_end(reader->digest);
    reader->digest = NULL;
    size_t length = strlen(reader->totals->digest.s);
    return (reader->held == TARBALL_TAIL && memcmp(reader->tail, reader->totals->digest.s, length) == 0 &&
            all_zero(reader->tail + length, TARBALL_TAIL - length)) ||
           refuse(reader, "does not match its checksum, so it is truncated or altered");
}

static bool take_tree(struct reader *reader)
{
    if (!next_member(reader))
        return false;
    if (!is_own(reader, TARBALL_TREE, AE_IFDIR))
        return refuse_member(reader, "where the volume should begin");
    TEXT_COPY(reader->directory, reader->path);
    while (next_member(reader)) {
        if (is_own(reader, TARBALL_SEAL, AE_IFREG))
            return check_seal(reader);
        if (!take_member(reader))
            return false;
    }
    return false;
}

json_t *tarball_read(int in, const char *name, int into, struct tarball_totals *totals, struct error *err)
{
    *totals = (struct tarball_totals){0};
    if (lseek(in, 0, SEEK_SET) != 0)
        return FAIL_ERRNO_NULL(err, "cannot read %s", name);
    struct reader reader = {.totals = totals,
                            .err = err,
                            .name = name,
                            .unpacking = into >= 0,
                            .packed = must(archive_read_new()),
                            .tar = must(archive_read_new()),
                            .owners = must(archive_write_disk_new()),
                            .digest = tarball_digest_begin(),
                            .levels = {into}};
    json_auto_t *manifest = NULL;
    bool done = open_streams(&reader, in) && next_member(&reader) && take_manifest(&reader, &manifest) &&
                (into == TARBALL_MANIFEST_ONLY || take_tree(&reader));
    while (reader.depth > 0)
        file_close(&reader.levels[reader.depth--]);
    if (reader.digest != NULL)
        tarball_digest_end(reader.digest);
    archive_read_free(reader.tar);
    archive_read_free(reader.packed);
    archive_write_free(reader.owners);
    return done ? json_incref(manifest) : NULL;
}
