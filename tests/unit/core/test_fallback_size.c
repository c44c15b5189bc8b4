#include "core/fallback_size.h"
#include "tests/unit/check.h"

#define GB INT64_C(1024)

TEST(it_follows_what_is_out_of_sync)
{
    static const struct {
        struct fallback_need need;
        int64_t size_mb;
    } rows[] = {
        {{0, 10 * GB, 0, 100 * GB, 0, 0}, 1280},
        {{8192, 10 * GB, 0, 100 * GB, 0, 0}, 2304},
        {{INT64_MAX, 10 * GB, 0, 100 * GB, 0, 0}, 10 * GB},
        {{8192, 10 * GB, 2304, 100 * GB, 0, 0}, 4608},
        {{8192, 10 * GB, 0, 500, 0, 0}, 500},
        {{8192, 10 * GB, 0, 2 * GB, 3, 30 * GB}, 512},
        {{400 * GB, 10 * GB, 0, 2 * GB, 3, 30 * GB}, 832},
        {{4096 * GB, 10 * GB, 0, 2 * GB, 3, 30 * GB}, 2 * GB - 96},
        {{8192, 10 * GB, 0, 40, 3, 30 * GB}, 32},
        {{8192, 10 * GB, 0, 31, 0, 0}, 0},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        CHECK_INT(fallback_size_mb(&rows[i].need), rows[i].size_mb);
    }
}

TEST(each_copy_gets_one_in_a_tight_group)
{
    int64_t free_mb = 4 * GB;
    for (int others = 63; others >= 0; others--) {
        struct fallback_need need = {GB * GB, 10 * GB, 0, free_mb, others, 10 * GB * others};
        int64_t size_mb = fallback_size_mb(&need);
        CHECK(size_mb >= FALLBACK_LEAST_MB && size_mb <= free_mb);
        free_mb -= size_mb;
    }
}
