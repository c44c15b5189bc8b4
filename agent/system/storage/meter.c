#include "system/storage/meter.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/text.h"

#define RECENT_MS 1000
#define MEAN_HOLDS_MS 2000

/* Much is either of these in a second. */
#define MUCH_SECTORS 2048
#define MUCH_WRITES 50

/* The columns of a device's files "stat" and "inflight", counted from 0. */
enum {
    SECTORS_READ = 2,
    WRITES = 4,
    SECTORS_WRITTEN = 6,
    WRITE_MS,
    COLUMNS,
    WRITES_IN_FLIGHT = 1
};

static bool read_columns(dev_t device, const char *name, uint64_t columns[COLUMNS])
{
    AUTO_FREE char *text =
        file_read(text_of("/sys/dev/block/%u:%u/%s", major(device), minor(device), name).s, NULL);
    char *next = text;
    for (int i = 0; text != NULL && i < COLUMNS; i++)
        columns[i] = strtoull(next, &next, 10);
    return text != NULL;
}

bool meter_read(dev_t device, struct counters *counters)
{
    uint64_t done[COLUMNS], in_flight[COLUMNS];
    if (!read_columns(device, "stat", done) || !read_columns(device, "inflight", in_flight))
        return false;
    *counters = (struct counters){done[WRITES], done[WRITE_MS], done[SECTORS_READ], done[SECTORS_WRITTEN],
                                  in_flight[WRITES_IN_FLIGHT]};
    return true;
}

static bool much(uint64_t before, uint64_t after, int per_second, int64_t ms)
{
    return after > before && (after - before) * 1000 >= (uint64_t)(per_second * ms);
}

void meter_add(struct meter *meter, const struct counters *counters, int64_t now)
{
    /* A device that was made anew counts from zero. */
    if (meter->sampled_at == 0 || counters->writes < meter->last.writes)
        *meter = (struct meter){*counters, now, .completed_at = now, .waiting_since = now};
    const struct counters *last = &meter->last;
    int64_t ms = now - meter->sampled_at;
    uint64_t writes = counters->writes - last->writes;
    /* Before Linux 6.3, DRBD and LVM count a write when it begins, and only its leaving the queue shows its
     * end. */
    bool draining = much(counters->in_flight, last->in_flight, MUCH_WRITES, ms);
    if (writes > 0) {
        meter->completed_at = now;
        meter->mean_ms = (int)((uint32_t)(counters->write_ms - last->write_ms) / writes % INT_MAX);
    }
    if (writes > 0 || draining || counters->in_flight == 0 || last->in_flight == 0)
        meter->waiting_since = now;
    if (draining || much(last->writes, counters->writes, MUCH_WRITES, ms) ||
        much(last->sectors_written, counters->sectors_written, MUCH_SECTORS, ms))
        meter->writing_at = now;
    if (much(last->sectors_read, counters->sectors_read, MUCH_SECTORS, ms))
        meter->reading_at = now;
    meter->last = *counters;
    meter->sampled_at = now;
}

int meter_wait_ms(const struct meter *meter)
{
    int64_t mean_ms = meter->sampled_at - meter->completed_at < MEAN_HOLDS_MS ? meter->mean_ms : 0;
    return (int)MIN(MAX(mean_ms, meter->sampled_at - meter->waiting_since), INT_MAX);
}

bool meter_writing(const struct meter *meter)
{
    return meter->writing_at != 0 && meter->sampled_at - meter->writing_at < RECENT_MS;
}

bool meter_reading(const struct meter *meter)
{
    return meter->reading_at != 0 && meter->sampled_at - meter->reading_at < RECENT_MS;
}
