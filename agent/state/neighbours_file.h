/* What this node knows of the clients' network. A neighbour is a third machine there that has answered: the
 * gateway or a client, and never the peer. */
#pragma once

#include "base/json.h"
#include "core/group.h"

#define NEIGHBOURS_MAX 32
#define NEIGHBOURS_PEER_MAX 2

struct neighbours {
    int count;
    struct endpoint each[NEIGHBOURS_MAX]; /* on each interface, the one that answered last comes first */
    int peer_count;
    char peer[NEIGHBOURS_PEER_MAX][INET_ADDRSTRLEN]; /* where a pair without a witness also asks the peer */
};

/* Both are 0 if there is no file. */
bool neighbours_load(struct neighbours *known, struct error *err);
bool neighbours_save(const struct neighbours *known, struct error *err);

/* The reader takes any JSON, and leaves out what is no address. */
json_t *neighbours_to_json(const struct neighbours *known);
struct neighbours neighbours_from_json(const json_t *json);

/* At the end, unless it is there already or the list is full. */
void neighbours_add(struct neighbours *list, const struct endpoint *neighbour);
