#include "ops/doctor/finding.h"
#include "ops/doctor/suspend_check.h"
#include "tests/unit/check.h"

/* QM1 is Normal and runs here, on alpha, but for these changes to its report. */
static struct pair_report *status_with(const char *peer_state, const char *changes)
{
    json_t *qm = must(json_pack("{ss ss ss sb s{ss ss sb sb} s{ss ss sb}}", "name", "QM1", "control",
                                "Enabled", "status", "Normal", "replicating", true, "local", "role",
                                "Primary", "disk", "UpToDate", "eligible", true, "running", true, "remote",
                                "role", "Secondary", "disk", "UpToDate", "eligible", true));
    struct text text = text_of("{%s}", changes);
    for (char *c = text.s; *c != '\0'; c++)
        *c = *c == '\'' ? '"' : *c;
    json_auto_t *changed = must(json_loads(text.s, 0, NULL));
    json_object_update_recursive(qm, changed);
    json_auto_t *status = must(json_pack("{s[{ss ss} {ss ss}] s{so}}", "nodes", "name", "alpha", "state",
                                         "Online", "name", "beta", "state", peer_state, "qms", "QM1", qm));
    return report_from_json(status);
}

#define STANDBY_HERE "'local': {'role': 'Secondary', 'running': false}, "

TEST(the_state_refuses_only_what_would_stop_a_service)
{
    static const struct {
        const char *peer;
        const char *changes;
        const char *why; /* NULL if it may be suspended */
    } rows[] = {
        {"Online", "", NULL},
        {"Online", "'witness': {'state': 'unavailable'}", NULL},
        {"Online", "'local': {'disk': 'Diskless'}", NULL},
        {"Offline", "", "not in the cluster"},
        {"Standby", "", "mqha resume"},
        {"Offline", "'control': 'Disabled'", NULL},
        {"Online", "'replicating': false, 'status': 'Partitioned'", "'Partitioned'"},
        {"Online", "'remote': {'disk': 'Inconsistent'}", "may not be promoted"},
        {"Online", "'remote': {'eligible': false}", "may not be promoted"},
        {"Online", "'remote': {'blocked': true, 'blocked_by_failures': true}", "mqha clean QM1"},
        {"Online", "'remote': {'blocked': true}", "constraint"},
        {"Online", "'remote': {'clients_cut_off': true}", "cable"},
        {"Online", "'local': {'clients_cut_off': true}, 'remote': {'clients_cut_off': true}", NULL},
        {"Online", STANDBY_HERE "'remote': {'role': 'Primary'}", NULL},
        {"Offline", STANDBY_HERE "'remote': {'role': 'Primary', 'eligible': false}", NULL},
        {"Online",
         STANDBY_HERE "'replicating': false, 'remote': {'role': 'None', 'disk': 'Unknown', 'running': true}",
         NULL},
        {"Online", STANDBY_HERE "'remote': {'role': 'Primary', 'disk': 'Diskless'}", "this appliance's disk"},
        {"Offline", STANDBY_HERE "'remote': {'role': 'None'}", "not in the cluster"},
        {"Offline", "'local': {'role': 'Secondary', 'eligible': false}, 'remote': {'role': 'None'}", NULL},
        /* The step before a fall-back: nothing is served from a failed disk and half a copy. */
        {"Online", "'local': {'disk': 'Diskless'}, 'remote': {'disk': 'Inconsistent', 'eligible': false}",
         NULL},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%s, %s", rows[i].peer, rows[i].changes);
        AUTO_REPORT struct pair_report *status = status_with(rows[i].peer, rows[i].changes);
        struct text obstacle = suspend_check_obstacle(status, NULL);
        if (rows[i].why == NULL) {
            CHECK_TEXT(obstacle.s, "");
            continue;
        }
        CHECK(suspend_check_needed(status));
        CHECK_HAS(obstacle.s, "beta could not take over QM1: ");
        CHECK_HAS(obstacle.s, rows[i].why);
    }
}

TEST(of_doctors_findings_only_the_fatal_ones_of_the_peer_count)
{
    static const struct {
        enum check check;
        enum weight weight;
        const char *node;
        const char *qm;
        bool refused;
    } rows[] = {
        {CHECK_BROKER, WEIGHT_BARS_NODE, "beta", "QM1", true},
        {CHECK_PROGRAMS, WEIGHT_BARS_NODE, "beta", NULL, true},
        {CHECK_FENCING, WEIGHT_BARS_BOTH, "alpha", NULL, true},
        {CHECK_BROKER_VERSION, WEIGHT_BARS_NODE, "beta", "QM1", true},
        {CHECK_BROKER_VERSION, WEIGHT_WARNING, "beta", "QM1", false},
        {CHECK_BROKER, WEIGHT_BARS_NODE, "alpha", "QM1", false},
        {CHECK_BROKER, WEIGHT_BARS_NODE, "beta", "QM2", false},
        {CHECK_NEXT_KERNEL, WEIGHT_BARS_NODE, "beta", NULL, false},
        {CHECK_WITNESS, WEIGHT_BARS_NODE, "beta", NULL, false},
        {CHECK_PEER, WEIGHT_BARS_NODE, "beta", NULL, false},
        {CHECK_MQHA_VERSION, WEIGHT_WARNING, "beta", NULL, false},
    };
    AUTO_REPORT struct pair_report *status = status_with("Online", "");
    for (size_t i = 0; i < COUNT(rows); i++) {
        check_row("%zu", i);
        json_auto_t *checkup = must(json_pack("{s[]}", "findings"));
        finding_add(&(struct findings){json_object_get(checkup, "findings"), rows[i].node, rows[i].qm},
                    rows[i].check, rows[i].weight, "the fault", "its fix");
        CHECK_TEXT(suspend_check_obstacle(status, checkup).s,
                   rows[i].refused ? "beta could not take over QM1: the fault; its fix" : "");
    }
}
