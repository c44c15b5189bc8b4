#include "tests/model/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NODE_BITS 21
#define NODE_MAX (1U << NODE_BITS)
#define NODE_TABLE_SIZE (2 * (size_t)NODE_MAX)
#define FIRST_TABLE_SIZE 4096

_Static_assert(sizeof(struct node) == 20 && sizeof(struct shared) == 4, "a state must have no padding");

static void *need(void *memory)
{
    if (memory == NULL) {
        fputs("model: too many states; allow fewer faults\n", stderr);
        exit(2);
    }
    return memory;
}

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
    return value ^ value >> 32;
}

static uint64_t *place_of(const struct space *space, uint64_t key)
{
    size_t at = mix(key) & (space->table_size - 1);
    while (space->table[at] != 0 && space->table[at] != key)
        at = (at + 1) & (space->table_size - 1);
    return &space->table[at];
}

static size_t capacity(const struct space *space)
{
    return space->table_size / 4 * 3;
}

static void resize(struct space *space, size_t table_size)
{
    free(space->table);
    space->table_size = table_size;
    space->table = need(calloc(table_size, sizeof *space->table));
    space->keys = need(reallocarray(space->keys, capacity(space), sizeof *space->keys));
    space->parents = need(reallocarray(space->parents, capacity(space), sizeof *space->parents));
    for (size_t i = 0; i < space->count; i++)
        *place_of(space, space->keys[i]) = space->keys[i];
}

struct space space_new(bool symmetric)
{
    struct space space = {.symmetric = symmetric,
                          .nodes = need(calloc(NODE_MAX, sizeof *space.nodes)),
                          .node_table = need(calloc(NODE_TABLE_SIZE, sizeof *space.node_table))};
    resize(&space, FIRST_TABLE_SIZE);
    return space;
}

void space_free(struct space *space)
{
    free(space->keys);
    free(space->parents);
    free(space->table);
    free(space->nodes);
    free(space->node_table);
}

/* From 1, so that no key is 0. */
static uint64_t number_of(struct space *space, const struct node *node)
{
    uint64_t words[3] = {0};
    memcpy(words, node, sizeof *node);
    size_t at = mix(mix(words[0] + (words[2] << 44)) ^ words[1] ^ words[2]) % NODE_TABLE_SIZE;
    for (; space->node_table[at] != 0; at = (at + 1) % NODE_TABLE_SIZE)
        if (memcmp(&space->nodes[space->node_table[at]], node, sizeof *node) == 0)
            return space->node_table[at];
    if (++space->node_count == NODE_MAX)
        need(NULL);
    space->nodes[space->node_count] = *node;
    return space->node_table[at] = space->node_count;
}

uint64_t space_key(struct space *space, const struct world *world)
{
    uint64_t first = number_of(space, &world->nodes[0]);
    uint64_t second = number_of(space, &world->nodes[1]);
    uint32_t shared;
    memcpy(&shared, &world->shared, sizeof shared);
    return (uint64_t)shared << 2 * NODE_BITS |
           (space->symmetric && first > second ? first << NODE_BITS | second : second << NODE_BITS | first);
}

struct world space_world(const struct space *space, size_t index)
{
    uint64_t key = space->keys[index];
    struct world world = {
        .nodes = {space->nodes[key % NODE_MAX], space->nodes[(key >> NODE_BITS) % NODE_MAX]}};
    uint32_t shared = key >> 2 * NODE_BITS;
    memcpy(&world.shared, &shared, sizeof shared);
    return world;
}

void space_expect(const struct space *space, uint64_t key)
{
    __builtin_prefetch(&space->table[mix(key) & (space->table_size - 1)]);
}

bool space_add(struct space *space, uint64_t key, size_t parent)
{
    uint64_t *place = place_of(space, key);
    if (*place == key)
        return false;
    *place = key;
    space->keys[space->count] = key;
    space->parents[space->count++] = parent;
    if (space->count == capacity(space))
        resize(space, 2 * space->table_size);
    return true;
}

bool space_has(const struct space *space, uint64_t key)
{
    return *place_of(space, key) == key;
}
