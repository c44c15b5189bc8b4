#include "programs/cli/await.h"

#include "base/clock.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "system/drbd/control.h"

#define HOPELESS_MS 8000
#define STALL_MS 60000
#define NO_LINK_MS 20000
#define PROGRESS_EVERY_MS 2000
#define GROUP_WAIT_MS 180000

json_t *report_of(const struct qm *qm, struct error *err)
{
    json_auto_t *status = daemon_status(err);
    json_t *report = json_object_get(json_object_get(status, "qms"), qm->name);
    if (status != NULL && report == NULL)
        error_set(err, FAULT_NOT_FOUND, "this appliance has no copy of %s; 'mqha clean %s' makes one",
                  qm->name, qm->name);
    return json_incref(report);
}

const json_t *report_side(const json_t *report, enum side side)
{
    return json_object_get(report, side == SELF ? "local" : "remote");
}

bool report_says(const json_t *report, enum side side, const char *flag)
{
    return json_flag(report_side(report, side), flag);
}

bool report_primary(const json_t *report, enum side side)
{
    return text_is(json_text(report_side(report, side), "role"), role_name(ROLE_PRIMARY));
}

static bool give_up(const struct qm *qm, const char *what, const json_t *report, struct error *err)
{
    const char *failure = json_text(report_side(report, SELF), "failure");
    if (failure[0] == '\0')
        failure = json_text(report_side(report, PEER), "failure");
    return FAIL(err, FAULT_TIMEOUT, "gave up waiting for %s%s%s; see 'mqha status %s'", what,
                failure[0] != '\0' ? ": " : "", failure, qm->name);
}

bool await_qm(const struct qm *qm, report_test_fn *test, int wait_ms, const char *what, struct error *err)
{
    int64_t deadline = clock_now() + wait_ms;
    for (;;) {
        json_auto_t *report = report_of(qm, err);
        if (report != NULL && test(report))
            return true;
        if (!clock_retry(deadline, AWAIT_POLL_MS))
            return report != NULL && give_up(qm, what, report, err);
    }
}

static bool could_run(const json_t *report, enum side side)
{
    return report_says(report, side, "eligible") && !report_says(report, side, "blocked");
}

bool await_running(const struct qm *qm, int side, struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_BROKER_MS;
    for (int64_t hope = clock_now();;) {
        json_auto_t *report = report_of(qm, err);
        for (int each = SELF; each <= PEER; each++) {
            if (side != ANY_SIDE && side != each)
                continue;
            if (report_says(report, each, "running") && (each == PEER || report_primary(report, SELF))) {
                say("%s is running on %s.", qm->name, json_text(report_side(report, each), "node"));
                return true;
            }
            if (could_run(report, each) && text_is(json_text(report, "control"), "Enabled"))
                hope = clock_now();
        }
        if (clock_now() - hope > HOPELESS_MS && json_text(report, "waiting")[0] != '\0')
            return FAIL(err, FAULT_REFUSED, "%s cannot start here: %s", qm->name,
                        json_text(report, "waiting"));
        if (clock_now() - hope > HOPELESS_MS || !clock_retry(deadline, AWAIT_POLL_MS))
            return report != NULL && give_up(qm, "the broker to start", report, err);
    }
}

bool await_in_sync(const struct qm *qm, struct error *err)
{
    int64_t advanced = clock_now();
    int64_t shown = advanced - PROGRESS_EVERY_MS / 2;
    int64_t least = INT64_MAX;
    for (struct replica state;; clock_sleep(2 * AWAIT_POLL_MS)) {
        json_auto_t *report = report_of(qm, NULL);
        if (json_flag(report, "in_sync"))
            return true;
        if (!drbd_state(drbd_of(qm), &state, err))
            return false;
        if (replica_synchronizing(&state) && state.out_of_sync_kb < least) {
            least = state.out_of_sync_kb;
            advanced = clock_now();
        }
        if (replica_synchronizing(&state) && clock_now() - shown >= PROGRESS_EVERY_MS) {
            say("Synchronizing %s: %s to go.", qm->name, text_bytes((uint64_t)state.out_of_sync_kb << 10).s);
            shown = clock_now();
        }
        if (!replica_replicating(&state) && clock_now() - advanced > NO_LINK_MS)
            return FAIL(err, FAULT_UNAVAILABLE, "%s is not replicating; check the replication link",
                        qm->name);
        if (clock_now() - advanced > STALL_MS)
            return give_up(qm, "the copies to be synchronized", report, err);
    }
}

bool await_preferred(const struct qm *qm, const struct group *group, struct error *err)
{
    json_auto_t *report = report_of(qm, err);
    if (report == NULL)
        return false;
    enum side side = qm->preferred == group->self.id ? SELF : PEER;
    if (!text_is(json_text(report, "control"), "Enabled"))
        return true;
    bool free_to_go = qm->preferred != 0 && json_flag(report, "in_sync") &&
                      !json_flag(report, "fail_back_held") && !report_says(report, side, "blocked") &&
                      json_array_size(json_object_get(report, "constraints")) == 0;
    return await_running(qm, free_to_go ? (int)side : ANY_SIDE, err);
}

bool await_status(status_test_fn *test, const char *wanted, int wait_ms)
{
    int64_t deadline = clock_now() + wait_ms;
    do {
        json_auto_t *status = daemon_status(NULL);
        if (status != NULL && test(status, wanted))
            return true;
    } while (clock_retry(deadline, AWAIT_POLL_MS));
    return false;
}

static bool both_members(const json_t *status, const char *unused)
{
    (void)unused;
    int members = 0;
    size_t index;
    json_t *node;
    json_array_foreach (json_object_get(status, "nodes"), index, node)
        members +=
            text_is(json_text(node, "state"), "Online") || text_is(json_text(node, "state"), "Standby");
    return members == 2;
}

bool await_group(struct error *err)
{
    if (await_status(both_members, NULL, GROUP_WAIT_MS))
        return true;
    return FAIL(err, FAULT_TIMEOUT,
                "the appliances did not see each other within %d s; let UDP ports 5405 and 5406 pass on the "
                "heartbeat links, or undo this with 'mqha unpair' on each",
                GROUP_WAIT_MS / 1000);
}
