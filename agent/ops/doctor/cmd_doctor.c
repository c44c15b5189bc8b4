/* Could the other node take over now? */
#include "ops/doctor/cmd_doctor.h"

#include "ops/doctor/live_rules.h"
#include "ops/doctor/run.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/paths.h"

static void print_report(const json_t *report)
{
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(report, "findings"), index, each) {
        const char *qm = json_text(each, "qm");
        say("%s: %s%s%s: %s [%s]", text_is(json_text(each, "severity"), "error") ? "Error" : "Warning",
            json_text(each, "node"), qm[0] != '\0' ? ", " : "", qm, json_text(each, "problem"),
            json_text(each, "check"));
        say("    Fix: %s", json_text(each, "fix"));
    }
    const char *name;
    json_object_foreach (json_object_get(report, "qms"), name, each)
        say("%s %s.", name,
            json_is_true(each)    ? "can fail over"
            : json_is_false(each) ? "cannot fail over"
                                  : "could not be checked in full");
}

bool op_doctor(const struct options *options, struct error *err)
{
    const char *only = options->value[OPT_QM];
    struct qm qm;
    if (only != NULL && !definition_find(only, &qm, err))
        return false;
    if (only != NULL && !qm.replicated)
        return FAIL(err, FAULT_REFUSED, "%s is stand-alone, so it cannot fail over; see 'mqha replicate'",
                    only);
    json_auto_t *checkup = doctor_run(false, err);
    if (checkup == NULL)
        return false;
    struct error why = {
        .text = "one of the appliances could not be checked in full; see the findings, or try again"};
    json_auto_t *status = daemon_status(&why);
    json_auto_t *report = live_rules_judge(status, checkup, only);
    const json_t *answer = json_object_get(report, "can_fail_over");
    if (GIVEN(options, OPT_JSON)) {
        say_json(report);
    } else {
        print_report(report);
        if (json_is_true(answer) && only == NULL)
            say("The pair is ready to fail over.");
    }
    if (json_is_false(answer))
        return FAIL(err, FAULT_FAILED, "%s is not ready to fail over; each error names its fix",
                    only != NULL ? only : "the pair");
    return json_is_true(answer) || FAIL(err, FAULT_UNAVAILABLE, "cannot tell: %s", why.text);
}
