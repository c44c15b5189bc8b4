#include "ha/replica/ownership.h"

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "ha/witness/client.h"
#include "state/definitions.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/drbd/control.h"

#define LOCK_WAIT_MS 20000
#define SEIZE_TRIES 3

int ownership_lock(const struct qm *qm, struct error *err)
{
    return file_lock(path_runtime(qm, "behind-lock").s, LOCK_WAIT_MS, err);
}

bool ownership_fall_behind(const struct qm *qm, struct error *err)
{
    if (!witness_exists())
        return true;
    AUTO_CLOSE int lock = ownership_lock(qm, err);
    return lock >= 0 && mark_set(qm, MARK_BEHIND, 1, err);
}

/* Takes no lock, since both nodes may ask at once. */
bool ownership_answer(const struct qm *qm, json_t *reply, struct error *err)
{
    struct replica state;
    if (!drbd_state(drbd_of(qm), &state, err))
        return false;
    json_put_flag(reply, "in_sync", replica_in_sync(&state));
    json_put_flag(reply, "witnessed", witness_exists());
    json_put_flag(reply, "behind", mark_get(qm, MARK_BEHIND) != 0);
    return true;
}

static json_t *ask_peer(const struct qm *qm, const struct group *group)
{
    json_auto_t *request = peer_request(REQUEST_STANDING, qm);
    return peer_ask(group, request, NULL, NULL);
}

/* group is NULL in a hook, which asks no peer. */
static void clear_if_vouched(const struct qm *qm, const struct group *group)
{
    if (mark_get(qm, MARK_BEHIND) == 0)
        return;
    struct replica state;
    struct error err;
    AUTO_CLOSE int lock = ownership_lock(qm, NULL);
    if (lock < 0 || !(group != NULL ? drbd_state : drbd_state_in_hook)(drbd_of(qm), &state, NULL))
        return;
    json_auto_t *word = group != NULL && replica_in_sync(&state) ? ask_peer(qm, group) : NULL;
    if (witness_vouches(&state, json_flag(word, "in_sync")) && !mark_set(qm, MARK_BEHIND, 0, &err))
        log_error("%s: %s", qm->name, err.text);
}

void ownership_catch_up(const struct qm *qm, const struct group *group)
{
    clear_if_vouched(qm, group);
}

void ownership_lead_resync(const struct qm *qm)
{
    clear_if_vouched(qm, NULL);
}

/* A connection on which one record has been read. */
struct reading {
    struct link *link; /* NULL if that failed */
    struct witness_record record;
    bool peer_heard;
};

static void end_reading(struct reading *reading)
{
    link_close(&reading->link);
}

#define AUTO_READING __attribute__((cleanup(end_reading)))

static struct reading read_record(const struct qm *qm, const struct group *group, struct error *err)
{
    struct reading reading = {.link = witness_open_own(group, err)};
    json_auto_t *reply = reading.link != NULL ? witness_read(reading.link, group, err) : NULL;
    if (reply == NULL)
        end_reading(&reading);
    int64_t quiet = json_int(reply, "peer_quiet_ms");
    reading.record = records_find(json_object_get(reply, "records"), qm->uid);
    reading.peer_heard = quiet >= 0 && quiet < (int64_t)WITNESS_HEARS_MS;
    return reading;
}

struct fence_decision ownership_claim(const struct qm *qm, const struct group *group,
                                      const struct replica *state, bool defer)
{
    AUTO_READING struct reading reading = read_record(qm, group, NULL);
    struct fence_decision decision =
        witness_judge(state, reading.link != NULL ? &reading.record : NULL, group->self.id);
    if (decision.verdict != VERDICT_CLAIM)
        return decision;
    if (defer && reading.peer_heard && reading.record.owner == 0)
        return (struct fence_decision){VERDICT_RETRY, "the witness hears the peer, which may be serving"};
    if (!witness_write(reading.link, group, qm, reading.record.epoch, true, NULL))
        return (struct fence_decision){VERDICT_RETRY, "the witness did not confirm the claim"};
    return (struct fence_decision){VERDICT_PROCEED, decision.reason};
}

bool ownership_check_peer_gone(const struct qm *qm, const struct group *group, struct error *err)
{
    AUTO_READING struct reading reading = read_record(qm, group, NULL);
    return reading.link == NULL || !reading.peer_heard || reading.record.owner != group->peer.id ||
           FAIL(err, FAULT_REFUSED,
                "%s is the sole owner of %s, and the witness hears it; mend the links, or power it off first",
                group->peer.name, qm->name);
}

bool ownership_seize(const struct qm *qm, const struct group *group, struct error *err)
{
    for (int tries = 0; witness_exists() && tries < SEIZE_TRIES; tries++) {
        struct error why;
        AUTO_READING struct reading reading = read_record(qm, group, &why);
        if (reading.link != NULL && witness_write(reading.link, group, qm, reading.record.epoch, true, &why))
            break;
        log_warning("%s: the witness has not recorded the operator's choice: %s", qm->name, why.text);
        if (reading.link == NULL)
            break;
    }
    return mark_set(qm, MARK_BEHIND, 0, err);
}

bool ownership_tend(const struct qm *qm, const struct group *group, struct error *err)
{
    ownership_catch_up(qm, group);
    struct replica state;
    AUTO_READING struct reading reading = read_record(qm, group, err);
    if (reading.link == NULL || !drbd_state(drbd_of(qm), &state, err))
        return false;
    enum witness_duty duty = witness_duty(&state, &reading.record, group->self.id);
    json_auto_t *word = duty == DUTY_RELEASE ? ask_peer(qm, group) : NULL;
    /* The first record needs a peer that goes by the same rules. */
    bool agreed = json_flag(word, "in_sync") && !json_flag(word, "behind") &&
                  (reading.record.epoch != 0 || json_flag(word, "witnessed"));
    if (duty == DUTY_NONE || (duty == DUTY_RELEASE && !agreed))
        return true;
    return witness_write(reading.link, group, qm, reading.record.epoch, duty == DUTY_TAKE, err);
}

static int lock_file(struct error *err)
{
    return file_lock(RUN_DIR "/witness.lock", LOCK_WAIT_MS, err);
}

/* A new witness has no records, and makes none for a copy that is stale, so old marks are not needed. */
bool ownership_set_witness(const struct witness *witness, struct error *err)
{
    AUTO_CLOSE int lock = lock_file(err);
    if (lock < 0 || !file_remove(WITNESS_FILE, err))
        return false;
    struct definitions all;
    definitions_load(&all);
    for (int i = 0; i < all.count; i++)
        if (!mark_set(&all.qms[i], MARK_BEHIND, 0, err))
            return false;
    return witness == NULL || witness_save(witness, err);
}

bool ownership_note_key(const char *pair, const struct group_key *key, struct error *err)
{
    struct witness witness;
    AUTO_CLOSE int lock = lock_file(err);
    if (lock < 0 || !witness_load(&witness, err))
        return false;
    if (!text_is(witness.pair, pair) || witness.key.generation >= key->generation)
        return true;
    witness.key = *key;
    return witness_save(&witness, err);
}
