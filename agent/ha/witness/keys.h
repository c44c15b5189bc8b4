/* The keys of the link to a witness. They derive from the group's, and cannot be turned back into it. */
#pragma once

#include "state/group_file.h"
#include "system/tls/link.h"

/* What an invited pair goes by until it has enrolled. */
#define INVITED "invited"

struct group_key witness_key_of(const struct group_key *group_key);
struct group_key witness_key_of_secret(const char *secret);

/* name: a pair's id, or INVITED. */
struct link_key witness_link_key(const char *name, const struct group_key *key);
