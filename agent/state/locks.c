#include "state/locks.h"

#include "base/file.h"
#include "base/paths.h"
#include "state/paths.h"

/* A broker's supervisor outlives an upgrade, so the names do not change. */
static const struct {
    const char *name;
    bool per_qm;
    int wait_ms;
} TABLE[LOCKS] = {
    [LOCK_COMMAND] = {"command.lock", false, 0},
    [LOCK_APPLY] = {"apply-lock", true, 0},
    [LOCK_BACKUP] = {"backup-lock", true, 0},
    [LOCK_ZEROING] = {"zeroing-lock", true, 0},
    [LOCK_DNS] = {"dns-lock", true, 0},
    [LOCK_WITNESS_FILE] = {"witness.lock", false, 20000},
    [LOCK_DEAD_PEER] = {"hang-up.lock", false, 0},
    [LOCK_AHEAD] = {"ahead-lock", true, 60000},
    [LOCK_HOOK] = {"hook-lock", true, 0},
    [LOCK_RELEASE] = {"release", true, 1000},
    [LOCK_REPLICA] = {"lock", true, 60000},
    [LOCK_BEHIND] = {"behind-lock", true, 20000},
    [LOCK_SNAPSHOT] = {"fallback-lock", true, 30000},
    [LOCK_SNAPSHOT_TURN] = {"fallback-turn.lock", false, 30000},
    [LOCK_PARTITION] = {"partition-lock", true, 4000},
    [LOCK_SERVICE] = {"service-lock", true, 5000},
    [LOCK_ADDRESSES] = {"addresses-lock", true, 10000},
    [LOCK_KEYING] = {"keying.lock", false, 1000},
    [LOCK_SEAL] = {"seal.lock", false, 10000},
};

struct text lock_path(const struct qm *qm, enum lock lock)
{
    return TABLE[lock].per_qm ? path_runtime(qm, TABLE[lock].name) : text_of(RUN_DIR "/%s", TABLE[lock].name);
}

int lock_take_within(const struct qm *qm, enum lock lock, int wait_ms, struct error *err)
{
    return file_lock(lock_path(qm, lock).s, wait_ms, err);
}

int lock_take(const struct qm *qm, enum lock lock, struct error *err)
{
    return lock_take_within(qm, lock, TABLE[lock].wait_ms, err);
}

enum lock_state lock_probe(const struct qm *qm, enum lock lock, struct error *err)
{
    if (file_missing(lock_path(qm, lock).s))
        return LOCK_IS_FREE;
    struct error why;
    AUTO_CLOSE int held = lock_take(qm, lock, &why);
    if (held >= 0)
        return LOCK_IS_FREE;
    error_set(err, why.kind, "%s", why.text);
    return why.kind == FAULT_TIMEOUT ? LOCK_IS_HELD : LOCK_IS_UNKNOWN;
}
