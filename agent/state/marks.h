/* Small facts about one queue manager on this node, a file each, off the replicated volume. */
#pragma once

#include "base/json.h"
#include "core/facts.h"

/* The table in marks.c says what each means, and whether it survives a reboot. */
enum mark {
    MARK_BEHIND,
    MARK_MUST_OUTDATE,
    MARK_YIELDED,
    MARK_RESTORED,
    MARK_DIFFERS,
    MARK_THAWED,
    MARK_RESIGNED,
    MARK_FORCING,
    MARK_MUTED,
    MARK_PROVISIONED,
    MARK_PREFERRED,
    MARK_SETTLED,
    MARK_LAST_IN_SYNC,
    MARK_REFUSED,
    MARK_DROPPED,
    MARK_DISK_STALLED,
    MARK_VOLUME_STALLED,
    MARK_PARKED,
    MARK_OUT_OF_MEMORY,
    MARK_LACKING,
    MARK_GAVE_UP,
    MARK_MAY_RESTART,
    MARK_MAY_HAND_OVER,
    MARK_MAY_GIVE_WAY,
    MARK_REPLICA_AHEAD,
    MARK_BROKER_AHEAD,
    MARK_HANDED_OVER,
    MARK_ZEROING,
    MARK_FALLBACK,
    MARK_FALLBACK_WANTED,
    MARK_FALLBACK_READY,
    MARK_CAPTURED,
    MARK_EPOCH,
    MARK_KINDS
};

/* The values of MARK_RESIGNED. Either keeps a broker from starting. */
enum {
    RESIGNATION_BEGUN = 1,
    RESIGNATION_GIVEN,
};

/* The values of MARK_LACKING. */
enum {
    LACK_STORAGE = 1, /* the replica's volume, DRBD's module, or room for DRBD's files */
    LACK_PORT,
};

/* 0 is the absence of a mark. One that cannot be read has the value with which a caller refuses what is
 * unsafe. */
int64_t mark_get(const struct qm *qm, enum mark mark);

/* For a caller that gives up data if the mark is set, and so may not guess: this fails if it cannot tell. */
bool mark_check(const struct qm *qm, enum mark mark, bool *set, struct error *err);

/* For a mark on which safety does not depend. */
bool mark_set(const struct qm *qm, enum mark mark, int64_t value, struct error *err);

/* For a safety mark, and only from the file that owns it, which tests/check-layers checks. Each change and
 * each failure is logged. `reason` completes "because ...". */
bool mark_change(const struct qm *qm, enum mark mark, int64_t value, const char *reason, struct error *err);

/* A record that exists and cannot be read bars both copies. */
struct partition partition_load(const struct qm *qm);
bool partition_save(const struct qm *qm, const struct partition *partition, struct error *err);

json_t *partition_to_json(const struct partition *partition);
struct partition partition_from_json(const json_t *object);

struct marks marks_load(const struct qm *qm);
bool marks_clear_all(const struct qm *qm, struct error *err);
