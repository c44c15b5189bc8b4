/* Where DRBD's metadata is on a volume that grows.
 *
 * DRBD looks for it at the end of the volume. From the moment a volume is extended until DRBD has moved it,
 * it is still at the old end, and the new end holds whatever was there before: perhaps the metadata of a
 * queue manager that was deleted. So before a volume is extended, its size and the id of its metadata go into
 * a record. That is the file which DRBD's tools keep, but they update it only on the node that resizes.
 *
 * Their check-resize is not used. It takes any metadata at the new end for ours, and in drbd-utils 9.22 it
 * shifts the bitmap of changed blocks as it moves it. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct text metadata_record_file(int minor);

struct metadata_record {
    int64_t volume_bytes;
    struct text volume;
    uint64_t id; /* 0 if it is not known */
};
bool metadata_record_parse(const char *text, struct metadata_record *record);
struct text metadata_record_text(const struct metadata_record *record);

/* Records durably that the metadata is at the end of the volume. FAULT_NOT_FOUND if it is not. */
bool metadata_record_end(const char *record_file, const char *volume, struct error *err);

/* For a volume that is not attached: moves the metadata to its end, unless it is there or cannot be found.
 * The old copy counts until the new one is whole and on disk. */
bool metadata_move_to_end(const char *record_file, struct error *err);

/* The least by which a volume must grow to that size, so that the new copy does not overwrite the old. */
int64_t metadata_least_growth_mb(int64_t volume_mb);

/* New metadata takes the id of any that it finds in its place, so this comes first. */
bool metadata_erase(const char *volume, struct error *err);
