/* Running the broker's own tools, and restarting it. */
#include <unistd.h>

#include "ha/service/cmd_service.h"
#include "ops/admin/cmd_admin.h"
#include "ops/admin/relay.h"
#include "ops/admin/running.h"
#include "programs/cli/audit.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "state/definitions.h"
#include "system/broker/tool.h"

struct invocation {
    const struct launch *launch;
    const struct command_line *command;
};

static bool become_tool(void *context, struct error *err)
{
    const struct invocation *invocation = context;
    return tool_exec(invocation->launch, invocation->command, err);
}

bool op_exec(const struct options *options, struct error *err)
{
    struct qm qm;
    struct plan plan;
    COMMAND_LINE(command);
    if (!definition_find(options->value[OPT_QM], &qm, err) || !broker_need_volume(&qm, err))
        return false;
    json_auto_t *files = running_plan(&qm, &plan, err);
    if (files == NULL || !tool_command(&plan.launch, plan.tls, options->rest, &command, err))
        return false;
    int code = relay_run(become_tool, &(struct invocation){&plan.launch, &command}, err);
    if (code <= 0)
        return code == 0;
    error_set(err, FAULT_FAILED, "the tool exited with %d", code);
    audit_end(err);
    _exit(code);
}

bool op_restart(const struct options *options, struct error *err)
{
    struct qm qm;
    const struct cib_qm *cib;
    SESSION(session);
    if (!recovery_open(&session, err) || !session_find(&session, options->value[OPT_QM], &qm, &cib, err))
        return false;
    bool here = running_here(&qm);
    if (!here && (cib == NULL || !cib->on[PEER].broker_running))
        return FAIL(err, FAULT_REFUSED, "%s is not running; start it with 'mqha start %s'", qm.name, qm.name);
    say("Restarting the broker of %s%s%s.", qm.name, here ? "" : " on ",
        here ? "" : session_name(&session, PEER));
    if (!(here ? broker_restart(cib, &qm, err) : session_do(&session, PEER, REQUEST_RESTART, &qm, NULL, err)))
        return false;
    say("%s is running.", qm.name);
    return true;
}
