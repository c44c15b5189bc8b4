#include "programs/cli/await.h"

#include "base/clock.h"
#include "ha/peer/client.h"
#include "programs/cli/terminal.h"
#include "state/control/client.h"
#include "state/marks.h"
#include "system/drbd/control.h"

#define HOPELESS_MS 8000
#define STALL_MS 60000
#define NO_LINK_MS 20000
#define PROGRESS_EVERY_MS 2000
#define ZEROING_MS_PER_MB 1000
#define GROUP_WAIT_MS 180000

bool await_report(const struct qm *qm, struct qm_report *report, struct error *err)
{
    AUTO_REPORT struct pair_report *status = daemon_status(err);
    const struct qm_report *found = report_find(status, qm->name);
    *report = found != NULL ? *found : (struct qm_report){0};
    if (status != NULL && found == NULL)
        error_set(err, FAULT_NOT_FOUND, "this appliance has no copy of %s; 'mqha clean %s' makes one",
                  qm->name, qm->name);
    return found != NULL;
}

static bool give_up(const struct qm *qm, const char *what, const struct qm_report *report, struct error *err)
{
    const char *failure = report->on[report->on[SELF].failure.s[0] != '\0' ? SELF : PEER].failure.s;
    return FAIL(err, FAULT_TIMEOUT, "gave up waiting for %s%s%s; see 'mqha status %s'", what,
                failure[0] != '\0' ? ": " : "", failure, qm->name);
}

bool await_qm(const struct qm *qm, report_test_fn *test, int wait_ms, const char *what, struct error *err)
{
    int64_t deadline = clock_now() + wait_ms;
    for (struct qm_report report;;) {
        bool known = await_report(qm, &report, err);
        if (known && test(&report))
            return true;
        if (!clock_retry(deadline, AWAIT_POLL_MS))
            return known && give_up(qm, what, &report, err);
    }
}

bool await_running(const struct qm *qm, int side, struct error *err)
{
    int64_t deadline = clock_now() + AWAIT_BROKER_MS;
    for (int64_t hope = clock_now();;) {
        struct qm_report report;
        bool known = await_report(qm, &report, err);
        for (int each = SELF; each <= PEER; each++) {
            if (side != ANY_SIDE && side != each)
                continue;
            if (report.on[each].running && !report.ahead && (each == PEER || health_primary(&report, SELF))) {
                say("%s is running on %s.", qm->name, report.on[each].node);
                return true;
            }
            if (health_could_run(&report, each) && report.control == CONTROL_ENABLED)
                hope = clock_now();
        }
        if (clock_now() - hope > HOPELESS_MS && report.waiting.s[0] != '\0')
            return FAIL(err, FAULT_REFUSED, "%s cannot start here: %s", qm->name, report.waiting.s);
        const struct text *failure = &report.on[side == ANY_SIDE ? SELF : side].failure;
        if (clock_now() - hope > HOPELESS_MS && failure->s[0] != '\0')
            return FAIL(err, FAULT_FAILED, "the broker failed to start: %s; see 'mqha status %s'", failure->s,
                        qm->name);
        if (clock_now() - hope > HOPELESS_MS || !clock_retry(deadline, AWAIT_POLL_MS))
            return known && give_up(qm, "the broker to start", &report, err);
    }
}

bool await_in_sync(const struct qm *qm, struct error *err)
{
    int64_t advanced = clock_now(), linked = advanced;
    int64_t shown = advanced - PROGRESS_EVERY_MS / 2;
    struct replica before = {.out_of_sync_kb = INT64_MAX};
    for (struct replica state;; clock_sleep(2 * AWAIT_POLL_MS)) {
        struct qm_report report;
        if (await_report(qm, &report, NULL) && report.in_sync)
            return true;
        if (!drbd_state(drbd_of(qm), &state, err))
            return false;
        if (replica_synchronizing(&state)) {
            advanced = resync_advanced(&before, &state) ? clock_now() : advanced;
            before = state;
        }
        if (replica_synchronizing(&state) && clock_now() - shown >= PROGRESS_EVERY_MS) {
            say("Synchronizing %s: %s to go.", qm->name, text_bytes((uint64_t)state.out_of_sync_kb << 10).s);
            shown = clock_now();
        }
        /* mqhad mends a stalled resync by connecting again, which is no fault of the link. */
        linked = replica_replicating(&state) ? clock_now() : linked;
        if (clock_now() - linked > NO_LINK_MS)
            return FAIL(err, FAULT_UNAVAILABLE, "%s is not replicating; check the replication link",
                        qm->name);
        if (clock_now() - advanced > STALL_MS)
            return FAIL(err, FAULT_TIMEOUT,
                        "gave up waiting for the copies to be synchronized; see 'mqha status %s'", qm->name);
    }
}

static bool being_zeroed(const struct qm *qm)
{
    struct group group;
    struct replica state;
    /* Whatever waits for this needs both copies too, and says so. */
    if (!drbd_state(drbd_of(qm), &state, NULL) || !replica_replicating(&state))
        return false;
    if (state.role == ROLE_PRIMARY)
        return mark_get(qm, MARK_ZEROING) != 0;
    json_auto_t *request = peer_request(REQUEST_DESCRIBE, qm);
    json_auto_t *reply = group_load(&group, NULL) ? peer_ask(&group, request, NULL, NULL) : NULL;
    return json_flag(reply, "zeroing");
}

bool await_zeroed(const struct qm *qm, struct error *err)
{
    if (!qm->replicated || !being_zeroed(qm))
        return true;
    say("Waiting until the rest of the new volume of %s is zeroed; 'mqha status %s' shows its size so far.",
        qm->name, qm->name);
    for (int64_t deadline = clock_now() + AWAIT_SHORT_MS + qm->size_mb * ZEROING_MS_PER_MB; being_zeroed(qm);)
        if (!clock_retry(deadline, 10 * AWAIT_POLL_MS))
            return FAIL(err, FAULT_TIMEOUT, "the zeroing of %s has stalled; check both disks", qm->name);
    return true;
}

bool await_preferred(const struct qm *qm, const struct group *group, struct error *err)
{
    struct qm_report report;
    if (!await_report(qm, &report, err))
        return false;
    enum side side = qm->preferred == group->self.id ? SELF : PEER;
    if (report.control != CONTROL_ENABLED)
        return true;
    bool free_to_go = qm->preferred != 0 && qm->fail_back_s == 0 && report.in_sync &&
                      !report.fail_back_held && !report.on[side].blocked && report.constraint_count == 0;
    return await_running(qm, free_to_go ? (int)side : ANY_SIDE, err);
}

bool await_status(status_test_fn *test, int wait_ms)
{
    int64_t deadline = clock_now() + wait_ms;
    do {
        AUTO_REPORT struct pair_report *status = daemon_status(NULL);
        if (status != NULL && test(status))
            return true;
    } while (clock_retry(deadline, AWAIT_POLL_MS));
    return false;
}

static bool both_members(const struct pair_report *status)
{
    for (int side = SELF; side <= PEER; side++)
        if (status->nodes[side].state != NODE_ONLINE && status->nodes[side].state != NODE_STANDBY)
            return false;
    return true;
}

bool await_group(struct error *err)
{
    if (await_status(both_members, GROUP_WAIT_MS))
        return true;
    return FAIL(err, FAULT_TIMEOUT,
                "the appliances did not see each other within %d s; let UDP ports 5405 and 5406 pass on the "
                "heartbeat links, or undo this with 'mqha unpair' on each",
                GROUP_WAIT_MS / 1000);
}
