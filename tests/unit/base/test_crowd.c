#include <string.h>

#include "base/crowd.h"
#include "tests/unit/check.h"

TEST(the_source_with_the_most_loses_its_oldest)
{
    /* A letter is a source, and the oldest comes first. */
    static const struct {
        const char *crowd;
        int loser;
    } rows[] = {{"a", 0}, {"cba", 0}, {"abb", 1}, {"baa", 1}, {"cbaab", 1}, {"cabba", 1}, {"aabcbcc", 3}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s", rows[i].crowd);
        struct crowd_member members[8];
        char owners[8];
        size_t count = strlen(rows[i].crowd);
        for (size_t n = 0; n < count; n++)
            members[n] =
                (struct crowd_member){{.s6_addr = {(uint8_t)rows[i].crowd[n]}}, (int64_t)n, &owners[n]};
        CHECK(crowd_loser(members, count) == &owners[rows[i].loser]);
    }
    CHECK(crowd_loser(NULL, 0) == NULL);
}
