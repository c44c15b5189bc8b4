#include "core/fallback_size.h"

/* Each block of 4 KB may lie in a chunk of 512 KB of its own, which LVM copies whole. */
#define WORST_SPREAD 128
#define USUAL_SPREAD 2

/* For what clients write until the resync ends, with a tenth of the volume. */
#define WRITES_MB 256

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

int64_t fallback_size_mb(const struct fallback_need *need)
{
    int64_t stale_kb = smaller(need->out_of_sync_kb, need->whole_mb * 1024);
    int64_t wanted = smaller(need->whole_mb, need->present_mb + WORST_SPREAD * stale_kb / 1024 + WRITES_MB +
                                                 need->whole_mb / 10);
    int64_t room = need->free_mb + need->present_mb;
    int64_t share = room * need->whole_mb / (need->whole_mb + need->others_mb);
    /* It exceeds its share only by what it can hardly do without, and leaves each of the others the least. */
    int64_t pressing = smaller(FALLBACK_LEAST_MB + USUAL_SPREAD * stale_kb / 1024,
                               room - (int64_t)need->others * FALLBACK_LEAST_MB);
    int64_t size = smaller(wanted, larger(larger(share, pressing), FALLBACK_LEAST_MB));
    return size <= room ? size : 0;
}
