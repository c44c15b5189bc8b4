/* Finds the blocks of a file's old version that now lie at another offset. A broker that saves its whole
 * store anew, as Mosquitto does, shifts nearly all of it each time. */
#pragma once

#include "ops/dr/listing.h"

struct shifts {
    const struct block_mark *marks;
    uint64_t count;
    uint64_t *slots, mask; /* made at the first search; the caller frees them */
};

/* Of a whole block. Unlike a digest, it can be rolled along. */
uint64_t shifts_sum(const char *block);

/* The first offset below `limit` at which `data` has an old block, which goes in *block; or else `limit`. */
size_t shifts_find(struct shifts *shifts, const char *data, size_t size, size_t limit, uint64_t *block);
