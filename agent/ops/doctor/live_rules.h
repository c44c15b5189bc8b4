/* "Could the other node take over now?", from mqhad's status as it is now and the last checkup
 * (ops/doctor/run.h). No I/O. Either may be NULL, and the answer is then never yes.
 *
 * A fault of the node that serves does not prevent a takeover, so it is shown as a warning. An ended queue
 * manager cannot fail over, and does not count for the pair. */
#ifndef MQHA_OPS_DOCTOR_LIVE_RULES_H
#define MQHA_OPS_DOCTOR_LIVE_RULES_H

#include "base/json.h"
#include "base/text.h"

/* {can_fail_over, checked, findings, qms: {NAME: can_fail_over}}, with errors first. null is unknown.
 * only: the name of the one queue manager to speak of, or NULL. */
json_t *live_rules_judge(json_t *status, const json_t *checkup, const char *only);

struct standing_fault {
    bool known;       /* false if there may be one that the checkup could not see */
    bool excused;     /* a condition that has its own notice prevents a takeover anyway */
    struct text text; /* of the first that has none, or "" */
    uint64_t key;     /* the same for the same check on the same node */
};
struct standing_fault live_rules_standing_fault(json_t *status, const json_t *checkup, const char *qm);

/* For one that is too old: its findings stand, but it can no longer give a yes. */
void live_rules_distrust(json_t *checkup);

/* After a change in the state of the pair: drops the findings that it may have ended. Where one was an error,
 * the answer is unknown until the next checkup. */
void live_rules_forget_passing(json_t *checkup);

#endif
