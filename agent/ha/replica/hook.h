/* What this node does when the DRBD module calls one of its handlers. */
#pragma once

#include "core/qm.h"

/* What DRBD makes of the exit status of fence-peer. Its 5, "peer unreachable", also resumes I/O, without
 * any proof, and is never used. */
enum {
    HOOK_LEAVE_FROZEN = 1,
    HOOK_PEER_INCONSISTENT = 3,
    HOOK_PEER_OUTDATED = 4,
    HOOK_OUTDATE_SELF = 6,
};

/* Returns the exit status. After before-resync-target, any but 0 makes DRBD drop the connection. */
int hook_run(const struct qm *qm, const char *handler);

/* Has DRBD call fence-peer again, if this primary is frozen and the last call has failed or died. */
bool hook_rerun(const struct qm *qm, struct error *err);
