/* The parts of the protocol that the model can leave out, one at a time, to show that each is needed. */
#pragma once

#include <stdbool.h>

enum safeguard {
    GUARD_NONE,
    GUARD_CLAIM,
    GUARD_COMPARE,
    GUARD_NEW_EPOCH,
    GUARD_NO_RECORD,
    GUARD_HIGHEST_EPOCH,
    GUARD_RECORD_FIRST,
    GUARD_RELEASE_WORD,
    GUARD_BEHIND_BARS,
    GUARD_BEHIND_RESYNC,
    GUARD_BEHIND_ATTACH,
    GUARD_BEHIND_CONFIRM,
    GUARD_PEERS_WORD,
    GUARD_MARK_LOCK,
    GUARD_DISKLESS_SILENT,
    GUARD_PROMOTION_ALONE,
    GUARD_DURABLE_CONFIRM,
    GUARD_FRESH_READ,
    GUARD_KILL_FIRST,
    GUARD_MUTE,
    GUARD_YIELD,
    GUARD_DISK_HANGS_UP,
    GUARD_LOOK_AGAIN,
    GUARD_NO_RESTART,
    GUARD_STAY_YIELDED,
    GUARD_MUTE_REFUSED,
    GUARD_ATTACH_SECONDARY,
    GUARD_OUTDATE_YIELDED,
    GUARD_DISKLESS_APART,
    GUARD_CLAIM_AGAIN,
    GUARD_NO_SELF_OUTDATE,
    GUARD_PROMOTION_LOCK,
    GUARD_BEHIND_REATTACH,
    GUARD_FORCE_ENDS,
    GUARD_COUNT
};

struct safeguard_entry {
    const char *name;
    int hole; /* 1 to 5, or 0 for the record's own rules */
    const char *rule;
    const char *script;  /* faults that show the need for it, as in struct rules */
    bool partition_only; /* it prevents a partition, and for the others only worse counts */
};

extern const struct safeguard_entry SAFEGUARDS[GUARD_COUNT];

#define HOLE_COUNT 5
extern const char *const HOLES[HOLE_COUNT + 1];
