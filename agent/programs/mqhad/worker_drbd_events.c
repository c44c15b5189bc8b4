/* mqha-worker drbd-events: loads DRBD's module if it is not loaded, and then becomes drbdsetup events2. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/spawn.h"
#include "programs/mqhad/workers.h"
#include "system/drbd/control.h"
#include "system/drbd/helper.h"

int worker_drbd_events(void)
{
    struct error err;
    int module = drbd_module(&err);
    if (module == 8)
        drbd_helper_take();
    if (module != 0) {
        spawn_raise_priority(); /* its news starts each takeover */
        signal(SIGPIPE, SIG_DFL);
        execlp("drbdsetup", "drbdsetup", "events2", "all", (char *)NULL);
        error_set_errno(&err, "install DRBD's tools; cannot run drbdsetup");
    }
    log_error("%s", err.text);
    puts(WORKER_NO_DRBD);
    return (int)err.kind;
}
