/* The keys of the link to a witness. They derive from the group's, and cannot be turned back into it. */
#ifndef MQHA_NODE_WITNESS_KEYS_H
#define MQHA_NODE_WITNESS_KEYS_H

#include "cluster/link.h"
#include "store/group_file.h"

/* What an invited pair goes by until it has enrolled. */
#define INVITED "invited"

struct group_key witness_key_of(const struct group_key *group_key);
struct group_key witness_key_of_secret(const char *secret);

/* name: a pair's id, or INVITED. */
struct link_key witness_link_key(const char *name, const struct group_key *key);

#endif
