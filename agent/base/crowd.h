/* Who makes room when a server is full. Refusing the newcomer would let anyone keep all others out. So the
 * source with the most connections loses its oldest, and no source can hold more than its share. */
#pragma once

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

struct crowd_member {
    struct in6_addr source; /* an address, or any other name of a caller that fits */
    int64_t since;
    void *owner;
};

/* The loser's owner, or NULL if there are no members. It reorders them. */
void *crowd_loser(struct crowd_member *members, size_t count);
