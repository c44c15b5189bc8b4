#include "system/drbd/metadata.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define SECTOR 512
#define BLOCK 4096
#define MEGABYTE (1 << 20)

#define MAGIC_8 0x8374026b
#define MAGIC_8_UNCLEAN 0x8374026c
#define MAGIC_9 0x8374026d
#define FLAG_PRIMARY (1 << 1)
#define FLAG_LOG_DISABLED (1 << 8)

/* The last block of the metadata, big-endian. Before it is the activity log, and before that the bitmap. */
struct superblock {
    alignas(BLOCK) uint64_t generations[5];
    uint64_t id_in_8;
    uint64_t id_in_9;
    uint32_t flags;
    uint32_t magic;
    uint32_t sectors;
    uint32_t log_offset; /* in sectors from this block, so negative */
    uint32_t log_extents;
    uint32_t bitmap_offset;
    uint32_t bytes_per_bit;
    uint32_t largest_request;
    uint32_t peers_in_9;
    uint8_t rest[BLOCK - 92];
};

struct text metadata_record_file(int minor)
{
    return text_of("/var/lib/drbd/drbd-minor-%d.lkbd", minor);
}

bool metadata_record_parse(const char *text, struct metadata_record *record)
{
    static const char label[] = "\nuuid:\t";
    char *next;
    *record = (struct metadata_record){.volume_bytes = strtoll(text, &next, 10)};
    if (record->volume_bytes < MEGABYTE || *next++ != '\t')
        return false;
    size_t length = strcspn(next, "\n");
    if (length == 0 || length > FILE_PATH_MAX / 2 || next[length] != '\n')
        return false;
    record->volume = text_of("%.*s", (int)length, next);
    if (text_starts(next + length, label))
        record->id = strtoull(next + length + strlen(label), NULL, 16);
    return true;
}

struct text metadata_record_text(const struct metadata_record *record)
{
    return text_of("%" PRId64 "\t%s\nuuid:\t%016" PRIX64 "\n", record->volume_bytes, record->volume.s,
                   record->id);
}

static bool record_load(const char *file, struct metadata_record *record)
{
    AUTO_FREE char *text = file_read(file, NULL);
    return text != NULL && metadata_record_parse(text, record);
}

static bool is_version_9(const struct superblock *block)
{
    return be32toh(block->magic) == MAGIC_9;
}

static uint64_t id_of(const struct superblock *block)
{
    return be64toh(is_version_9(block) ? block->id_in_9 : block->id_in_8);
}

static int64_t log_bytes(const struct superblock *block)
{
    return -(int64_t)(int32_t)be32toh(block->log_offset) * SECTOR;
}

static int64_t units(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit;
}

static int64_t bitmap_bytes(const struct superblock *block, int64_t volume_bytes)
{
    int64_t words = units(units(volume_bytes, be32toh(block->bytes_per_bit)), 64);
    return units(words * 8 * (is_version_9(block) ? be32toh(block->peers_in_9) : 1), BLOCK) * BLOCK;
}

/* Whether it is the superblock of that id, or of any for 0, and was made for a volume of that size. */
static bool belongs(const struct superblock *block, uint64_t id, int64_t volume_bytes)
{
    uint32_t magic = be32toh(block->magic);
    return (magic == MAGIC_8 || magic == MAGIC_8_UNCLEAN || magic == MAGIC_9) &&
           (id == 0 || id_of(block) == id) && be32toh(block->bytes_per_bit) >= BLOCK &&
           log_bytes(block) > 0 &&
           (int64_t)be32toh(block->sectors) * SECTOR ==
               bitmap_bytes(block, volume_bytes) + log_bytes(block) + BLOCK;
}

static bool found_at(int fd, int64_t end, uint64_t id, struct superblock *block)
{
    return pread(fd, block, BLOCK, end - BLOCK) == BLOCK && belongs(block, id, end);
}

/* Past the page cache, which knows nothing of what DRBD writes. */
static int open_volume(const char *volume, int access, int64_t *bytes, struct error *err)
{
    int fd = open(volume, access | O_DIRECT | O_CLOEXEC);
    if (fd < 0 || (*bytes = lseek(fd, 0, SEEK_END)) < 0) {
        error_set_errno(err, "cannot open %s", volume);
        file_close(&fd);
    }
    return fd;
}

bool metadata_record_end(const char *record_file, const char *volume, struct error *err)
{
    struct metadata_record before, now = {.volume = text_of("%s", volume)};
    struct superblock block;
    AUTO_CLOSE int fd = open_volume(volume, O_RDONLY, &now.volume_bytes, err);
    if (fd < 0)
        return false;
    bool extended = record_load(record_file, &before) && text_is(before.volume.s, volume) &&
                    before.volume_bytes < now.volume_bytes;
    if (!found_at(fd, now.volume_bytes, extended ? before.id : 0, &block))
        return FAIL(err, FAULT_NOT_FOUND,
                    "DRBD's metadata is not at the end of %s; suspend and resume that appliance", volume);
    now.id = id_of(&block);
    return file_write(record_file, metadata_record_text(&now).s, 0644, err);
}

/* The kernel writes the superblock first when it moves the metadata, with this flag until the rest follows.
 * A secondary recovers from that. A primary cannot be attached without its activity log. */
static bool half_moved(const struct superblock *block)
{
    uint32_t both = FLAG_PRIMARY | FLAG_LOG_DISABLED;
    return (be32toh(block->flags) & both) == both;
}

/* The size that the volume had when the metadata was at its end, or 0. A record may be out of date if
 * something else extended the volume. */
static int64_t find_old_end(int fd, const struct metadata_record *record, int64_t end,
                            struct superblock *block)
{
    if (found_at(fd, record->volume_bytes, record->id, block))
        return record->volume_bytes;
    for (end -= MEGABYTE; record->id != 0 && end > record->volume_bytes; end -= MEGABYTE)
        if (found_at(fd, end, record->id, block))
            return end;
    return 0;
}

static bool write_durably(int fd, const void *data, int64_t bytes, int64_t offset)
{
    return pwrite(fd, data, (size_t)bytes, offset) == bytes && fdatasync(fd) == 0;
}

static bool move(int fd, struct superblock *block, int64_t from, int64_t to)
{
    int64_t log = log_bytes(block);
    int64_t old_bitmap = bitmap_bytes(block, from);
    int64_t bitmap = bitmap_bytes(block, to);
    AUTO_FREE char *body = must(aligned_alloc(BLOCK, (size_t)(bitmap + log)));
    memset(body, 0, (size_t)bitmap);
    block->sectors = htobe32((uint32_t)((bitmap + log + BLOCK) / SECTOR));
    block->bitmap_offset = htobe32((uint32_t)(-(bitmap + log) / SECTOR));
    return pread(fd, body, (size_t)old_bitmap, from - BLOCK - log - old_bitmap) == old_bitmap &&
           pread(fd, body + bitmap, (size_t)log, from - BLOCK - log) == log &&
           write_durably(fd, body, bitmap + log, to - BLOCK - log - bitmap) &&
           write_durably(fd, block, BLOCK, to - BLOCK);
}

bool metadata_move_to_end(const char *record_file, struct error *err)
{
    struct metadata_record record;
    struct superblock block;
    int64_t end = 0;
    if (!record_load(record_file, &record))
        return true;
    AUTO_CLOSE int fd = open_volume(record.volume.s, O_RDONLY, &end, NULL);
    if (fd < 0 || end <= record.volume_bytes)
        return true;
    if (!found_at(fd, end, record.id, &block) || half_moved(&block)) {
        int64_t old_end = find_old_end(fd, &record, end, &block);
        if (old_end == 0)
            return true;
        AUTO_CLOSE int writable = open_volume(record.volume.s, O_RDWR, &end, err);
        if (writable < 0)
            return false;
        if (!move(writable, &block, old_end, end))
            return FAIL_ERRNO(err, "cannot move DRBD's metadata to the end of %s", record.volume.s);
    }
    metadata_record_end(record_file, record.volume.s, NULL); /* a full root disk must not stop the replica */
    return true;
}

int64_t metadata_least_growth_mb(int64_t volume_mb)
{
    return units(volume_mb * (MEGABYTE / BLOCK / 8) + 16 * (int64_t)BLOCK, MEGABYTE);
}

bool metadata_erase(const char *volume, struct error *err)
{
    struct superblock blank = {0};
    int64_t end = 0;
    AUTO_CLOSE int fd = open_volume(volume, O_RDWR, &end, err);
    return fd >= 0 &&
           (write_durably(fd, &blank, BLOCK, end - BLOCK) || FAIL_ERRNO(err, "cannot write to %s", volume));
}
