/* Waiting for a state, by asking mqhad. */
#pragma once

#include "core/health.h"

#define AWAIT_POLL_MS 100
#define AWAIT_SHORT_MS 60000
#define AWAIT_BROKER_MS (12 * 60 * 1000)

/* Asks for mqhad's report on one queue manager. On failure, all in it is unknown or false. */
bool await_report(const struct qm *qm, struct qm_report *report, struct error *err);

/* `what` completes "gave up waiting for ...". */
typedef bool report_test_fn(const struct qm_report *report);
bool await_qm(const struct qm *qm, report_test_fn *test, int wait_ms, const char *what, struct error *err);

/* Until the broker runs, on that side or (ANY_SIDE) on either, and Pacemaker shows it there. Gives up early,
 * with the reason, if it cannot. */
#define ANY_SIDE (-1)
bool await_running(const struct qm *qm, int side, struct error *err);

/* Until both copies are current, showing progress. It waits for as long as the copy advances. */
bool await_in_sync(const struct qm *qm, struct error *err);

/* Until a new volume has its whole size; see ha/replica/zeroing.h. */
bool await_zeroed(const struct qm *qm, struct error *err);

/* Until it runs on its preferred node, if there is one and nothing prevents or delays that. */
bool await_preferred(const struct qm *qm, const struct group *group, struct error *err);

/* Until mqhad's whole status passes the test. False at the deadline, with no error set. */
typedef bool status_test_fn(const struct pair_report *status);
bool await_status(status_test_fn *test, int wait_ms);

/* Until this node sees both as members of the cluster. */
bool await_group(struct error *err);
