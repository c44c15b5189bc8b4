#include "ops/dr/record.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "ha/service/volume_layout.h"

/* ext4's limit is twice this. */
#define SIZE_LIMIT (UINT64_C(1) << 43)
#define NUMBERS 11

bool record_own_name(const char *name)
{
    static const char *const names[] = {DR_COPIES,    DR_STATE_FILE,   CONTENTS_MARKER, CONTENTS_CHECK,
                                        RECORD_STAMP, ".mqha-zeroing", "lost+found"};
    return text_index(name, names, COUNT(names)) >= 0;
}

static bool stream_failed(FILE *stream, struct error *err)
{
    return feof(stream) || errno == EPIPE || errno == ECONNRESET
               ? FAIL(err, FAULT_UNAVAILABLE, "the round was cut short")
               : FAIL_ERRNO(err, "cannot pass on a round");
}

bool record_read_bytes(FILE *from, void *bytes, size_t size, struct error *err)
{
    return fread(bytes, 1, size, from) == size || stream_failed(from, err);
}

bool record_write_bytes(FILE *to, const void *bytes, size_t size, struct error *err)
{
    return fwrite(bytes, 1, size, to) == size || stream_failed(to, err);
}

bool record_flush(FILE *to, struct error *err)
{
    return fflush(to) == 0 || stream_failed(to, err);
}

static void pack(const struct record *record, uint64_t numbers[NUMBERS])
{
    const uint64_t values[NUMBERS] = {record->kind,   record->mode,    record->owner,       record->group,
                                      record->size,   record->seconds, record->nanoseconds, record->offset,
                                      record->length, record->source,  strlen(record->path)};
    for (size_t i = 0; i < NUMBERS; i++)
        numbers[i] = htobe64(values[i]);
}

bool record_write(FILE *to, const struct record *record, struct error *err)
{
    uint64_t numbers[NUMBERS];
    pack(record, numbers);
    return record_write_bytes(to, numbers, sizeof numbers, err) &&
           record_write_bytes(to, record->path, strlen(record->path), err) &&
           record_write_bytes(to, record->data, record->length, err);
}

struct digest record_digest(const struct record *record)
{
    struct {
        uint64_t numbers[NUMBERS];
        struct digest path, data;
    } all = {.path = digest_of(record->path, strlen(record->path)),
             .data = digest_of(record->data, record->length)};
    pack(record, all.numbers);
    return digest_of(&all, sizeof all);
}

static bool path_stays_inside(const char *path)
{
    for (const char *rest = path;; rest++) {
        char name[NAME_MAX + 1] = "";
        size_t length = strcspn(rest, "/");
        if (length == 0 || length > NAME_MAX)
            return false;
        memcpy(name, rest, length);
        if (text_is(name, ".") || text_is(name, "..") || (rest == path && record_own_name(name)))
            return false;
        rest += length;
        if (*rest == '\0')
            return true;
    }
}

static bool makes_sense(const struct record *record)
{
    if (record->kind == RECORD_END || record->kind == RECORD_NOTHING)
        return true;
    if (record->kind > RECORD_SHIFTED || !path_stays_inside(record->path) || record->mode > UINT16_MAX ||
        record->owner >= UINT32_MAX || record->group >= UINT32_MAX || record->size > SIZE_LIMIT ||
        record->nanoseconds >= 1000000000 || record->offset > record->size || record->source > SIZE_LIMIT)
        return false;
    if (S_ISLNK(record->mode))
        return record->kind <= RECORD_PUT && record->length > 0 && record->length < PATH_MAX &&
               strlen(record->data) == record->length;
    return record->offset + (record->kind == RECORD_SHIFTED ? RECORD_BLOCK : record->length) <= record->size;
}

bool record_read(FILE *from, struct record *record, struct error *err)
{
    uint64_t numbers[NUMBERS], path_length = 0;
    uint64_t *const places[NUMBERS] = {&record->kind,        &record->mode,   &record->owner,
                                       &record->group,       &record->size,   &record->seconds,
                                       &record->nanoseconds, &record->offset, &record->length,
                                       &record->source,      &path_length};
    if (!record_read_bytes(from, numbers, sizeof numbers, err))
        return false;
    for (size_t i = 0; i < NUMBERS; i++)
        *places[i] = be64toh(numbers[i]);
    if (path_length < sizeof record->path && record->length <= RECORD_BLOCK) {
        if (!record_read_bytes(from, record->path, path_length, err) ||
            !record_read_bytes(from, record->data, record->length, err))
            return false;
        record->path[path_length] = record->data[record->length] = '\0';
        if (strlen(record->path) == path_length && makes_sense(record))
            return true;
    }
    return FAIL(err, FAULT_FAILED, "a round is damaged; check that both sites run the same release");
}
