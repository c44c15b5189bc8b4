/* mqha-hook: the program that the DRBD module calls, through drbdadm, with the resource in DRBD_RESOURCE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/hook.h"
#include "state/definitions.h"
#include "system/drbd/config.h"

int main(int argc, char **argv)
{
    spawn_prepare_process();
    spawn_shield_from_oom(true);
    log_open("mqha-hook");
    const char *resource = getenv("DRBD_RESOURCE");
    if (argc != 2 || !text_starts(resource, DRBD_RESOURCE_PREFIX)) {
        fputs("mqha-hook is run by DRBD, as: DRBD_RESOURCE=mqha-ID mqha-hook EVENT\n", stderr);
        return FAULT_USAGE;
    }
    struct qm qm;
    struct error err;
    if (!definition_load(resource + strlen(DRBD_RESOURCE_PREFIX), &qm, &err)) {
        log_error("%s for %s: %s", argv[1], resource, err.text);
        return 1; /* a frozen primary stays so, and no resync starts */
    }
    return hook_run(&qm, argv[1]);
}
