/* The group's witness, as a node knows it. */
#pragma once

#include "state/group_file.h"

#define WITNESS_ADDRESS_MAX 4
#define PAIR_ID_SIZE 17

struct witness {
    char name[NODE_NAME_SIZE];
    char pair[PAIR_ID_SIZE]; /* random; what the witness knows this group by */
    int address_count;
    char addresses[WITNESS_ADDRESS_MAX][16];
    struct group_key key; /* the last that the witness was known to hold; it opens nothing else */
};

/* Addresses separated by commas or blanks. */
bool witness_set_addresses(struct witness *witness, const char *text, struct error *err);
struct text witness_addresses_text(const struct witness *witness);

bool pair_id_valid(const char *id);

json_t *witness_to_json(const struct witness *witness);
bool witness_from_json(const json_t *object, struct witness *witness, struct error *err);

/* Also true if its file cannot be checked or read, so that an error never relaxes the safety rules. */
bool witness_exists(void);

/* FAULT_NOT_FOUND if the group has none. */
bool witness_load(struct witness *witness, struct error *err);
bool witness_save(const struct witness *witness, struct error *err);
