/* A listing has a record for each file of a tree, in listing_order, and then RECORD_END. After the record of
 * an ordinary file comes a mark for each of its blocks. */
#pragma once

#include "ops/dr/record.h"

struct block_mark {
    struct digest digest;
    uint64_t sum;   /* see ops/dr/shifts.h; 0 unless the block is whole */
    uint64_t place; /* see ops/dr/places.h; 0 in the far site's listing */
};

int listing_order(const char *one, const char *other);
uint64_t listing_blocks(const struct record *file);

/* `fd` is open on an ordinary file, and otherwise -1. The visitor may change the record. */
typedef bool listing_visit_fn(void *context, struct record *file, int fd, struct error *err);

/* In a `copy`, what a round could not have made has a mode of 0, so that the next round replaces it. From any
 * other tree, sockets, pipes and devices are left out. */
bool listing_walk(const char *top, bool copy, listing_visit_fn *visit, void *context, struct error *err);

bool listing_read(const struct record *file, int fd, char *data, uint64_t offset, size_t size,
                  struct error *err);
/* Reads that block, and leaves the mark's place alone. Zeros, however many, have a mark of zeros. */
bool listing_mark(const struct record *file, int fd, uint64_t block, struct block_mark *mark,
                  struct error *err);

/* Reads every byte of a copy. */
bool listing_write(const char *copy, FILE *to, struct error *err);
bool listing_pass_on(FILE *from, FILE *to, struct error *err);

/* Each covers all but the files' contents, and they are equal if the listing describes the copy. */
bool listing_summary(FILE *listing, struct digest *summary, struct error *err);
bool listing_summary_of_copy(const char *copy, struct digest *summary, struct error *err);
