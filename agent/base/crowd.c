#include "base/crowd.h"

#include <stdlib.h>
#include <string.h>

static int by_source_and_age(const void *left, const void *right)
{
    const struct crowd_member *a = left, *b = right;
    int order = memcmp(&a->source, &b->source, sizeof a->source);
    return order != 0 ? order : (a->since > b->since) - (a->since < b->since);
}

void *crowd_loser(struct crowd_member *members, size_t count)
{
    if (count == 0)
        return NULL;
    qsort(members, count, sizeof *members, by_source_and_age);
    const struct crowd_member *loser = members, *oldest = members;
    ptrdiff_t most = 0;
    for (const struct crowd_member *each = members; each < members + count; each++) {
        if (!IN6_ARE_ADDR_EQUAL(&each->source, &oldest->source))
            oldest = each;
        if (each - oldest > most || (each - oldest == most && oldest->since < loser->since)) {
            most = each - oldest;
            loser = oldest;
        }
    }
    return loser->owner;
}
