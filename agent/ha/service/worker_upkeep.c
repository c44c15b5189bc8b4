/* mqha-worker upkeep: puts a floating address back as soon as something else removes it or its interface
 * comes, keeps the reserve for the marks and the trial pool allocated, and removes the cgroups that no
 * supervisor lived to remove. */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/reserve.h"
#include "ha/service/addresses.h"
#include "ha/service/service.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "system/broker/cgroup.h"
#include "system/net/interfaces.h"
#include "system/net/netlink.h"
#include "system/storage/trial_pool.h"

#define CHORES_EVERY_MS 10000
#define POOL_EVERY_MS 1000

/* Changes come in bursts, and a network manager may remove an address again at once. */
#define SETTLE_MS 100

static void restore(void *context, const char *id, const struct endpoint *address)
{
    (void)context;
    struct qm qm;
    struct error err;
    if (interface_has_address(address->interface, address->address) ||
        !interface_exists(address->interface) || !definition_load(id, &qm, NULL) || !qm.replicated ||
        mark_get(&qm, MARK_MUTED) != 0)
        return;
    enum service_state state = service_state(&qm, NULL);
    if (state != SERVICE_SERVING && state != SERVICE_RESTARTING)
        return;
    log_warning("%s: %s is missing from %s", qm.name, address->address, address->interface);
    if (!service_restore_addresses(&qm, &err))
        log_error("%s: %s", qm.name, err.text);
}

/* Gives the time of the next look. */
static int64_t tend_pool(void)
{
    static int64_t blocks = -1;
    static bool failing;
    struct error err;
    bool tended = trial_pool_tend(&blocks, &err);
    if (!tended && !failing)
        log_error("%s", err.text);
    failing = !tended;
    return clock_now() + (tended ? POOL_EVERY_MS : CHORES_EVERY_MS);
}

int worker_upkeep(void)
{
    AUTO_CLOSE int changes = netlink_watch_addresses();
    if (changes < 0)
        log_error("cannot watch the addresses, so only the monitor puts one back: %m");
    struct pollfd sources[] = {{.fd = STDOUT_FILENO}, {.fd = changes, .events = POLLIN}};
    int64_t chores_at = 0;
    int64_t pool_at = 0;
    while (poll(sources, COUNT(sources), clock_left(pool_at < chores_at ? pool_at : chores_at)) <= 0 ||
           sources[0].revents == 0) {
        if (sources[1].revents != 0) {
            clock_sleep(SETTLE_MS);
            netlink_drain(changes, NULL, NULL);
            addresses_each(restore, NULL);
        }
        if (clock_left(pool_at) == 0)
            pool_at = tend_pool();
        if (clock_left(chores_at) == 0) {
            reserve_fill(RESERVE_DIR);
            cgroup_sweep(CGROUP_TREE);
            chores_at = clock_now() + CHORES_EVERY_MS;
        }
    }
    return 0;
}
