#include "ops/qm/leftovers.h"

#include "base/log.h"
#include "ha/replica/replica.h"
#include "state/group_file.h"
#include "state/marks.h"
#include "system/broker/probe.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_edit.h"
#include "system/pacemaker/tools.h"

/* A volume that 'mqha clean' is just making has no metadata yet. */
static bool has_come(const struct qm *qm, int64_t lack)
{
    return lack == LACK_PORT
               ? probe_port_free(qm->port)
               : lack == LACK_STORAGE && replica_configure(qm, NULL) && mark_get(qm, MARK_PROVISIONED) != 0;
}

bool leftovers_retry_start(const struct qm *qm, struct error *err)
{
    struct group group;
    int64_t lack = mark_get(qm, MARK_LACKING);
    if (!has_come(qm, lack))
        return true;
    log_info("%s: its %s is available now; clearing its failed start", qm->name,
             lack == LACK_PORT ? "port" : "volume");
    /* The mark goes first, because the next start may set it again. */
    if (!group_load(&group, err) || !mark_set(qm, MARK_LACKING, 0, err))
        return false;
    if (pacemaker_clear_failures(qm, group.self.name, err))
        return true;
    mark_set(qm, MARK_LACKING, lack, NULL);
    return false;
}

static void remove_move(xmlNode *cib, const void *qm)
{
    cib_set_move(cib, qm, NULL);
}

bool leftovers_end_move(const struct qm *qm, struct error *err)
{
    return pacemaker_change(remove_move, qm, err);
}
