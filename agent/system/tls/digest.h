/* Tells pieces of data apart: the first half of their SHA-256. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct digest {
    uint8_t bytes[16];
};

struct digest digest_of(const void *data, size_t size);
bool digest_same(struct digest one, struct digest other);
