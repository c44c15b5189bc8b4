/* The sender's part of a round's stream: it finds what differs from the far copy, and sends that.
 *
 *   far:  the summary of its copy
 *   main: one byte, 1 if it has no listing with that summary
 *   far:  its listing, if asked
 *   main: the records that make that copy like the snapshot, and RECORD_END */
#pragma once

#include "ha/dr/writes.h"
#include "ops/dr/record.h"

struct changes_order {
    const char *snapshot;
    int held;                    /* the listing of the round that the far site holds, or -1 */
    const struct writes *before; /* counted before that round's snapshot */
    const struct writes *after;  /* counted after this one */
    int listing;                 /* an empty file, for this round's */
    bool first;      /* the far copy changes as the records arrive, so nothing can be taken from it */
    int64_t rate_kb; /* each second; 0 for no limit */
};

/* A transfer_job_fn. FAULT_UNAVAILABLE if the far site stopped. */
bool changes_send(const void *order, FILE *in, FILE *out, struct error *err);
