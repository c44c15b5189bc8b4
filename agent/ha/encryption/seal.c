#include "ha/encryption/seal.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "state/locks.h"
#include "system/net/clear_guard.h"

static const struct esp_ports REPLICATION = {PORT_REPLICATION_BASE, PORT_REPLICATION_BASE + QM_MAX - 1};
static const struct esp_ports PROBES = {PORT_PROBE_BASE, PORT_REPLICATION_BASE - 1};

struct esp_path seal_path(const struct group *group)
{
    return (struct esp_path){ip_of(group->self.replication.address), ip_of(group->peer.replication.address)};
}

bool seal_committed(void)
{
    return !file_missing(ENCRYPTED_FILE);
}

static enum seal_stage stage_of_trial(void)
{
    AUTO_FREE char *text = file_read(TRIAL_FILE, NULL);
    char *rest = NULL;
    long stage = text != NULL ? strtol(text, &rest, 10) : STAGE_CLEAR;
    bool lasts = stage > STAGE_CLEAR && stage <= STAGE_SEALED && clock_now() < strtoll(rest, NULL, 10);
    return lasts ? (enum seal_stage)stage : STAGE_CLEAR;
}

/* The policies for a replaced peer's address stay, since a closed socket may still send there. */
static bool raise_to(const struct group *group, enum seal_stage stage, struct error *err)
{
    struct esp_path path = seal_path(group);
    return (stage < STAGE_SENDING || esp_require(&path, ESP_OUT, REPLICATION, err)) &&
           (stage < STAGE_SEALED || esp_require(&path, ESP_IN, REPLICATION, err)) &&
           (stage < STAGE_PROBING ||
            (esp_require(&path, ESP_OUT, PROBES, err) && esp_require(&path, ESP_IN, PROBES, err))) &&
           (stage < STAGE_SEALED ||
            clear_guard_raise(group->self.replication.interface, &path, REPLICATION, err));
}

static bool lower_to(const struct group *group, enum seal_stage stage, struct error *err)
{
    struct esp_path path = seal_path(group);
    return (stage >= STAGE_SEALED || (clear_guard_lower(group->self.replication.interface, &path, err) &&
                                      esp_release(ESP_IN, REPLICATION, err))) &&
           (stage >= STAGE_SENDING || esp_release(ESP_OUT, REPLICATION, err)) &&
           (stage >= STAGE_PROBING || (esp_release(ESP_OUT, PROBES, err) &&
                                       esp_release(ESP_IN, PROBES, err) && esp_keep_keys(0, 0, err)));
}

/* The trial's file outlasts its stage until the kernel is clear. */
static bool enforce_locked(const struct group *group, enum seal_stage *stage, struct error *err)
{
    *stage = seal_committed() ? STAGE_SEALED : stage_of_trial();
    if (*stage != STAGE_CLEAR)
        return raise_to(group, *stage, err) && lower_to(group, *stage, err);
    return file_missing(TRIAL_FILE) || (lower_to(group, *stage, err) && file_remove(TRIAL_FILE, err));
}

bool seal_enforce(const struct group *group, enum seal_stage *stage, struct error *err)
{
    enum seal_stage unused;
    stage = stage != NULL ? stage : &unused;
    *stage = seal_committed() ? STAGE_SEALED : STAGE_CLEAR;
    if (*stage == STAGE_CLEAR && file_missing(TRIAL_FILE))
        return true;
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_SEAL, err);
    return lock >= 0 && enforce_locked(group, stage, err);
}

static bool write_trial(enum seal_stage stage, struct error *err)
{
    return file_write(TRIAL_FILE, text_of("%d %" PRId64, stage, clock_now() + TRIAL_MS).s, 0644, err);
}

/* A kernel that cannot even list its policies holds none, so nothing is kept for it to clear. */
bool seal_try(const struct group *group, enum seal_stage stage, struct error *err)
{
    struct esp_path path = seal_path(group);
    if (stage == STAGE_CLEAR && file_missing(TRIAL_FILE))
        return true;
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_SEAL, err);
    return lock >= 0 && esp_read_keys(&path, &(struct esp_keys){0}, err) && write_trial(stage, err) &&
           enforce_locked(group, &stage, err);
}

/* The disk is written outside the lock, so that one that hangs holds up no repair and no replica. */
bool seal_commit(const struct group *group, bool committed, struct error *err)
{
    if (committed != seal_committed() &&
        !(committed ? file_write(ENCRYPTED_FILE, "", 0644, err) : file_remove(ENCRYPTED_FILE, err)))
        return false;
    return seal_enforce(group, NULL, err);
}

bool seal_remove(const struct group *group, struct error *err)
{
    if (!seal_committed() && file_missing(TRIAL_FILE))
        return true;
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_SEAL, err);
    enum seal_stage stage;
    return lock >= 0 && write_trial(STAGE_CLEAR, err) && file_remove(ENCRYPTED_FILE, err) &&
           enforce_locked(group, &stage, err);
}
