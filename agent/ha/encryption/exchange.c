#include "ha/encryption/exchange.h"

#include "base/clock.h"
#include "base/file.h"
#include "ha/encryption/probe.h"
#include "ha/encryption/seal.h"
#include "ha/encryption/steps.h"
#include "state/locks.h"

#define ANSWER_WAIT_MS 10000 /* the first key loads kernel modules */
#define IN_FLIGHT_MS 100     /* a packet that takes longer is sent again by TCP */
#define TRAFFIC_WAIT_MS (3 * DRBD_PING_INTERVAL_S * 1000)
#define LOCK_WAIT_MS 10000

void exchange_end(struct exchange *exchange)
{
    file_close(&exchange->lock);
}

/* Releases `extra`, which may be NULL. */
static json_t *ask(const struct exchange *exchange, enum side side, const char *step, json_t *extra,
                   struct error *err)
{
    json_auto_t *request = must(json_pack("{ss ss}", "operation", REQUEST_ENCRYPTION, "step", step));
    json_object_update(request, extra);
    json_decref(extra);
    struct error why;
    json_t *reply = side == SELF ? steps_serve(exchange->group, request, &why)
                                 : link_call(exchange->peer, request, ANSWER_WAIT_MS, &why);
    if (reply == NULL)
        error_set(err, why.kind, "on %s, %s",
                  side == SELF ? exchange->group->self.name : exchange->group->peer.name, why.text);
    return reply;
}

static bool tell(const struct exchange *exchange, enum side side, const char *step, json_t *extra,
                 struct error *err)
{
    json_auto_t *reply = ask(exchange, side, step, extra, err);
    return reply != NULL;
}

static bool tell_both(const struct exchange *exchange, const char *step, json_t *extra, struct error *err)
{
    json_auto_t *shared = extra;
    return tell(exchange, SELF, step, json_incref(shared), err) &&
           tell(exchange, PEER, step, json_incref(shared), err);
}

static bool try_both(const struct exchange *exchange, enum seal_stage stage, struct error *err)
{
    return tell_both(exchange, STEP_TRY, json_pack("{si}", "stage", stage), err);
}

static bool commit_both(const struct exchange *exchange, struct error *err)
{
    return tell_both(exchange, STEP_COMMIT, json_pack("{sb}", "committed", true), err);
}

bool exchange_look(const struct exchange *exchange, enum side side, struct view *view, struct error *err)
{
    json_auto_t *reply = ask(exchange, side, STEP_LOOK, NULL, err);
    *view = steps_view(reply);
    return reply != NULL;
}

bool exchange_lock(struct exchange *exchange, struct error *err)
{
    struct error why;
    int64_t deadline = clock_now() + LOCK_WAIT_MS;
    while (exchange->group->self.id == 1 ? (exchange->lock = lock_take(NULL, LOCK_KEYING, &why)) < 0
                                         : !tell(exchange, PEER, STEP_LOCK, NULL, &why))
        if (why.kind != FAULT_TIMEOUT || clock_left(deadline) == 0)
            return FAIL(err, why.kind, "%s", why.text);
    return true;
}

static struct text draw_key(void)
{
    struct text key;
    do
        key = crypto_random_hex(STEP_KEY_BYTES);
    while (steps_key_name(key.s) == 0);
    return key;
}

bool exchange_renew(const struct exchange *exchange, struct error *err)
{
    const struct text keys[] = {draw_key(), draw_key()}; /* by the side that sends with it */
    if (!tell(exchange, SELF, STEP_TAKE, json_pack("{ss}", "key", keys[PEER].s), err) ||
        !tell(exchange, PEER, STEP_TAKE, json_pack("{ss}", "key", keys[SELF].s), err) ||
        !tell(exchange, SELF, STEP_SEND, json_pack("{ss}", "key", keys[SELF].s), err) ||
        !tell(exchange, PEER, STEP_SEND, json_pack("{ss}", "key", keys[PEER].s), err))
        return false;
    clock_sleep(IN_FLIGHT_MS);
    return tell_both(exchange, STEP_RETIRE,
                     json_pack("{s[II]}", "keep", (json_int_t)steps_key_name(keys[SELF].s),
                               (json_int_t)steps_key_name(keys[PEER].s)),
                     err);
}

/* It takes every step on this node, whatever the other does. That one's trial ends by itself. */
static void retreat(const struct exchange *exchange, enum seal_stage from)
{
    bool answers = true;
    for (int stage = (int)from - 1; stage >= STAGE_CLEAR; stage--) {
        if (stage == STAGE_CLEAR)
            clock_sleep(IN_FLIGHT_MS);
        tell(exchange, SELF, STEP_TRY, json_pack("{si}", "stage", stage), NULL);
        answers = answers && tell(exchange, PEER, STEP_TRY, json_pack("{si}", "stage", stage), NULL);
    }
}

bool exchange_probe(const struct exchange *exchange, struct error *err)
{
    if (try_both(exchange, STAGE_PROBING, err) && exchange_renew(exchange, err) &&
        probe_run(exchange->group, NULL, err))
        return true;
    retreat(exchange, STAGE_PROBING);
    return false;
}

/* Both nodes are sealed, so whatever arrives from now on was encrypted. */
static bool await_traffic(const struct exchange *exchange, struct error *err)
{
    int64_t since = clock_now() + IN_FLIGHT_MS;
    for (int side = SELF; side <= PEER;) {
        if (!clock_retry(since + TRAFFIC_WAIT_MS, IN_FLIGHT_MS))
            return FAIL(
                err, FAULT_FAILED,
                "DRBD's traffic stopped when it was encrypted, so that was undone; see that no firewall "
                "or IPsec policy of the site's drops it");
        json_auto_t *reply = ask(exchange, side, STEP_HEARD,
                                 json_pack("{sI}", "within_ms", (json_int_t)(clock_now() - since)), err);
        if (reply == NULL)
            return false;
        side += json_flag(reply, "heard");
    }
    return true;
}

bool exchange_turn_on(const struct exchange *exchange, struct error *err)
{
    if (try_both(exchange, STAGE_SENDING, err) && try_both(exchange, STAGE_SEALED, err) &&
        await_traffic(exchange, err) && commit_both(exchange, err))
        return true;
    if (!seal_committed())
        retreat(exchange, STAGE_SEALED);
    return false;
}

/* Replication works from the first two steps on, even while a disk refuses the commit. */
bool exchange_finish(const struct exchange *exchange, struct error *err)
{
    return try_both(exchange, STAGE_SEALED, err) && exchange_renew(exchange, err) &&
           commit_both(exchange, err);
}

/* A kernel that cannot take the first step has no connection to spare, and must not keep the commit. */
bool exchange_turn_off(const struct exchange *exchange, struct error *err)
{
    bool done = true;
    for (int side = SELF; side <= PEER; side++)
        tell(exchange, side, STEP_TRY, json_pack("{si}", "stage", STAGE_SENDING), NULL);
    for (int side = SELF; side <= PEER; side++)
        done = tell(exchange, side, STEP_COMMIT, json_pack("{sb}", "committed", false), err) && done;
    retreat(exchange, STAGE_SENDING);
    return done;
}

bool exchange_rehearse(const struct exchange *exchange, const struct link_key *key, struct error *err)
{
    if (try_both(exchange, STAGE_SEALED, err) && exchange_renew(exchange, err) &&
        probe_run(exchange->group, key, err))
        return true;
    seal_try(exchange->group, STAGE_CLEAR, NULL);
    return false;
}

bool exchange_renew_now(const struct group *group, struct link *peer, struct error *err)
{
    EXCHANGE(exchange, group, peer);
    return !seal_committed() || (exchange_lock(&exchange, err) && exchange_renew(&exchange, err));
}
