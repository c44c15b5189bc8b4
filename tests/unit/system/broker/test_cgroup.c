/* Against a directory that stands for the kernel's. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "system/broker/cgroup.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

#define NO_PROCESS "4194305"

TEST(only_a_kill_counts_as_out_of_memory)
{
    CHECK(!cgroup_ran_out_of_memory(".", "QM1", 7));
    mkdir("QM1.7", 0755);
    put_file("QM1.7/memory.events", "low 0\nhigh 0\nmax 9\noom 2\noom_kill 0\noom_group_kill 0\n");
    CHECK(!cgroup_ran_out_of_memory(".", "QM1", 7));
    put_file("QM1.7/memory.events", "low 0\nhigh 0\nmax 9\noom 2\noom_kill 1\noom_group_kill 0\n");
    CHECK(cgroup_ran_out_of_memory(".", "QM1", 7));
}

TEST(a_sweep_spares_the_keeper_and_a_broker_that_is_about_to_enter)
{
    struct text entering = text_of("QM1.%d", getpid());
    CHECK(mkdir("keeper", 0755) == 0 && mkdir(entering.s, 0755) == 0 && mkdir("QM1." NO_PROCESS, 0755) == 0);
    cgroup_sweep(".");
    CHECK(file_exists("keeper") && file_exists(entering.s) && file_missing("QM1." NO_PROCESS));
}

TEST(without_the_tree_none_is_made)
{
    CHECK_FAILS(cgroup_enter("absent", "QM1", &problem), FAULT_FAILED, "cannot make absent/QM1.");
}
