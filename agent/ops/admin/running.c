#include "ops/admin/running.h"

#include "ha/service/config.h"
#include "ha/service/handoff.h"
#include "ha/service/pid_files.h"
#include "ha/service/volume_layout.h"
#include "system/broker/query.h"
#include "system/broker/queue_list.h"

json_t *running_plan(const struct qm *qm, struct plan *plan, struct error *err)
{
    json_auto_t *setup = config_applied(qm, err);
    bool isolated = service_state(qm, NULL) == SERVICE_ISOLATED;
    json_t *files = setup != NULL ? plan_from_volume(qm, setup, isolated, plan, err) : NULL;
    json_auto_t *promise = handoff_promise(qm);
    plan->tls = json_flag(promise, "tls");
    return files;
}

bool running_here(const struct qm *qm)
{
    enum service_state state = service_state(qm, NULL);
    return state == SERVICE_SERVING || state == SERVICE_ISOLATED;
}

json_t *running_queues(const struct qm *qm, struct error *err)
{
    if (!running_here(qm))
        return FAIL_NULL(err, FAULT_REFUSED, "%s is not running; 'mqha status %s' says why", qm->name,
                         qm->name);
    struct plan plan;
    json_auto_t *files = volume_layout_check(qm, err) ? running_plan(qm, &plan, err) : NULL;
    if (files == NULL)
        return NULL;
    const struct admin *admin = &plan.launch.profile.admin;
    if (!query_exists(&admin->queues))
        return FAIL_NULL(err, FAULT_NOT_FOUND,
                         "the profile '%s' does not tell how to ask; give it a [queues] section",
                         qm->profile);
    AUTO_FREE char *answer = query_ask(&admin->queues, &plan.launch, plan.tls, err);
    return answer != NULL ? queue_list_read(&admin->queue_rules, answer) : NULL;
}
