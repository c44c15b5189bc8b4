/* What a witness keeps, all in one directory: for each pair its key (ID.pair) and its records (ID.records),
 * and while it waits for a new pair, an invitation. */
#pragma once

#include "core/witness_rules.h"
#include "state/witness_file.h"

#define RECORDS_PAIR_MAX 32
#define RECORDS_PER_PAIR_MAX 1024

struct records_pair {
    char id[PAIR_ID_SIZE];
    char nodes[2][NODE_NAME_SIZE]; /* by node id, less one */
    struct group_key key;
};

json_t *records_pair_to_json(const struct records_pair *pair);
bool records_pair_from_json(const json_t *object, struct records_pair *pair, struct error *err);

/* Gives their number. One that cannot be read is logged and left out. */
int records_pairs(const char *directory, struct records_pair pairs[RECORDS_PAIR_MAX]);

/* FAULT_REFUSED if it has as many pairs as it may. */
bool records_check_room(const char *directory, struct error *err);

/* Every change is made under this lock. */
int records_lock(const char *directory, struct error *err);

bool records_load_pair(const char *directory, const char *id, struct records_pair *pair, struct error *err);
bool records_save_pair(const char *directory, const struct records_pair *pair, struct error *err);
bool records_remove_pair(const char *directory, const char *id, struct error *err);

/* An object of {epoch, owner} by queue manager's uid; empty if the witness has lost them. */
json_t *records_load(const char *directory, const char *id, struct error *err);
struct witness_record records_find(const json_t *records, const char *uid);

/* FAULT_REFUSED if the record's epoch is not the one that was seen. The new one is higher than `above`. */
bool records_swap(const char *directory, const char *id, const char *uid, int64_t seen_epoch, int64_t above,
                  int owner, struct error *err);
bool records_forget(const char *directory, const char *id, const char *uid, struct error *err);

/* That the disk takes a write, tried at most once a minute. A healthy pair only reads, and would find out too
 * late. */
bool records_check_disk(const char *directory, struct error *err);

/* The key with which one new pair may enrol, until a time of the wall clock. */
bool records_invite(const char *directory, const char *key_hex, int64_t until, struct error *err);
bool records_invitation(const char *directory, struct group_key *key);
bool records_end_invitation(const char *directory, struct error *err);
