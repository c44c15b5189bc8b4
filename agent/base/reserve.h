/* Spare files of one block each, for the safety marks of a node whose disk is full. A spare is overwritten
 * and renamed, which takes no new block or inode, so whatever fills the disk cannot take that room. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define RESERVE_FILES 256
#define RESERVE_BYTES 1024 /* the smallest block of any file system */

/* Makes those that are missing, as far as there is room. For one process only. */
void reserve_fill(const char *directory);

/* Writes a file on the same file system, atomically and durably, by using up a spare. */
bool reserve_spend(const char *directory, const char *path, const void *data, size_t size, mode_t mode);
