/* Where a shared directory keeps the broker's data, so that the storage refuses every primary but the last.
 *
 * Each primary has the data in terms/EPOCH, a path that is never used again. A new or an unmigrated directory
 * has it in data/, which counts as epoch 0. A successor with proof of its predecessor's end renames the
 * directory. Any other makes its own, and then seals, moves and removes each older one, the oldest first.
 *
 * No clock is involved, and anyone may pause or die at any step:
 *  - Files move only to higher epochs, and are always in at least one. They have no writer on the way, so two
 *    copies are equal.
 *  - A primary makes its directory before it looks for a higher one, and gives up if there is any. So of two,
 *    either the lower sees the higher, or the higher takes all that the lower has.
 *  - Giving the files to the broker's user would undo a successor's seal, so it looks once more after that.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct store_survey {
    int count; /* of directories with data; more than one only during a move */
    int64_t lowest;
    int64_t highest;
};

bool store_survey(const char *directory, struct store_survey *survey, struct error *err);
struct text store_path(const char *directory, int64_t epoch);

/* Brings all the data to that epoch's path. `fence`: an earlier broker may be able to write. */
bool store_take(const char *directory, int64_t epoch, bool fence, struct error *err);

/* Makes that epoch's path the tenancy's data. No broker then starts once a successor has begun to take it. */
void store_occupy(int64_t epoch);
