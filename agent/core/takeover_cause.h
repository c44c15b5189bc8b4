/* Why a queue manager came to this node, and where the time went. Nothing acts on this; it is for history. */
#pragma once

#include "core/facts.h"

enum cause {
    CAUSE_NONE,
    CAUSE_PEER_LOST,
    CAUSE_CHOSEN,
    CAUSE_SHUTDOWN,
    CAUSE_SUSPENDED,
    CAUSE_DISK_FAILED,
    CAUSE_STALLED,
    CAUSE_FAILURES,
    CAUSE_CLIENT_LINK,
    CAUSE_MOVED,
    CAUSE_CONSTRAINT,
    CAUSE_PREFERRED,
    CAUSE_OTHER,
    CAUSE_KINDS
};

/* From the facts as this node becomes primary in the peer's place. */
enum cause takeover_cause(const struct qm_facts *facts);

const char *cause_name(enum cause cause);
const char *cause_words(enum cause cause);
enum cause cause_find(const char *name); /* CAUSE_NONE if there is none of that name */

/* The moments of a takeover, in their order. Files hold them by number, so new ones go last. */
enum step {
    STEP_STOP_BEGAN, /* these three on the node that hands over */
    STEP_STOPPED,
    STEP_DEMOTED,
    STEP_PEER_HEARD, /* these two instead if that node is lost */
    STEP_PEER_LOST,
    STEP_PROMOTE_BEGAN,
    STEP_PRIMARY,
    STEP_MOUNTED,
    STEP_START_BEGAN,
    STEP_READY,
    STEP_SERVING,
    STEP_KINDS
};

/* On one monotonic clock; 0 for a step that was not taken. */
struct steps {
    int64_t at[STEP_KINDS];
};

struct phases {
    int count;
    struct {
        const char *name;
        int64_t ms;
    } each[STEP_KINDS];
};

/* The times between the steps, which add up to the whole. Steps left over from another occasion are ignored,
 * and their time falls to the next phase or, at the beginning, is left out. */
struct phases takeover_phases(const struct steps *steps, enum cause cause, const struct timing *timing);
