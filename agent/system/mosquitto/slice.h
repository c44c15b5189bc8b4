/* Bytes that belong to someone else, and reading and writing them in network order. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

struct slice {
    const char *at;
    size_t size;
};

/* NULL gives an empty one. */
struct slice slice_of(const char *text);
bool slice_is(struct slice a, struct slice b);
bool slice_starts(struct slice slice, const char *prefix);

/* Each takes from the front. If too little is left, rest->at becomes NULL and stays so, and the result is
 * empty or 0: so one check after the last call covers all of them. */
struct slice slice_take(struct slice *rest, size_t size);
uint32_t slice_take_number(struct slice *rest, size_t width);

/* An error shows in ferror(out). */
void slice_put(FILE *out, struct slice slice);
void slice_put_number(FILE *out, size_t number, size_t width);

/* A whole file. A missing one is empty. */
bool slice_map(const char *path, struct slice *content, struct error *err);
void slice_unmap(struct slice *content);
#define AUTO_UNMAP __attribute__((cleanup(slice_unmap)))
