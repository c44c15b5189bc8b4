/* How much of its volume group the snapshot before a resync takes. */
#pragma once

#include <stdint.h>

/* No snapshot is smaller. */
#define FALLBACK_LEAST_MB 32

struct fallback_need {
    int64_t out_of_sync_kb;
    int64_t whole_mb;   /* enough for every block of the volume */
    int64_t present_mb; /* of the snapshot that an interrupted resync has left */
    int64_t free_mb;
    int others;        /* the group's other copies that have no such snapshot, and may need one next */
    int64_t others_mb; /* the sum of their whole_mb */
};

/* 0 if there is no room. */
int64_t fallback_size_mb(const struct fallback_need *need);
