#include "ops/dr/places.h"

#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>

struct places places_load(int fd)
{
    struct fiemap count = {.fm_length = FIEMAP_MAX_OFFSET};
    int flags = 0;
    /* Under `chattr +j`, what is synced may be only in the journal. */
    if (ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0 || (flags & FS_JOURNAL_DATA_FL) != 0 ||
        ioctl(fd, FS_IOC_FIEMAP, &count) != 0)
        return (struct places){0};
    uint32_t room = count.fm_mapped_extents + 1;
    struct fiemap *map = must(calloc(1, sizeof *map + room * sizeof map->fm_extents[0]));
    map->fm_length = FIEMAP_MAX_OFFSET;
    map->fm_extent_count = room;
    if (ioctl(fd, FS_IOC_FIEMAP, map) == 0 && map->fm_mapped_extents < room)
        return (struct places){map, 0};
    free(map);
    return (struct places){0};
}

static uint64_t mix(uint64_t sum, uint64_t value)
{
    sum = (sum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

bool places_unwritten(struct places *places, uint64_t offset, uint64_t length, const struct writes *before,
                      const struct writes *after, uint64_t *place)
{
    const struct fiemap *map = places->map;
    uint64_t sum = mix(0, length);
    bool unwritten = true;
    *place = 0;
    if (map == NULL)
        return false;
    for (uint32_t i = places->next; i < map->fm_mapped_extents; i++) {
        const struct fiemap_extent *extent = &map->fm_extents[i];
        uint64_t from = MAX(offset, extent->fe_logical),
                 to = MIN(offset + length, extent->fe_logical + extent->fe_length);
        if (from >= offset + length)
            break;
        places->next = i;
        /* What is only reserved reads as zeros, like a hole. */
        if (to <= from || (extent->fe_flags & FIEMAP_EXTENT_UNWRITTEN) != 0)
            continue;
        if ((extent->fe_flags & ~(uint32_t)(FIEMAP_EXTENT_LAST | FIEMAP_EXTENT_MERGED)) != 0)
            return false;
        uint64_t start = extent->fe_physical + (from - extent->fe_logical);
        sum = mix(mix(mix(sum, from - offset), to - from), start);
        unwritten = unwritten && !writes_between(before, after, start, to - from);
    }
    *place = sum | 1;
    return unwritten;
}
