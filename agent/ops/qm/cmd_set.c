/* Changing a queue manager in place. */
#include "base/clock.h"
#include "ops/qm/cmd_qm.h"
#include "programs/cli/await.h"
#include "programs/cli/recovery.h"
#include "programs/cli/terminal.h"
#include "system/pacemaker/cib_edit.h"

static bool set_fail_back(const char *name, int seconds, struct error *err)
{
    SESSION(session);
    const struct cib_qm *cib = recovery_open_for(&session, name, err);
    if (cib == NULL)
        return false;
    struct qm qm = cib->def;
    qm.fail_back_s = seconds;
    if (!session_edit(&qm, cib_put_definition, err))
        return false;
    struct text policy = qm_fail_back_text(seconds);
    struct qm_report report;
    for (int64_t deadline = clock_now() + AWAIT_SHORT_MS; await_report(&qm, &report, NULL);)
        if (text_is(report.fail_back.s, policy.s) || !clock_retry(deadline, AWAIT_POLL_MS))
            break;
    say("The fail-back of %s is %s.", name, policy.s);
    return true;
}

bool op_set(const struct options *options, struct error *err)
{
    const char *const *value = options->value;
    int seconds = 0;
    if (!GIVEN(options, OPT_FAIL_BACK))
        return FAIL(err, FAULT_USAGE, "say what to change; 'mqha set --help' lists it");
    return qm_parse_fail_back(value[OPT_FAIL_BACK], &seconds, err) &&
           set_fail_back(value[OPT_QM], seconds, err);
}
