#include "ops/dr/patch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "ops/dr/listing.h"
#include "system/storage/filesystem.h"

#define PART_BYTES (4 << 20)
/* For a file's last block, its name and its map. */
#define ROOM_FOR_FILE (8 << 10)
#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static bool remove_entry(int parent, const char *name)
{
    return file_remove_tree(text_of("/proc/self/fd/%d/%s", parent, name).s, NULL);
}

static bool clear_unless(int parent, const char *name, mode_t type)
{
    struct stat info;
    return fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) != 0
               ? errno == ENOENT
               : (info.st_mode & S_IFMT) == type || remove_entry(parent, name);
}

static int make_directory(int parent, const char *name)
{
    return clear_unless(parent, name, S_IFDIR) && (mkdirat(parent, name, 0700) == 0 || errno == EEXIST)
               ? openat(parent, name, DIRECTORY_FLAGS)
               : -1;
}

static bool put_content(int fd, const struct record *record)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {(time_t)record->seconds, (long)record->nanoseconds}};
    off_t offset = (off_t)record->offset;
    return (lseek(fd, 0, SEEK_END) == (off_t)record->size || ftruncate(fd, (off_t)record->size) == 0) &&
           (record->kind == RECORD_ZEROS
                ? fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, RECORD_BLOCK) == 0
                : lseek(fd, offset, SEEK_SET) == offset &&
                      file_write_all(fd, record->data, record->length)) &&
           futimens(fd, times) == 0;
}

static bool put(int parent, const char *name, const struct record *record)
{
    uid_t owner = (uid_t)record->owner;
    gid_t group = (gid_t)record->group;
    if (S_ISLNK(record->mode))
        return remove_entry(parent, name) && symlinkat(record->data, parent, name) == 0 &&
               fchownat(parent, name, owner, group, AT_SYMLINK_NOFOLLOW) == 0;
    AUTO_CLOSE int fd = S_ISDIR(record->mode) ? make_directory(parent, name)
                        : clear_unless(parent, name, S_IFREG)
                            ? openat(parent, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
                            : -1;
    return fd >= 0 && (S_ISDIR(record->mode) || put_content(fd, record)) && fchown(fd, owner, group) == 0 &&
           fchmod(fd, (mode_t)record->mode & ALLPERMS) == 0;
}

/* The directory of that path, whose last name goes in *name. Unless `make`, ENOENT if it is none. */
static int open_parent(const char *copy, const char *path, bool make, const char **name)
{
    int parent = open(copy, DIRECTORY_FLAGS);
    for (const char *slash; parent >= 0 && (slash = strchr(path, '/')) != NULL; path = slash + 1) {
        AUTO_CLOSE int above = parent;
        struct text step = text_of("%.*s", (int)(slash - path), path);
        parent = openat(above, step.s, DIRECTORY_FLAGS);
        if (parent < 0 && (errno == ENOTDIR || errno == ELOOP))
            errno = ENOENT;
        if (parent < 0 && errno == ENOENT && make)
            parent = make_directory(above, step.s);
    }
    *name = path;
    return parent;
}

/* A committed round must apply to whatever it finds, so only the disk can make this fail. */
static bool apply(const char *copy, const struct record *record, struct error *err)
{
    const char *name;
    bool removing = record->kind == RECORD_REMOVE;
    if (record->kind == RECORD_SHIFTED)
        return FAIL(err, FAULT_FAILED, "a first copy cannot have a shifted block");
    AUTO_CLOSE int parent = open_parent(copy, record->path, !removing, &name);
    return (parent < 0 ? removing && errno == ENOENT
            : removing ? remove_entry(parent, name)
                       : put(parent, name, record)) ||
           FAIL_ERRNO(err, "cannot write %s in the far copy", text_printable(record->path).s);
}

/* Now, while the copy is still as the sender knows it. */
static bool fetch_shifted(const char *copy, struct record *record, struct error *err)
{
    const char *name;
    AUTO_CLOSE int parent = open_parent(copy, record->path, false, &name);
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    record->kind = RECORD_PUT;
    record->length = RECORD_BLOCK;
    return listing_read(record, fd, record->data, record->source, RECORD_BLOCK, err);
}

static bool apply_all(FILE *from, const char *copy, struct error *err)
{
    for (struct record record; record_read(from, &record, err);) {
        if (record.kind == RECORD_END)
            return true;
        if (record.kind != RECORD_NOTHING && !apply(copy, &record, err))
            break;
    }
    return false;
}

struct kept {
    const char *copy;
    struct record record; /* the last that was read */
    uint64_t files, bytes;
};

static bool keep_part(FILE *from, const char *path, struct kept *kept, struct error *err)
{
    static const struct record end = {.kind = RECORD_END};
    struct record *record = &kept->record;
    FILE *part = fopen(path, "wxe");
    if (part == NULL)
        return FAIL_ERRNO(err, "cannot write %s", path);
    bool done = true;
    while (done && ftello(part) < PART_BYTES && (done = record_read(from, record, err)) &&
           record->kind != RECORD_END) {
        done = record->kind == RECORD_NOTHING ||
               ((record->kind != RECORD_SHIFTED || fetch_shifted(kept->copy, record, err)) &&
                record_write(part, record, err));
        kept->files += record->kind == RECORD_PUT && record->offset == 0;
        kept->bytes += record->length;
    }
    done = done && record_write(part, &end, err) && record_flush(part, err);
    fclose(part);
    return done;
}

/* Each part that is applied frees as much as it takes, so the room for one is enough. */
static bool keep_all(FILE *from, const char *copy, const char *parts, struct error *err)
{
    struct kept kept = {copy, .record = {.kind = RECORD_NOTHING}};
    struct statvfs room;
    bool done = true;
    for (int number = 0; done && kept.record.kind != RECORD_END; number++)
        done = keep_part(from, text_of("%s/%09d", parts, number).s, &kept, err);
    uint64_t needed =
        MIN(kept.bytes, PART_BYTES + RECORD_BLOCK) + kept.bytes / 256 + kept.files * ROOM_FOR_FILE;
    if (statvfs(parts, &room) != 0)
        return FAIL_ERRNO(err, "cannot examine %s", parts);
    if (room.f_bavail * room.f_frsize <= needed || room.f_favail <= kept.files)
        return FAIL(err, FAULT_FAILED, "the far volume has no room for it; enlarge both with 'mqha grow'");
    return done;
}

bool patch_receive(const void *context, FILE *in, FILE *out, struct error *err)
{
    const struct patch_order *order = context;
    struct digest summary;
    uint8_t asked;
    return listing_summary_of_copy(order->copy, &summary, err) &&
           record_write_bytes(out, &summary, sizeof summary, err) && record_flush(out, err) &&
           record_read_bytes(in, &asked, 1, err) && (asked == 0 || listing_write(order->copy, out, err)) &&
           (order->parts != NULL ? keep_all(in, order->copy, order->parts, err)
                                 : apply_all(in, order->copy, err));
}

static bool apply_part(const char *path, const char *copy, struct error *err)
{
    FILE *part = fopen(path, "re");
    if (part == NULL)
        return FAIL_ERRNO(err, "cannot read %s", path);
    bool done = apply_all(part, copy, err);
    fclose(part);
    return done && filesystem_sync(copy, err) && file_remove(path, err);
}

static int is_part(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool patch_apply(const char *parts, const char *copy, struct error *err)
{
    struct dirent **names = NULL;
    int count = scandir(parts, &names, is_part, alphasort);
    bool done = count >= 0 || FAIL_ERRNO(err, "cannot list %s", parts);
    for (int i = 0; i < count; i++) {
        done = done && apply_part(text_of("%s/%s", parts, names[i]->d_name).s, copy, err);
        free(names[i]);
    }
    free(names);
    return done;
}
