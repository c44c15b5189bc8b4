/* How a block device is getting on, from the kernel's counters. Reading them never waits for the device. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct counters {
    uint64_t writes, write_ms; /* of those that have completed */
    uint64_t sectors_read, sectors_written;
    uint64_t in_flight; /* writes alone, or a long run of reads would look like a wait */
};

/* False if there is no such device. */
bool meter_read(dev_t device, struct counters *counters);

/* It begins as zeros. Times are monotonic. */
struct meter {
    struct counters last;
    int64_t sampled_at;
    int64_t completed_at;           /* when a write was last seen to complete */
    int mean_ms;                    /* of the writes that completed then */
    int64_t waiting_since;          /* writes have been in flight, and none has completed */
    int64_t writing_at, reading_at; /* when it last moved much */
};

void meter_add(struct meter *meter, const struct counters *counters, int64_t now);

/* As of the last sample: how long writes take, or have been waiting. */
int meter_wait_ms(const struct meter *meter);

/* Whether it has moved much in the last second. */
bool meter_writing(const struct meter *meter);
bool meter_reading(const struct meter *meter);
