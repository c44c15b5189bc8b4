/* The requests about a DNS name. */
#include "ha/peer/requests.h"
#include "ops/dns/status.h"

static bool check_name(const struct call *call)
{
    return dns_status_check(call->qm, json_text(call->request, "name"),
                            json_text(call->request, "interfaces"), call->err);
}

const struct request_handler DNS_REQUESTS[] = {
    {REQUEST_CHECK_NAME, SENT_QM, check_name, NULL},
    {0},
};
