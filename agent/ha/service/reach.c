#include "ha/service/reach.h"

#include <ifaddrs.h>
#include <net/if.h>

#include "base/clock.h"
#include "ha/service/addresses.h"
#include "system/net/interfaces.h"

struct attempts {
    struct plan *plan;
    int count;
    enum reach_result result;
};

/* address is NULL for loopback. A broker that is silent at one address is silent at all. */
static void attempt(struct attempts *attempts, const char *address)
{
    if (attempts->count++ > 0 && attempts->result != REACH_TURNED_AWAY)
        return;
    int64_t began = clock_now();
    attempts->result = plan_answers_at(attempts->plan, address) ? REACHED
                       : clock_now() - began < PROBE_WAIT_MS    ? REACH_TURNED_AWAY
                                                                : REACH_TIMED_OUT;
}

static void attempt_floating(void *context, const char *id, const struct endpoint *address)
{
    struct attempts *attempts = context;
    if (text_is(id, attempts->plan->qm->id) && interface_has_address(address->interface, address->address))
        attempt(attempts, address->address);
}

static void attempt_own(struct attempts *attempts)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return;
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next) {
        if (each->ifa_addr == NULL || each->ifa_addr->sa_family != AF_INET ||
            (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
            continue;
        struct in6_addr ip = ip_from_bytes(AF_INET, &((const struct sockaddr_in *)each->ifa_addr)->sin_addr);
        attempt(attempts, ip_text(&ip).s);
    }
    freeifaddrs(all);
}

enum reach_result reach_broker(struct plan *plan)
{
    struct attempts attempts = {.plan = plan};
    addresses_each(attempt_floating, &attempts);
    if (attempts.count == 0)
        attempt_own(&attempts);
    if (attempts.count == 0)
        attempt(&attempts, NULL);
    return attempts.result;
}

bool reach_check(struct plan *plan, struct error *err)
{
    return reach_broker(plan) != REACH_TURNED_AWAY || !plan_answers(plan, false) ||
           FAIL(
               err, FAULT_FAILED,
               "the broker of %s answers on loopback, but not where clients connect; make it listen on every "
               "address",
               plan->qm->name);
}
