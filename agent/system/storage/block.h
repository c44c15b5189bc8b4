/* Writing to a block device. Offsets and sizes are in bytes. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The descriptor, or -1. */
int block_open(const char *path, int64_t *size, struct error *err);

/* The kernel lets the disk do it where it can, and otherwise writes zeros. */
bool block_zero(int device, int64_t offset, int64_t length, struct error *err);
