#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/tenancy.h"
#include "ha/service/service.h"
#include "tests/unit/check.h"
#include "tests/unit/fixtures.h"

TEST(a_stop_does_not_take_an_unreadable_record_for_no_broker)
{
    tenancy_set(&(struct tenancy){.directory = {"."}, .runtime = {"."}});
    CHECK_OK(service_stop(&QM1, &problem));
    put_file("QM1.serving", "{");
    CHECK_FAILS(service_stop(&QM1, &problem), FAULT_FAILED, "the broker may still run");
    CHECK_FAILS(service_abort(&QM1, &problem), FAULT_FAILED, "QM1.serving");
    CHECK(file_exists("QM1.serving"));
    tenancy_set(&(struct tenancy){0});
}

TEST(a_step_of_the_clock_makes_no_restart_overdue)
{
    tenancy_set(&(struct tenancy){.directory = {"."}, .runtime = {"."}});
    CHECK_OK(process_save("QM1.restarting", process_identify(getpid()), &problem));
    CHECK(utimensat(AT_FDCWD, "QM1.restarting", (const struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
    CHECK(!service_restart_overdue(&QM1));
    put_file("QM1.restarting", "{\"format\": 1, \"saved\": -9000000}");
    CHECK(service_restart_overdue(&QM1));
    tenancy_set(&(struct tenancy){0});
}
