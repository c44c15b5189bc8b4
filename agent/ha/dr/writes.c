#include "ha/dr/writes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define AREA_MIN_SECTORS 2048
#define AREA_MAX_SECTORS (UINT64_C(1) << 32)
#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)

int64_t writes_area_sectors(int64_t volume_sectors)
{
    return roundup(MAX(howmany(volume_sectors, WRITES_AREA_MAX), 1), AREA_MIN_SECTORS);
}

/* A line is "START+LENGTH", four numbers about reading, the number of writes, and more. */
bool writes_parse(const char *text, struct writes *writes, struct error *err)
{
    enum {
        START,
        LENGTH,
        WRITES = 6,
        WANTED
    };
    for (writes->count = 0; *text != '\0'; writes->count++) {
        uint64_t fields[WANTED] = {0};
        bool sound = writes->count < WRITES_AREA_MAX;
        for (int i = 0; sound && i < WANTED; i++) {
            size_t digits = strspn(text, "0123456789");
            sound = digits > 0 && text[digits] == (i == START ? '+' : ' ');
            fields[i] = strtoull(text, NULL, 10);
            text += sound ? digits + 1 : 0;
        }
        if (writes->count == 0)
            writes->area_bytes = MIN(fields[LENGTH], AREA_MAX_SECTORS) * 512;
        text = strchr(text, '\n');
        if (!sound || text++ == NULL || writes->area_bytes == 0 ||
            fields[START] != writes->count * (writes->area_bytes / 512)) {
            writes->count = 0;
            break;
        }
        writes->in_area[writes->count] = fields[WRITES];
    }
    return writes->count > 0 || FAIL(err, FAULT_FAILED, "device-mapper's counts of writes make no sense");
}

static int64_t day_of(const struct writes *writes, uint64_t area)
{
    return (writes->at + (int64_t)area * DAY_MS / (int64_t)writes->count) / DAY_MS;
}

bool writes_between(const struct writes *before, const struct writes *after, uint64_t start, uint64_t length)
{
    if (before->series[0] == '\0' || !text_is(before->series, after->series) ||
        before->area_bytes != after->area_bytes || before->count != after->count)
        return true;
    for (uint64_t area = start / after->area_bytes; area * after->area_bytes < start + length; area++)
        if (area >= after->count || before->in_area[area] != after->in_area[area] ||
            day_of(before, area) != day_of(after, area))
            return true;
    return false;
}
