/* The set of states that a search has reached, in the order of their discovery. A state is packed into a key
 * of 64 bits without loss, so that no two are ever taken for one. */
#pragma once

#include "tests/model/world.h"

struct space {
    bool symmetric; /* a state and its mirror image have the same key */
    uint64_t *keys;
    uint32_t *parents;
    size_t count;

    uint64_t *table;
    size_t table_size;
    struct node *nodes; /* the states of one node, which a key names by number */
    uint32_t *node_table;
    uint32_t node_count;
};

struct space space_new(bool symmetric);
void space_free(struct space *space);

uint64_t space_key(struct space *space, const struct world *world);
struct world space_world(const struct space *space, size_t index);

/* Starts to fetch what space_add will look at. */
void space_expect(const struct space *space, uint64_t key);

bool space_has(const struct space *space, uint64_t key);

/* False if it was there already. */
bool space_add(struct space *space, uint64_t key, size_t parent);
