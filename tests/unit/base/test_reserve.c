#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/reserve.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(a_spare_becomes_the_file_with_no_new_inode)
{
    struct stat spare, written;
    reserve_fill("reserve");
    put_file("mark", "what was there before");
    REQUIRE(CHECK(stat("reserve/0", &spare) == 0));
    CHECK(reserve_spend("reserve", "mark", "new", 3, 0644));
    REQUIRE(CHECK(stat("mark", &written) == 0));
    CHECK(written.st_ino == spare.st_ino && written.st_size == 3 && (written.st_mode & 0777) == 0644);
    AUTO_FREE char *text = file_read("mark", NULL);
    CHECK_TEXT(text, "new");
    CHECK(file_missing("reserve/0"));
}

TEST(spent_and_emptied_spares_are_made_again)
{
    struct stat info;
    reserve_fill("reserve");
    CHECK(unlink("reserve/0") == 0 && truncate("reserve/1", 0) == 0);
    reserve_fill("reserve");
    CHECK(stat("reserve/0", &info) == 0 && info.st_size == RESERVE_BYTES);
    CHECK(stat("reserve/1", &info) == 0 && info.st_size == RESERVE_BYTES);
}

TEST(without_a_spare_that_fits_nothing_is_written)
{
    static const char large[RESERVE_BYTES + 1];
    CHECK(!reserve_spend("reserve", "mark", "x", 1, 0644));
    reserve_fill("reserve");
    CHECK(!reserve_spend("reserve", "mark", large, sizeof large, 0644));
    CHECK(file_missing("mark") && file_exists("reserve/0"));
}
