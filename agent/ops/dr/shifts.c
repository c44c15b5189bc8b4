#include "ops/dr/shifts.h"

#include <stdlib.h>

#define FACTOR UINT64_C(0x9e3779b97f4a7c15)

uint64_t shifts_sum(const char *block)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < RECORD_BLOCK; i++)
        sum = (sum + (unsigned char)block[i]) * FACTOR;
    return sum;
}

/* It holds the number of the block with that sum plus one, or else 0. */
static uint64_t *slot_of(const struct shifts *shifts, uint64_t sum)
{
    uint64_t at = sum >> 32 & shifts->mask;
    while (shifts->slots[at] != 0 && shifts->marks[shifts->slots[at] - 1].sum != sum)
        at = (at + 1) & shifts->mask;
    return &shifts->slots[at];
}

static void make_slots(struct shifts *shifts)
{
    for (shifts->mask = 1; shifts->mask < 4 * shifts->count;)
        shifts->mask = 2 * shifts->mask + 1;
    shifts->slots = must(calloc(shifts->mask + 1, sizeof *shifts->slots));
    for (uint64_t i = 0; i < shifts->count; i++)
        if (shifts->marks[i].sum != 0)
            *slot_of(shifts, shifts->marks[i].sum) = i + 1;
}

size_t shifts_find(struct shifts *shifts, const char *data, size_t size, size_t limit, uint64_t *block)
{
    if (shifts->count == 0 || size < RECORD_BLOCK)
        return limit;
    if (shifts->slots == NULL)
        make_slots(shifts);
    uint64_t sum = shifts_sum(data), oldest = FACTOR;
    for (size_t power = 1; power < RECORD_BLOCK; power *= 2)
        oldest *= oldest;
    for (size_t at = 0; at < limit; at++) {
        uint64_t found = *slot_of(shifts, sum);
        /* A false match ends the search too, so no message can be made to cost a digest for each byte. */
        if (found != 0) {
            *block = found - 1;
            return digest_same(digest_of(data + at, RECORD_BLOCK), shifts->marks[*block].digest) ? at : limit;
        }
        if (at + RECORD_BLOCK == size)
            break;
        sum = (sum - oldest * (unsigned char)data[at] + (unsigned char)data[at + RECORD_BLOCK]) * FACTOR;
    }
    return limit;
}
