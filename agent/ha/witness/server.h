/* The witness's answers. */
#pragma once

#include "ha/witness/records.h"

/* Who is at the other end of a connection, as its key has shown. */
struct witness_caller {
    const char *directory;         /* the ledger */
    const char *runtime_directory; /* when each node was last heard */
    char name[PAIR_ID_SIZE];       /* a pair's id, or INVITED */
    struct group_key key;
    int64_t started; /* when the witness did, by clock_now */
};

/* The reply, or NULL. A caller whose key has been replaced or removed since gets none. */
json_t *witness_serve(struct witness_caller *caller, const json_t *request, struct error *err);

/* How long ago that node last read the records, or -1 if not since this machine started. */
int64_t witness_quiet_ms(const char *runtime_directory, const char *pair, int node);
