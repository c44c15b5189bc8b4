#include "state/stonith_file.h"

#include "base/file.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "state/control/client.h"

#define REFRESH_DEADLINE_MS 3000

bool stonith_recorded(void)
{
    return !file_missing(STONITH_FILE);
}

bool stonith_record(bool enabled, struct error *err)
{
    return enabled == stonith_recorded() ||
           (enabled ? file_write(STONITH_FILE, "", 0644, err) : file_remove(STONITH_FILE, err));
}

bool stonith_refresh(void)
{
    if (daemon_listens())
        return false;
    bool before = stonith_recorded();
    spawn_run(ARGV(WORKER_PROGRAM, "job", "fencing"), NULL, REFRESH_DEADLINE_MS, NULL, NULL);
    return stonith_recorded() != before;
}
