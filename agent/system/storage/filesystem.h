/* The ext4 file system on a volume. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* 0 if the path is no block device. */
dev_t device_number(const char *path);

/* Sizes are explicit, because DRBD's metadata may later take the end of the volume. */
bool filesystem_make(const char *device, int64_t size_mb, struct error *err);

/* Unless zeroed_mb is 0, it covers only that much, which must be all zeros, and is meant to grow to size_mb.
 */
bool filesystem_make_on_zeros(const char *device, int64_t size_mb, int64_t zeroed_mb, struct error *err);

/* These two are for one that is mounted. The second gives the first byte beyond it on the open device. */
bool filesystem_grow(const char *directory, int64_t size_mb, struct error *err);
bool filesystem_end(int device, int64_t *end, struct error *err);

bool filesystem_mounted(const char *device, const char *directory);
bool filesystem_mount(const char *device, const char *directory, bool read_only, struct error *err);

/* Its top directory, read-only and with the journal replayed, or -1. It is mounted on `directory` only for a
 * moment, and goes when the last descriptor in it is closed, however its process ends. */
int filesystem_open(const char *device, const char *directory, struct error *err);

/* Thaws the device's file system and unmounts it wherever it is mounted, never lazily. Processes that use its
 * files get SIGTERM, then SIGKILL. */
bool filesystem_unmount(const char *device, struct error *err);

/* All that has been written to the file system of this directory, by anyone. */
bool filesystem_sync(const char *directory, struct error *err);

/* Makes each change to the directory's entries durable before it returns. */
bool filesystem_sync_renames(const char *directory, struct error *err);

/* Whether ext4 has met an error in the mounted file system since it was last checked. The table of mounts
 * does not show that. */
bool filesystem_damaged(const char *device);

/* For one that is not mounted. Unless `boldly`, it makes only the repairs that lose nothing. */
bool filesystem_repair(const char *device, bool boldly, struct error *err);

/* Whether the file system mounted there has too few blocks or inodes left for a broker to go on. */
bool filesystem_full(const char *directory);

struct usage {
    uint64_t total;
    uint64_t used;
    int percent;
};
bool filesystem_usage(const char *directory, struct usage *usage);

#define LISTING_MAX 50000

/* An object from each file's relative path to [size, time of change in nanoseconds]. */
json_t *filesystem_listing(const char *directory, struct error *err);
