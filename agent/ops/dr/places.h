/* Where the blocks of a file in a snapshot lie on the volume. A block that has the same place in two
 * snapshots, and whose place was not written between them, has the same content. No file's time plays a part.
 */
#pragma once

#include <linux/fiemap.h>

#include "ha/dr/writes.h"

struct places {
    struct fiemap *map; /* NULL if the file system does not say; the caller frees it */
    uint32_t next;
};

struct places places_load(int fd);

/* Whether that range lies where nothing was written between the two counts. *place becomes a number that
 * stands for where it lies, or 0 if that is not known. Ask in ascending order. */
bool places_unwritten(struct places *places, uint64_t offset, uint64_t length, const struct writes *before,
                      const struct writes *after, uint64_t *place);
