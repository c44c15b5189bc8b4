#include "ops/dr/changes.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "ops/dr/places.h"
#include "ops/dr/shifts.h"

#define SPEAK_EVERY_MS 10000

struct comparison {
    const struct changes_order *order;
    FILE *out, *listing, *far;
    struct record held;       /* the next of `far` */
    struct block_mark *marks; /* of `held` */
    int64_t spoke_at, next_at_us;
};

static bool emit(struct comparison *comparison, const struct record *record, struct error *err)
{
    if (poll(&(struct pollfd){fileno(comparison->out), POLLRDHUP, 0}, 1, 0) != 0)
        return FAIL(err, FAULT_UNAVAILABLE, "the far site has ended the round");
    comparison->spoke_at = clock_now();
    if (comparison->order->rate_kb > 0) {
        comparison->next_at_us = MAX(comparison->next_at_us, comparison->spoke_at * 1000) +
                                 (int64_t)record->length * 1000000 / 1024 / comparison->order->rate_kb;
        clock_sleep(clock_left(comparison->next_at_us / 1000));
    }
    return record_write(comparison->out, record, err);
}

/* Reading what has not changed can take longer than the far site would wait in silence. */
static bool keep_alive(struct comparison *comparison, struct error *err)
{
    static const struct record nothing = {.kind = RECORD_NOTHING};
    return clock_now() - comparison->spoke_at < SPEAK_EVERY_MS ||
           (emit(comparison, &nothing, err) && record_flush(comparison->out, err));
}

static bool next_held(struct comparison *comparison, struct error *err)
{
    if (!record_read(comparison->far, &comparison->held, err))
        return false;
    size_t size = listing_blocks(&comparison->held) * sizeof *comparison->marks;
    comparison->marks = must(realloc(comparison->marks, size + 1));
    return record_read_bytes(comparison->far, comparison->marks, size, err);
}

/* Removes what the far copy has before that file or, as another kind of file, in its place. NULL is the end.
 */
static bool remove_up_to(struct comparison *comparison, const struct record *file, struct error *err)
{
    for (struct record *held = &comparison->held; held->kind != RECORD_END;) {
        int order = file != NULL ? listing_order(held->path, file->path) : -1;
        if (order > 0 || (order == 0 && (held->mode & S_IFMT) == (file->mode & S_IFMT)))
            break;
        held->kind = RECORD_REMOVE;
        if (!emit(comparison, held, err) || !next_held(comparison, err))
            return false;
    }
    return true;
}

struct open_file {
    struct record *record;
    int fd;
    uint64_t held_blocks;
    uint64_t sent_to; /* a shifted block can reach into the next */
    struct places places;
    struct shifts shifts;
};

static bool emit_piece(struct comparison *comparison, struct open_file *file, enum record_kind kind,
                       uint64_t offset, uint64_t length, struct error *err)
{
    file->record->kind = kind;
    file->record->offset = offset;
    file->record->length = kind == RECORD_PUT ? length : 0;
    file->sent_to = offset + length;
    return length == 0 || emit(comparison, file->record, err);
}

static bool send_range(struct comparison *comparison, struct open_file *file, uint64_t from, uint64_t to,
                       struct error *err)
{
    char data[2 * RECORD_BLOCK];
    uint64_t block = 0;
    if (from >= to)
        return true;
    size_t size = MIN(file->record->size - from, to - from + (file->shifts.count > 0 ? RECORD_BLOCK : 0));
    if (!listing_read(file->record, file->fd, data, from, size, err))
        return false;
    size_t fresh = shifts_find(&file->shifts, data, size, to - from, &block);
    memcpy(file->record->data, data, fresh);
    file->record->source = block * RECORD_BLOCK;
    return emit_piece(comparison, file, RECORD_PUT, from, fresh, err) &&
           (from + fresh == to ||
            emit_piece(comparison, file, RECORD_SHIFTED, from + fresh, RECORD_BLOCK, err));
}

static bool compare_block(struct comparison *comparison, struct open_file *file, uint64_t block,
                          struct error *err)
{
    const struct changes_order *order = comparison->order;
    /* Beyond its old end, the far copy's file will have zeros. */
    const struct block_mark zeros = {0},
                            *old = block < file->held_blocks ? &comparison->marks[block] : &zeros;
    struct block_mark mark = *old;
    uint64_t from = block * RECORD_BLOCK, to = MIN(file->record->size, from + RECORD_BLOCK);
    bool unwritten =
        places_unwritten(&file->places, from, to - from, order->before, order->after, &mark.place);
    if ((!unwritten || mark.place != old->place) &&
        !(listing_mark(file->record, file->fd, block, &mark, err) && keep_alive(comparison, err)))
        return false;
    return record_write_bytes(comparison->listing, &mark, sizeof mark, err) &&
           (digest_same(mark.digest, old->digest) ||
            (digest_same(mark.digest, zeros.digest)
                 ? emit_piece(comparison, file, RECORD_ZEROS, from, to - from, err)
                 : send_range(comparison, file, MAX(from, file->sent_to), to, err)));
}

static bool compare_file(void *context, struct record *record, int fd, struct error *err)
{
    struct comparison *comparison = context;
    const struct record *held = &comparison->held;
    if (!record_write(comparison->listing, record, err) || !remove_up_to(comparison, record, err))
        return false;
    bool is_held = held->kind != RECORD_END && listing_order(held->path, record->path) == 0;
    bool done = is_held && digest_same(record_digest(held), record_digest(record))
                    ? keep_alive(comparison, err)
                    : emit(comparison, record, err);
    struct open_file file = {record, fd, .held_blocks = is_held ? listing_blocks(held) : 0};
    if (record->size > 0)
        file.places = places_load(fd);
    if (!comparison->order->first)
        file.shifts = (struct shifts){comparison->marks, .count = file.held_blocks};
    for (uint64_t block = 0; done && block < listing_blocks(record); block++)
        done = compare_block(comparison, &file, block, err);
    free(file.places.map);
    free(file.shifts.slots);
    return done && (!is_held || next_held(comparison, err));
}

/* The summary shows a copy that something other than a round has changed, such as a repair. */
static FILE *far_listing(int held, FILE *in, FILE *out, struct error *err)
{
    struct digest theirs, ours;
    FILE *listing = held >= 0 ? must(fdopen(held, "r")) : NULL;
    if (!record_read_bytes(in, &theirs, sizeof theirs, err))
        return NULL;
    bool ask = listing == NULL || fseek(listing, 0, SEEK_SET) != 0 ||
               !listing_summary(listing, &ours, NULL) || !digest_same(ours, theirs);
    if (ask && (listing = fdopen(memfd_create("far", MFD_CLOEXEC), "w+")) == NULL)
        return FAIL_ERRNO_NULL(err, "cannot keep a listing");
    bool had = record_write_bytes(out, &(uint8_t){ask}, 1, err) && record_flush(out, err) &&
               (!ask || listing_pass_on(in, listing, err));
    return had && fseek(listing, 0, SEEK_SET) == 0 ? listing : NULL;
}

bool changes_send(const void *context, FILE *in, FILE *out, struct error *err)
{
    static const struct record end = {.kind = RECORD_END};
    const struct changes_order *order = context;
    struct comparison comparison = {order, out, must(fdopen(order->listing, "w")),
                                    .far = far_listing(order->held, in, out, err)};
    comparison.spoke_at = clock_now();
    bool done = comparison.far != NULL && next_held(&comparison, err) &&
                listing_walk(order->snapshot, false, compare_file, &comparison, err) &&
                remove_up_to(&comparison, NULL, err) && record_write(comparison.listing, &end, err) &&
                record_flush(comparison.listing, err) && emit(&comparison, &end, err) &&
                record_flush(out, err);
    free(comparison.marks);
    return done;
}
