/* The group that this node belongs to, and its keys, as files and as parts of messages. */
#pragma once

#include "base/json.h"
#include "core/group.h"

json_t *member_to_json(const struct member *member, int heartbeats);

/* Gives the number of heartbeat links, or 0 if the description is not valid. */
int member_from_json(const json_t *object, struct member *member, struct error *err);

json_t *group_to_json(const struct group *group);
bool group_from_json(const json_t *object, struct group *group, struct error *err);

bool group_exists(void);

/* FAULT_NOT_FOUND on a node that is in no group. */
bool group_load(struct group *group, struct error *err);
bool group_save(const struct group *group, struct error *err);

#define KEY_HEX_SIZE 65

/* The secrets of Corosync, DRBD and the peer link all derive from one key. */
struct group_key {
    int64_t generation; /* 0: no key */
    int64_t created;    /* wall clock */
    char hex[KEY_HEX_SIZE];
};

/* During a renewal a node also accepts the other key, so that the nodes can talk whichever step was last. */
struct keys {
    struct group_key current;
    struct group_key other;
};

json_t *key_to_json(const struct group_key *key);
bool key_from_json(const json_t *object, struct group_key *key, struct error *err);

bool keys_load(struct keys *keys, struct error *err);
bool keys_save(const struct keys *keys, struct error *err);
