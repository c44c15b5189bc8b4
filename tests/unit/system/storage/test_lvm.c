#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "system/storage/lvm.h"
#include "system/storage/trial_pool.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define OURS "--config devices{global_filter=[\"r|^/dev/drbd|\",\"r|^/dev/block/147:|\""

TEST(no_call_reads_drbd_or_drops_the_sites_filter)
{
    static const char *const rows[][2] = {
        {"exit 5", OURS "]} data\n"},
        {"echo 'global_filter=\"r|sdb|\"'", OURS ",\"r|sdb|\"]} data\n"},
        {"echo 'global_filter=[\"a|sd[ab]|\",\"r|.*|\"]'", OURS ",\"a|sd[ab]|\",\"r|.*|\"]} data\n"},
        {"echo 'global_filter=[]'", OURS "]} data\n"},
    };
    CHECK_OK(file_write("bin/vgs", "#!/bin/sh\necho \"$@\"\n", 0755, &problem));
    for (size_t i = 0; i < COUNT(rows); i++) {
        AUTO_FREE char *words = NULL;
        CHECK_OK(file_write("bin/lvmconfig", text_of("#!/bin/sh\n%s\n", rows[i][0]).s, 0755, &problem));
        setenv("PATH", "bin", 1);
        CHECK_OK(lvm_run(ARGV("vgs", "data"), (struct lvm_options){.output = &words}, &problem));
        spawn_prepare_process();
        CHECK_TEXT(words, rows[i][1]);
    }
}

static json_t *segment(const char *start, const char *size, const char *type)
{
    return json_pack("{ss ss ss ss ss}", "pvseg_start", start, "pvseg_size", size, "segtype", type,
                     "pe_start", "1048576", "vg_extent_size", "4194304");
}

static int64_t allocated_mb(void)
{
    struct stat file;
    return stat("pool", &file) == 0 ? file.st_blocks / 2048 : -1;
}

TEST(the_trial_pool_is_allocated_under_its_volumes_only)
{
    put_file("pool", "label");
    CHECK(truncate("pool", 64 << 20) == 0);
    json_auto_t *segments = json_pack("[ooo]", segment("0", "1", "linear"), segment("1", "10", "free"),
                                      segment("11", "2", "linear"));
    CHECK_OK(trial_pool_allocate_segments("pool", segments, &problem));
    CHECK_INT(allocated_mb(), 13);

    json_array_append_new(segments, segment("13", "1000000000", "linear"));
    CHECK_FAILS(trial_pool_allocate_segments("pool", segments, &problem), FAULT_REFUSED, "free some space");
    CHECK_INT(allocated_mb(), 13);
}
