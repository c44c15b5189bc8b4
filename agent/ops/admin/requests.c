/* The requests with which a broker is administered from the other node. */
#include "ha/peer/requests.h"
#include "ha/service/config.h"
#include "ha/service/service.h"
#include "ops/admin/broker_log.h"
#include "ops/admin/running.h"

static bool give(const struct call *call, json_t *result)
{
    return result != NULL && json_object_update_new(call->reply, result) == 0;
}

static bool read_log(const struct call *call)
{
    int64_t count = json_int(call->request, "count");
    return give(call, broker_log_read(call->qm, json_text(call->request, "cursor"),
                                      count > 0 && count < BROKER_LOG_LINES_MAX ? (size_t)count
                                                                                : BROKER_LOG_LINES_MAX,
                                      call->err));
}

static bool list_queues(const struct call *call)
{
    return give(call, running_queues(call->qm, call->err));
}

static bool restart(const struct qm *qm, struct error *err)
{
    json_auto_t *setup = config_applied(qm, err);
    return setup != NULL && service_apply(qm, setup, err);
}

const struct request_handler ADMIN_REQUESTS[] = {
    {REQUEST_LOG, OWN_QM, read_log, NULL},
    {REQUEST_QUEUES, OWN_QM, list_queues, NULL},
    {REQUEST_RESTART, OWN_QM, NULL, restart},
    {0},
};
