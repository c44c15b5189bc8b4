/* ocf:mqha:broker */
#include "ha/replica/resignation.h"
#include "ha/service/service.h"
#include "ha/service/starter.h"
#include "ha/takeover/ahead.h"
#include "ha/takeover/start.h"
#include "resource-agents/ocf.h"
#include "state/group_file.h"
#include "state/marks.h"
#include "state/takeover_times.h"

static bool validate(struct error *err)
{
    struct endpoint addresses[QM_ADDRESS_MAX];
    int count;
    return endpoints_parse(ocf_parameter("addresses"), addresses, QM_ADDRESS_MAX, &count, err);
}

static enum ocf_result set_addresses(const struct qm *qm, struct error *err)
{
    return start_want_addresses(qm, ocf_parameter("addresses"), err) && start_set_addresses(qm, err)
               ? OCF_SUCCESS
               : OCF_FAILED;
}

static enum ocf_result start(const struct qm *qm, struct error *err)
{
    struct group group;
    const char *node = ocf_parameter("CRM_meta_on_node");
    if (node == NULL && !group_load(&group, err))
        return OCF_NOT_INSTALLED;
    if (!ahead_confirm_start(qm, err) || !start_want_addresses(qm, ocf_parameter("addresses"), err))
        return OCF_FAILED;
    if (start_await(qm, node != NULL ? node : group.self.name, err))
        return OCF_SUCCESS;
    return err->kind == FAULT_UNAVAILABLE || err->kind == FAULT_NOT_FOUND ? OCF_NOT_INSTALLED : OCF_FAILED;
}

static enum ocf_result stop(const struct qm *qm, struct error *err)
{
    takeover_times_note(qm, STEP_STOP_BEGAN);
    if (!service_stop(qm, err) || !mark_set(qm, MARK_BROKER_AHEAD, 0, err))
        return OCF_FAILED;
    takeover_times_note(qm, STEP_STOPPED);
    ahead_hand_over(qm);
    return OCF_SUCCESS;
}

static enum ocf_result observe(const struct qm *qm, struct error *err)
{
    if (starter_runs(qm))
        return OCF_SUCCESS;
    enum service_state state = service_state(qm, NULL);
    if (state == SERVICE_STOPPED && mark_get(qm, MARK_PARKED) != 0)
        return OCF_SUCCESS;
    if (state == SERVICE_STOPPED || state == SERVICE_ISOLATED || resignation_given(qm))
        return OCF_NOT_RUNNING;
    if (state == SERVICE_RESTARTING && !service_restart_overdue(qm))
        return OCF_SUCCESS;
    /* Whether it answers is for mqhad to check, which can tell a hung broker from one that waits. */
    if (state == SERVICE_SERVING && !starter_died(qm)) {
        service_tend(qm);
        return service_restore_addresses(qm, err) ? OCF_SUCCESS : OCF_FAILED;
    }
    error_set(err, FAULT_FAILED, "the broker of %s was left half started or half stopped", qm->name);
    return OCF_FAILED;
}

/* The mark comes before the starter, and goes after the broker. */
static enum ocf_result monitor(const struct qm *qm, struct error *err)
{
    if (mark_get(qm, MARK_BROKER_AHEAD) != 0)
        return OCF_NOT_RUNNING;
    enum ocf_result seen = observe(qm, err);
    return mark_get(qm, MARK_BROKER_AHEAD) != 0 ? OCF_NOT_RUNNING : seen;
}

int main(int argc, char **argv)
{
    static const struct ocf_action actions[] = {
        {"start", start, "timeout=\"660s\""},
        {"stop", stop, "timeout=\"360s\""},
        {"monitor", monitor, "timeout=\"60s\" interval=\"10s\" depth=\"0\""},
        {"reload-agent", set_addresses, "timeout=\"60s\""},
        {NULL, NULL, NULL},
    };
    static const struct ocf_agent agent = {
        .name = "broker",
        .summary = "A queue manager's broker and floating addresses",
        .description =
            "Runs the message broker of an mqha queue manager on the node where its replica is promoted, "
            "and holds its floating addresses there. A broker that ends is started again at once.",
        .parameters =
            "<parameter name=\"addresses\" required=\"0\" reloadable=\"1\">\n"
            "<longdesc lang=\"en\">Floating IPv4 or IPv6 addresses, each as ADDRESS@INTERFACE, separated by "
            "blanks. Changing them does not restart the broker.</longdesc>\n"
            "<shortdesc lang=\"en\">Floating addresses</shortdesc>\n"
            "<content type=\"string\" default=\"\"/>\n"
            "</parameter>\n",
        .validate = validate,
        .actions = actions,
    };
    return ocf_main(&agent, argc, argv);
}
