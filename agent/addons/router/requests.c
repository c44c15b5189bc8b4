/* The requests about a router. */
#include "ha/peer/requests.h"
#include "addons/router/activemq_network.h"
#include "addons/router/resource.h"

static bool look_at_router(const struct call *call)
{
    return router_describe(json_text(call->request, "name"), json_flag(call->request, "afresh"), call->reply,
                           call->err);
}

static bool configure_mesh(const struct call *call)
{
    return activemq_network_configure(call->qm, call->request, call->reply, call->err);
}

const struct request_handler ROUTER_REQUESTS[] = {
    {REQUEST_ROUTER, NO_QM, look_at_router, NULL},
    {REQUEST_MESH, OWN_QM, configure_mesh, NULL},
    {0},
};
