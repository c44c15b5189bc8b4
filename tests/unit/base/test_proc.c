#include <unistd.h>

#include "base/proc.h"
#include "tests/unit/check.h"

TEST(a_walk_gives_each_process_once)
{
    int own = 0;
    int first = 0;
    PROC_WALK(all);
    for (pid_t pid; (pid = proc_next(all)) != 0;) {
        own += pid == getpid();
        first += pid == 1;
    }
    CHECK(own == 1 && first == 1);
    CHECK_INT(proc_next(NULL), 0);
}

TEST(a_name_has_no_line_end)
{
    CHECK_TEXT(proc_name(getpid()).s, "unit");
    CHECK_TEXT(proc_name(0).s, "?");
}
