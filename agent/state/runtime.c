#include "state/runtime.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"

#define TURN_WAIT_MS 2000

static bool wanted(int parent)
{
    struct stat outside, inside;
    return file_make_directories(RUN_DIR, NULL) && fstat(parent, &outside) == 0 &&
           stat(RUN_DIR, &inside) == 0 && inside.st_dev == outside.st_dev && file_directory_empty(RUN_DIR);
}

void runtime_mount(void)
{
    /* The daemons start together, and a second mount would hide the files of the first. */
    AUTO_CLOSE int parent = open("/run", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int64_t deadline = clock_now() + TURN_WAIT_MS;
    while (flock(parent, LOCK_EX | LOCK_NB) != 0)
        if (!clock_retry(deadline, 5))
            return;
    if (!wanted(parent))
        return;
    if (mount("tmpfs", RUN_DIR, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=20%") != 0)
        log_warning("cannot mount a tmpfs on " RUN_DIR ": %m");
    else if (file_exists("/sys/fs/selinux/enforce"))
        RUN(NULL, "restorecon", RUN_DIR);
}
