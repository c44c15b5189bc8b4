/* What systemd runs for mqha-brokers.service, and before Corosync. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "programs/mqhad/workers.h"
#include "state/group_file.h"
#include "system/broker/cgroup.h"
#include "system/net/interfaces.h"

#define ADDRESS_WAIT_MS (60 * 60 * 1000) /* Corosync's drop-in allows a little more */

/* systemd removes the cgroup of a unit without a process. sleep holds no file that an upgrade replaces. */
int worker_brokers(void)
{
    struct error err;
    if (!cgroup_open_tree(CGROUP_TREE, &err))
        log_error("the brokers' memory is not counted apart: %s", err.text);
    execlp("sleep", "sleep", "infinity", NULL);
    perror("cannot run sleep");
    return FAULT_FAILED;
}

/* Corosync finds itself in its list of nodes by the host's name or else by its first address, and ends if it
 * has neither. Its sockets need no address yet. */
int worker_before_corosync(void)
{
    struct group group;
    struct utsname host;
    if (!group_load(&group, NULL))
        return 0;
    const char *address = group.self.heartbeat[0].address;
    int64_t deadline = clock_now() + ADDRESS_WAIT_MS;
    for (int tries = 0; uname(&host) == 0 && !text_is(host.nodename, group.self.name) &&
                        !interface_has_address(NULL, address);
         tries++) {
        if (tries == 0)
            log_warning("Corosync waits for %s, because this host is no longer named %s", address,
                        group.self.name);
        if (!clock_retry(deadline, 250))
            return FAULT_TIMEOUT;
    }
    return 0;
}
