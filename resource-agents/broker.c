/* ocf:mqha:broker */
#include "ha/replica/resignation.h"
#include "ha/replica/volume_repair.h"
#include "ha/service/addresses.h"
#include "ha/service/connections.h"
#include "ha/service/handoff.h"
#include "ha/service/restart.h"
#include "ha/service/service.h"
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
    struct endpoint addresses[QM_ADDRESS_MAX];
    int count;
    return endpoints_parse(ocf_parameter("addresses"), addresses, QM_ADDRESS_MAX, &count, err) &&
                   addresses_set(qm, addresses, count, err)
               ? OCF_SUCCESS
               : OCF_FAILED;
}

/* The addresses come last, so that no client meets a broker that is still loading. */
static enum ocf_result start(const struct qm *qm, struct error *err)
{
    struct group group;
    const char *node = ocf_parameter("CRM_meta_on_node");
    if (node == NULL && !group_load(&group, err))
        return OCF_NOT_INSTALLED;
    takeover_times_note(qm, STEP_START_BEGAN);
    if (!volume_repair(qm, err))
        return OCF_FAILED;
    mark_set(qm, MARK_LACKING, 0, NULL);
    if (!service_start(qm, node != NULL ? node : group.self.name, err)) {
        if (service_port_taken(qm))
            mark_set(qm, MARK_LACKING, LACK_PORT, NULL);
        if (err->kind == FAULT_UNAVAILABLE || err->kind == FAULT_NOT_FOUND)
            return OCF_NOT_INSTALLED;
        return !service_port_taken(qm) && handoff_lacks_room(qm) && service_stop(qm, NULL) && restart_park(qm)
                   ? OCF_SUCCESS
                   : OCF_FAILED;
    }
    takeover_times_note(qm, STEP_READY);
    json_auto_t *stranded = connections_load(qm);
    if (set_addresses(qm, err) != OCF_SUCCESS)
        return OCF_FAILED;
    takeover_times_note(qm, STEP_SERVING);
    connections_reset(stranded);
    return OCF_SUCCESS;
}

static enum ocf_result stop(const struct qm *qm, struct error *err)
{
    takeover_times_note(qm, STEP_STOP_BEGAN);
    if (!service_stop(qm, err))
        return OCF_FAILED;
    takeover_times_note(qm, STEP_STOPPED);
    return OCF_SUCCESS;
}

static enum ocf_result monitor(const struct qm *qm, struct error *err)
{
    enum service_state state = service_state(qm, NULL);
    if (state == SERVICE_STOPPED && mark_get(qm, MARK_PARKED) != 0)
        return OCF_SUCCESS;
    if (state == SERVICE_STOPPED || state == SERVICE_ISOLATED || resignation_given(qm))
        return OCF_NOT_RUNNING;
    if (state == SERVICE_RESTARTING && !service_restart_overdue(qm))
        return OCF_SUCCESS;
    /* Whether it answers is for mqhad to check, which can tell a hung broker from one that waits. */
    if (state == SERVICE_SERVING) {
        service_tend(qm);
        return service_restore_addresses(qm, err) ? OCF_SUCCESS : OCF_FAILED;
    }
    error_set(err, FAULT_FAILED, "the broker of %s was left half started or half stopped", qm->name);
    return OCF_FAILED;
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
