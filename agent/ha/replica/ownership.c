#include "ha/replica/ownership.h"

#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "ha/peer/client.h"
#include "ha/witness/client.h"
#include "state/definitions.h"
#include "state/locks.h"
#include "state/marks.h"
#include "system/drbd/control.h"

#define SEIZE_TRIES 3

bool ownership_behind(const struct context *context)
{
    return mark_get(context->qm, MARK_BEHIND) != 0;
}

bool ownership_fall_behind(const struct qm *qm, const char *reason, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(qm, LOCK_BEHIND, err);
    return lock >= 0 && mark_change(qm, MARK_BEHIND, 1, reason, err);
}

bool ownership_bar_promotion(const struct qm *qm, const char *reason)
{
    return mark_change(qm, MARK_BEHIND, 1, reason, NULL);
}

bool ownership_declare_current(const struct qm *qm, const char *reason, struct error *err)
{
    return mark_change(qm, MARK_BEHIND, 0, reason, err);
}

/* Takes no lock, since both nodes may ask at once. */
bool ownership_answer(const struct qm *qm, json_t *reply, struct error *err)
{
    struct context context = context_of(qm);
    struct replica state;
    if (!drbd_state(context.drbd, &state, err))
        return false;
    json_put_flag(reply, "in_sync", replica_in_sync(&state));
    json_put_flag(reply, "witnessed", context.mode == SAFETY_WITNESS);
    json_put_flag(reply, "behind", ownership_behind(&context));
    return true;
}

json_t *ownership_ask_peer(const struct context *context)
{
    json_auto_t *request = peer_request(REQUEST_STANDING, context->qm);
    return peer_ask(&context->group, request, NULL, NULL);
}

static void clear_if_current(const struct context *context, bool in_hook)
{
    if (!ownership_behind(context))
        return;
    struct replica state;
    AUTO_CLOSE int clearing = lock_take(context->qm, LOCK_BEHIND, NULL);
    if (clearing < 0 || !(in_hook ? drbd_state_in_hook : drbd_state)(context->drbd, &state, NULL))
        return;
    json_auto_t *peer = !in_hook && replica_in_sync(&state) ? ownership_ask_peer(context) : NULL;
    if (witness_vouches(&state, json_flag(peer, "in_sync")))
        ownership_declare_current(
            context->qm, peer != NULL ? "both nodes are in sync" : "this copy is the source of a resync",
            NULL);
}

void ownership_catch_up(const struct context *context)
{
    clear_if_current(context, false);
}

void ownership_lead_resync(const struct context *context)
{
    clear_if_current(context, true);
}

/* A connection on which one record has been read. */
struct reading {
    struct link *link;            /* NULL if that failed */
    struct witness_record record; /* as far as it is believed */
    int64_t held_epoch, highest_seen;
    int64_t peer_quiet_ms;
    bool starting;
};

static void end_reading(struct reading *reading)
{
    link_close(&reading->link);
}

#define AUTO_READING __attribute__((cleanup(end_reading)))

static struct reading read_record(const struct context *context, struct error *err)
{
    struct reading reading = {.highest_seen = mark_get(context->qm, MARK_EPOCH),
                              .link = witness_open_own(&context->group, err)};
    json_auto_t *reply = reading.link != NULL ? witness_read(reading.link, &context->group, err) : NULL;
    if (reply == NULL)
        end_reading(&reading);
    int64_t quiet = json_int(reply, "peer_quiet_ms");
    struct witness_record held = records_find(json_object_get(reply, "records"), context->qm->uid);
    reading.record = witness_believe(held, reading.highest_seen);
    reading.held_epoch = held.epoch;
    reading.starting = json_flag(reply, "starting");
    reading.peer_quiet_ms = quiet >= 0 ? quiet : INT64_MAX;
    return reading;
}

/* Fails if the record has changed since it was read. */
static bool swap_record(const struct context *context, const struct reading *reading, bool claim,
                        struct error *err)
{
    return witness_write(reading->link, &context->group, context->qm, reading->held_epoch,
                         reading->highest_seen, claim, err);
}

struct fence_decision ownership_claim(const struct context *context, const struct replica *state, bool defer)
{
    AUTO_READING struct reading reading = read_record(context, NULL);
    struct fence_decision decision =
        witness_judge(state, reading.link != NULL ? &reading.record : NULL, context->group.self.id);
    if (decision.verdict != VERDICT_CLAIM)
        return decision;
    if (reading.starting)
        return (struct fence_decision){VERDICT_RETRY, "the witness has only just started"};
    if (defer && reading.peer_quiet_ms < timing_of(context->group.timing).witness_hears_ms &&
        reading.record.owner == 0)
        return (struct fence_decision){VERDICT_RETRY, "the witness hears the peer, which may be serving"};
    if (!swap_record(context, &reading, true, NULL))
        return (struct fence_decision){VERDICT_RETRY, "the witness did not confirm the claim"};
    return (struct fence_decision){VERDICT_PROCEED, decision.reason};
}

bool ownership_check_peer_gone(const struct qm *qm, struct error *err)
{
    struct context context;
    if (!context_load(qm, &context, err))
        return false;
    AUTO_READING struct reading reading = read_record(&context, NULL);
    return reading.link == NULL || reading.peer_quiet_ms >= timing_of(TIMING_DEFAULT).witness_hears_ms ||
           reading.record.owner != context.group.peer.id ||
           FAIL(err, FAULT_REFUSED,
                "%s is the sole owner of %s, and the witness hears it; fix the links, or power it off first",
                context.group.peer.name, qm->name);
}

bool ownership_seize(const struct context *context, struct error *err)
{
    for (int tries = 0; context->mode == SAFETY_WITNESS && tries < SEIZE_TRIES; tries++) {
        struct error why;
        AUTO_READING struct reading reading = read_record(context, &why);
        if (reading.link != NULL && swap_record(context, &reading, true, &why))
            break;
        log_warning("%s: the witness has not recorded the operator's choice: %s", context->qm->name,
                    why.text);
        if (reading.link == NULL)
            break;
    }
    return ownership_declare_current(context->qm, "an operator forced this copy", err);
}

bool ownership_tend(const struct qm *qm, struct error *err)
{
    struct context context;
    if (!context_load(qm, &context, err))
        return false;
    ownership_catch_up(&context);
    if (context.mode != SAFETY_WITNESS)
        return true;
    struct replica state;
    AUTO_READING struct reading reading = read_record(&context, err);
    if (reading.link == NULL || !drbd_state(context.drbd, &state, err))
        return false;
    enum witness_duty duty = witness_duty(&state, &reading.record, context.group.self.id);
    json_auto_t *peer = duty == DUTY_RELEASE ? ownership_ask_peer(&context) : NULL;
    /* The first record needs a peer that goes by the same rules. */
    bool agreed = json_flag(peer, "in_sync") && !json_flag(peer, "behind") &&
                  (reading.record.epoch != 0 || json_flag(peer, "witnessed"));
    if (duty == DUTY_NONE || (duty == DUTY_RELEASE && !agreed))
        return true;
    if (reading.held_epoch != reading.record.epoch)
        log_warning("%s: the witness's record is older than one that this node has seen; it is made anew",
                    qm->name);
    return swap_record(&context, &reading, duty == DUTY_TAKE, err);
}

bool ownership_renew(const struct qm *qm, struct error *err)
{
    struct context context;
    struct replica state;
    if (!context_load(qm, &context, err))
        return false;
    AUTO_READING struct reading reading = read_record(&context, err);
    return reading.link != NULL && drbd_state(context.drbd, &state, err) &&
           (!witness_renewable(&state, &reading.record) || swap_record(&context, &reading, false, err));
}

/* A new witness has no records, so its epochs start again. A copy that is behind stays so. */
bool ownership_set_witness(const struct witness *witness, struct error *err)
{
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_WITNESS_FILE, err);
    if (lock < 0 || !file_remove(WITNESS_FILE, err))
        return false;
    struct definitions all;
    definitions_load(&all);
    for (int i = 0; i < all.count; i++)
        if (!mark_set(&all.qms[i], MARK_EPOCH, 0, err))
            return false;
    return witness == NULL || witness_save(witness, err);
}

bool ownership_note_key(const char *pair, const struct group_key *key, struct error *err)
{
    struct witness witness;
    AUTO_CLOSE int lock = lock_take(NULL, LOCK_WITNESS_FILE, err);
    if (lock < 0 || !witness_load(&witness, err))
        return false;
    if (!text_is(witness.pair, pair) || witness.key.generation >= key->generation)
        return true;
    witness.key = *key;
    return witness_save(&witness, err);
}
