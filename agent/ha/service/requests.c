/* The requests about a broker. */
#include "ha/peer/requests.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/launch_plan.h"
#include "ha/service/pid_files.h"
#include "ha/service/profile_sync.h"
#include "ha/service/service.h"
#include "ha/service/version_guard.h"
#include "ha/service/warm_standby.h"

static bool take_clients(const struct call *call)
{
    return connections_store(call->qm, PEER, json_object_get(call->request, "connections"), call->err);
}

static bool take_handoff(const struct call *call)
{
    return handoff_take(call->qm, json_object_get(call->request, "briefing"), call->err);
}

static bool take_profile(const struct call *call)
{
    return profile_sync_take(json_object_get(call->request, "profile"), call->err);
}

static bool check_broker(const struct call *call)
{
    struct plan plan;
    struct writer writer = {0};
    TEXT_COPY(writer.program, json_text(call->request, "program"));
    TEXT_COPY(writer.series, json_text(call->request, "series"));
    return plan_check(call->qm, json_object_get(call->request, "setup"), &writer, &plan, call->err);
}

static bool end_standby(const struct call *call)
{
    return handoff_cancel_standby(call->qm, call->err) && warm_standby_stop(call->qm, call->err);
}

static bool end_isolated(const struct call *call)
{
    return service_state(call->qm, NULL) != SERVICE_ISOLATED || service_stop(call->qm, call->err);
}

const struct request_handler SERVICE_REQUESTS[] = {
    {REQUEST_CLIENTS, OWN_QM, take_clients, NULL},
    {REQUEST_BRIEFING, OWN_QM, take_handoff, NULL},
    {REQUEST_PROFILE, NO_QM, take_profile, NULL},
    {REQUEST_CHECK_BROKER, SENT_QM, check_broker, NULL},
    {REQUEST_END_STANDBY, SENT_QM, end_standby, NULL},
    {REQUEST_END_ISOLATED, SENT_QM, end_isolated, NULL},
    {REQUEST_ACCEPT_RELEASE, OWN_QM, NULL, version_guard_accept},
    {0},
};
