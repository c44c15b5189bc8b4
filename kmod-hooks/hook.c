/* mqha-hook: the program that the DRBD module calls. Through drbdadm, the resource is in DRBD_RESOURCE. As
 * the module's helper (system/drbd/helper.h), it is the second argument. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/spawn.h"
#include "ha/replica/hook.h"
#include "state/definitions.h"
#include "system/drbd/config.h"
#include "system/drbd/helper.h"

int main(int argc, char **argv)
{
    if (argc == 3 && !(text_is(argv[1], "fence-peer") && text_starts(argv[2], DRBD_RESOURCE_PREFIX))) {
        execl(DRBD_OWN_HELPER, DRBD_OWN_HELPER, argv[1], argv[2], (char *)NULL);
        return 1;
    }
    spawn_prepare_process();
    spawn_shield_from_oom(true);
    log_open("mqha-hook");
    const char *resource = argc == 3 ? argv[2] : argc == 2 ? getenv("DRBD_RESOURCE") : NULL;
    if (!text_starts(resource, DRBD_RESOURCE_PREFIX)) {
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
