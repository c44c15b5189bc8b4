/* Where a volume has been written. Device-mapper counts the finished writes to each area of the tap, in
 * memory. It counts a write before the file system hears of it, so one that is not counted yet is one that a
 * power cut could have lost too. No I/O or clock. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define WRITES_AREA_MAX 4096

struct writes {
    char series[33]; /* only counts of one series can be compared; "" for none */
    int64_t at;      /* monotonic */
    uint64_t area_bytes;
    size_t count;
    uint64_t in_area[WRITES_AREA_MAX];
};

int64_t writes_area_sectors(int64_t volume_sectors);

/* Reads the answer to @stats_print. It leaves `series` and `at` alone. */
bool writes_parse(const char *text, struct writes *writes, struct error *err);

/* False only if no byte of that range was written between the two. Each area is also said to be written once
 * a day, each at a time of its own, so that nothing stays unread for longer. */
bool writes_between(const struct writes *before, const struct writes *after, uint64_t start, uint64_t length);
