/* Why the clients of a queue manager are not served, in the words that users see. */
#pragma once

#include "base/text.h"

enum outage {
    OUTAGE_UNKNOWN, /* this node cannot tell whether they are */
    OUTAGE_NONE,

    OUTAGE_ENDED,
    OUTAGE_SHUT_DOWN,
    OUTAGE_STARTING,
    OUTAGE_NO_COPY,
    OUTAGE_FAILURES,
    OUTAGE_NO_NODE,
    OUTAGE_CLIENT_LINK,
    OUTAGE_DISK_FAILED,

    /* The causes of a stall; see core/stall.h. */
    OUTAGE_CUT_OFF,
    OUTAGE_FROZEN,
    OUTAGE_DISK,
    OUTAGE_PEER_DISK,
    OUTAGE_BOTH_DISKS,
    OUTAGE_LINK,
    OUTAGE_ROOT_DISK,
    OUTAGE_FILESYSTEM,
    OUTAGE_DAMAGE,
    OUTAGE_SPACE,
    OUTAGE_MEMORY,
    OUTAGE_BROKER,
    OUTAGE_UNREACHABLE,

    OUTAGE_KINDS
};

/* The word in JSON and between the nodes, which never changes. Any other is found as OUTAGE_UNKNOWN. */
const char *outage_name(enum outage outage);
enum outage outage_find(const char *name);

/* Clients are not served, and no operator asked for that. */
bool outage_unplanned(enum outage outage);

/* `node` is the one at fault, or else the primary. Both are "" where there is nothing to say. */
struct text outage_reason(enum outage outage, const char *qm, const char *node);
struct text outage_fix(enum outage outage, const char *qm, const char *node);
