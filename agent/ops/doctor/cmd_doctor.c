/* Could the other node take over now? */
#include "ops/doctor/cmd_doctor.h"

#include "core/health.h"
#include "ha/dr/files.h"
#include "ops/doctor/finding.h"
#include "ops/doctor/live_rules.h"
#include "ops/doctor/run.h"
#include "ops/status/survey.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/definitions.h"

static void print_report(const struct pair_report *report, const char *only)
{
    static const char *const answers[] = {[ANSWER_UNKNOWN] = "could not be checked in full",
                                          [ANSWER_YES] = "can fail over",
                                          [ANSWER_NO] = "cannot fail over"};
    for (int i = 0; i < report->finding_count; i++) {
        const struct finding_report *each = &report->findings[i];
        say("%s: %s%s%s: %s [%s]",
            each->planned                   ? "Planned"
            : each->severity == LEVEL_ERROR ? "Error"
                                            : "Warning",
            each->node, each->qm[0] != '\0' ? ", " : "", each->qm, each->problem, each->check);
        say("    Fix: %s", each->fix);
    }
    for (const struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++)
        if (only == NULL || text_is(qm->name, only))
            say("Clients of %s served: %s", qm->name, health_served(&qm->clients).s);
    for (const struct qm_report *qm = report->qms; qm < report->qms + report->qm_count; qm++)
        if (only == NULL || text_is(qm->name, only))
            say("%s %s.", qm->name, answers[qm->can_fail_over]);
    if (report->can_fail_over == ANSWER_YES && only == NULL)
        say("The pair is ready to fail over.");
}

static void print_json(const struct pair_report *report, const char *only)
{
    json_auto_t *all = report_to_json(report);
    json_t *answers = must(json_object());
    json_t *clients = must(json_object());
    FOR_EACH_MEMBER (json_object_get(all, "qms"), name, qm) {
        if (only != NULL && !text_is(name, only))
            continue;
        json_object_set(answers, name, json_object_get(qm, "can_fail_over"));
        json_object_set(clients, name, json_object_get(qm, "clients"));
    }
    json_auto_t *part =
        must(json_pack("{sO sO sO so so}", "can_fail_over", json_object_get(all, "can_fail_over"), "checked",
                       json_object_get(all, "checked"), "findings", json_object_get(all, "findings"), "qms",
                       answers, "clients", clients));
    say_json(part);
}

/* It does not stand in the way of a takeover, so it is only ever a warning. */
static void add_dr_findings(struct pair_report *report, const char *only)
{
    json_auto_t *list = must(json_array());
    struct text host = survey_host();
    FOR_EACH_DEFINITION (qm) {
        struct dr_report dr = dr_report_load(qm);
        if (dr.problem.s[0] != '\0' && (only == NULL || text_is(only, qm->name)))
            finding_add(&(struct findings){list, host.s, qm->name}, CHECK_DR, WEIGHT_WARNING,
                        text_of("disaster recovery: %s", dr.problem.s).s,
                        dr.fix.s[0] != '\0' ? dr.fix.s : "see 'mqha status' and 'journalctl -u mqha-dr'");
    }
    FOR_EACH_ITEM (list, index, finding)
        report_add_finding(report, finding, LEVEL_WARNING);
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
    AUTO_REPORT struct pair_report *report = daemon_status(&why);
    if (report == NULL)
        report = report_new();
    live_rules_judge(report, checkup, only);
    add_dr_findings(report, only);
    if (GIVEN(options, OPT_JSON))
        print_json(report, only);
    else
        print_report(report, only);
    if (report->can_fail_over == ANSWER_NO)
        return FAIL(err, FAULT_FAILED, "%s is not ready to fail over; each finding names its fix",
                    only != NULL ? only : "the pair");
    return report->can_fail_over == ANSWER_YES || FAIL(err, FAULT_UNAVAILABLE, "cannot tell: %s", why.text);
}
