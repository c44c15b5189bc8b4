/* What a round is made of, on the link and on the far volume. A record says all about one file, so that
 * applying it twice does no harm. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "ha/dr/files.h"
#include "system/tls/digest.h"

#define RECORD_BLOCK (64 << 10)
/* A round's ticket, at the top of its directory. */
#define RECORD_STAMP ".round"

/* These numbers are stored, and sent between the sites. */
enum record_kind {
    RECORD_END,
    RECORD_NOTHING, /* the sender is still at work */
    RECORD_REMOVE,
    RECORD_PUT,     /* the file is to be so, with `data` at `offset`; for a link, `data` is its target */
    RECORD_ZEROS,   /* likewise, with a block of zeros at `offset` */
    RECORD_SHIFTED, /* likewise, with the block that the copy had at `source` before this round */
};

struct record {
    uint64_t kind, mode, owner, group;
    uint64_t size, seconds, nanoseconds; /* 0 except for an ordinary file */
    uint64_t offset, length, source;
    char path[PATH_MAX];
    char data[RECORD_BLOCK + 1];
};

/* Whether a name at the top of a volume belongs to that volume itself, and so is in no round. */
bool record_own_name(const char *name);

/* These fail with FAULT_UNAVAILABLE if the stream has ended. What is read has a path that stays inside a
 * copy, and numbers that a file system takes. */
bool record_read(FILE *from, struct record *record, struct error *err);
bool record_write(FILE *to, const struct record *record, struct error *err);
bool record_read_bytes(FILE *from, void *bytes, size_t size, struct error *err);
bool record_write_bytes(FILE *to, const void *bytes, size_t size, struct error *err);
bool record_flush(FILE *to, struct error *err);

struct digest record_digest(const struct record *record);
