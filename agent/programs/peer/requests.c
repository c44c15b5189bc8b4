#include "programs/peer/requests.h"

#include <fcntl.h>

#include "ha/peer/requests.h"
#include "state/locks.h"
#include "state/runtime.h"

int requests_lock(int wait_ms, struct error *err)
{
    runtime_mount();
    int lock = lock_take_within(NULL, LOCK_COMMAND, wait_ms, err);
    if (lock >= 0)
        fcntl(lock, F_SETFD, 0);
    return lock;
}

json_t *requests_serve(const json_t *request, struct error *err)
{
    static const struct request_handler *const tables[] = {REPLICA_REQUESTS,
                                                           SERVICE_REQUESTS,
                                                           NETWORK_REQUESTS,
                                                           QM_REQUESTS,
                                                           DNS_REQUESTS,
                                                           ROUTER_REQUESTS,
                                                           PAIR_REQUESTS,
                                                           DOCTOR_REQUESTS,
                                                           ENCRYPTION_REQUESTS,
                                                           ADMIN_REQUESTS,
                                                           DR_REQUESTS,
                                                           DECLARE_REQUESTS,
                                                           NULL};
    return requests_dispatch(tables, request, err);
}
