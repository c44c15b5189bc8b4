/* mqha-worker take-over ID NODE ADDRESSES: takes over one queue manager ahead of Pacemaker, and ends. */
#include "base/log.h"
#include "ha/takeover/ahead.h"
#include "programs/mqhad/workers.h"
#include "state/definitions.h"

int worker_take_over(const char *id, const char *node, const char *addresses)
{
    struct qm qm;
    struct error err;
    log_open("mqha-agent"); /* it does the agents' work */
    if (definition_load(id, &qm, &err) && ahead_take_over(&qm, node, addresses, &err))
        return 0;
    log_info("%s: the takeover is left to Pacemaker: %s", id, err.text);
    return (int)err.kind;
}
