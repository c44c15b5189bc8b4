/* The requests about a DNS name. */
#include "ha/peer/requests.h"
#include "ops/dns/status.h"
#include "state/definitions.h"

/* Checks that no other queue manager that runs here has the name, and that this node has an address for it.
 */
static bool check_name(const struct call *call)
{
    const char *name = json_text(call->request, "name");
    FOR_EACH_DEFINITION (qm) {
        json_auto_t *status = text_is(qm->id, call->qm->id) ? NULL : dns_status_load(qm);
        if (status != NULL && text_is(json_text(status, "name"), name))
            return FAIL(call->err, FAULT_REFUSED, "%s is in use by queue manager %s; choose another name",
                        name, qm->name);
    }
    struct host_addresses addresses;
    return dns_status_addresses(json_text(call->request, "interfaces"), &addresses, call->err);
}

const struct request_handler DNS_REQUESTS[] = {
    {REQUEST_CHECK_NAME, SENT_QM, check_name, NULL},
    {0},
};
