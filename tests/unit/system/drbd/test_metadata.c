/* Metadata that the real drbdmeta makes and reads, on a file that grows. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "system/drbd/metadata.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define MB(count) ((int64_t)(count) << 20)
#define OURS "ABCDEF"
#define SUPERBLOCK 4096
#define LOG 32768
#define FLAGS 56

static const char *format;

static char *drbdmeta(const char *verb, const char *argument)
{
    const char *tools = getenv("DRBD_TOOLS");
    if (tools == NULL)
        return FAIL_NULL(&problem, FAULT_NOT_FOUND, "DRBD_TOOLS is not set; run 'make unit'");
    char *printed = NULL;
    RUN_OUTPUT(&printed, &problem, text_of("%s/drbdmeta", tools).s, "--force", "-", format, "./volume",
               "internal", verb, argument);
    return printed;
}

static void put(const char *bytes, size_t size, int64_t offset)
{
    AUTO_CLOSE int fd = open("volume", O_WRONLY | O_CLOEXEC);
    CHECK(pwrite(fd, bytes, size, offset) == (ssize_t)size);
}

static void extend(int size_mb)
{
    CHECK(truncate("volume", MB(size_mb)) == 0);
}

static void make_metadata(const char *id)
{
    AUTO_FREE char *made = drbdmeta("create-md", text_is(format, "v09") ? "1" : NULL);
    AUTO_FREE char *named = made != NULL ? drbdmeta("write-dev-uuid", id) : NULL;
    CHECK_OK(named);
}

/* Its bitmap has 8 kB, and the first 8 blocks have changed. */
static void begin(const char *version)
{
    check_row("%s", version);
    format = version;
    put_file("volume", "");
    extend(132);
    make_metadata(OURS);
    put("\0\0\0\0\0\x04\0\0", 8, MB(132) - SUPERBLOCK); /* the sectors in use */
    put("\xff", 1, MB(132) - SUPERBLOCK - LOG - 8192);
    CHECK_OK(metadata_record_end("record", "./volume", &problem));
}

static void check_whole(int size_mb)
{
    CHECK_OK(metadata_move_to_end("record", &problem));
    AUTO_FREE char *dump = drbdmeta("dump-md", NULL);
    REQUIRE(CHECK_OK(dump));
    CHECK_HAS(dump, "device-uuid 0x0000000000" OURS);
    CHECK_HAS(dump, "# at 0kB\n    0x00000000000000FF");
    CHECK_HAS(dump, "bits-set 8;");
    AUTO_FREE char *record = file_read("record", NULL);
    CHECK_TEXT(record, text_of("%lld\t./volume\nuuid:\t0000000000" OURS "\n", (long long)MB(size_mb)).s);
}

TEST(it_follows_the_end_with_its_bitmap)
{
    for (int nine = 0; nine <= 1; nine++) {
        begin(nine ? "v09" : "v08");
        check_whole(132);
        extend(404);
        CHECK_FAILS(metadata_record_end("record", "./volume", &problem), FAULT_NOT_FOUND, "not at the end");
        check_whole(404);
        extend(33000);
        check_whole(33000);
    }
}

TEST(what_another_volume_left_at_the_new_end_is_not_taken)
{
    for (int nine = 0; nine <= 1; nine++) {
        begin(nine ? "v09" : "v08");
        extend(404);
        make_metadata("123456");
        CHECK_FAILS(metadata_record_end("record", "./volume", &problem), FAULT_NOT_FOUND, "not at the end");
        check_whole(404);
    }
}

TEST(a_move_that_was_cut_is_made_again)
{
    begin("v08");
    extend(404);
    put("rubbish", 7, MB(404) - SUPERBLOCK - LOG - 16384);
    check_whole(404);

    check_row("by the kernel, on a primary");
    extend(600);
    make_metadata(OURS);
    put("\0\0\x01\x0a", 4, MB(600) - SUPERBLOCK + FLAGS);
    check_whole(600);
}

TEST(the_old_copy_never_replaces_one_that_the_kernel_has_moved)
{
    begin("v08");
    extend(404);
    make_metadata(OURS);
    CHECK_OK(metadata_move_to_end("record", &problem));
    AUTO_FREE char *dump = drbdmeta("dump-md", NULL);
    CHECK_HAS(dump, "bits-set 0;");
}

TEST(a_record_that_missed_a_growth_still_leads_to_it)
{
    begin("v08");
    put_file("record", text_of("%lld\t./volume\nuuid:\t0000000000" OURS "\n", (long long)MB(68)).s);
    extend(404);
    check_whole(404);
}

TEST(a_record_that_is_torn_or_missing_is_made_anew)
{
    begin("v08");
    put_file("record", "1384");
    CHECK_OK(metadata_move_to_end("record", &problem) && metadata_move_to_end("missing", &problem));
    CHECK_OK(metadata_record_end("record", "./volume", &problem));
    check_whole(132);
}

TEST(erased_metadata_has_no_id_to_pass_on)
{
    begin("v08");
    CHECK_OK(metadata_erase("volume", &problem));
    AUTO_FREE char *id = drbdmeta("read-dev-uuid", NULL);
    CHECK(id == NULL);
}

TEST(the_least_growth_is_the_size_of_the_metadata)
{
    CHECK_INT(metadata_least_growth_mb(3072), 1);
    CHECK_INT(metadata_least_growth_mb(1 << 20), 33);
}
