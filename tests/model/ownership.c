/* ha/replica/ownership.c, and the witness at its other end.
 *
 * A swap that succeeds finds the record as it was read, so it makes no difference when the read took place:
 * the model reads at the last moment. A swap that its sender does not wait for stays under way, and may
 * arrive at any time or never. */
#include "tests/model/world.h"

enum {
    CATCH_UP_IDLE,
    CATCH_UP_ASK,
    CATCH_UP_CLEAR,
};

enum {
    TEND_IDLE,
    TEND_ASK_STATE,
    TEND_ASK_MARK,
    TEND_READ_LATE, /* only without GUARD_RECORD_FIRST */
};

static struct witness_record record_of(const struct world *world)
{
    return (struct witness_record){world->shared.recorded ? EPOCH_CURRENT : EPOCH_NONE,
                                   world->nodes[0].owner   ? 1
                                   : world->nodes[1].owner ? 2
                                                           : 0};
}

static bool reaches_witness(const struct move *move)
{
    return !move->rules->no_witness[move->id - 1];
}

static bool try_swap(const struct move *move, struct witness_record *record, int64_t seen, int owner)
{
    return witness_swap(record, kept(move, GUARD_COMPARE) ? seen : record->epoch, owner, EPOCH_FRESH);
}

static bool could_succeed(const struct move *move, enum epoch seen)
{
    struct witness_record record = record_of(move->world);
    return try_swap(move, &record, seen, 0);
}

/* Renames the epochs of swaps that are under way, and drops those that the witness is bound to refuse. */
static unsigned age(const struct move *move, unsigned epochs)
{
    if (epochs & 1U << EPOCH_CURRENT)
        epochs = (epochs & ~(1U << EPOCH_CURRENT)) | 1U << EPOCH_PAST;
    for (int epoch = EPOCH_NONE; epoch <= EPOCH_PAST; epoch++)
        if (!could_succeed(move, epoch))
            epochs &= ~(1U << epoch);
    return epochs;
}

static void store(struct move *move, struct witness_record record)
{
    move->shared->recorded = record.epoch != EPOCH_NONE;
    for (int i = 0; i < 2; i++)
        move->world->nodes[i].owner = record.owner == i + 1;
    if (record.epoch == EPOCH_CURRENT)
        return;
    move->shared->releases_under_way = age(move, move->shared->releases_under_way);
    for (int i = 0; i < 2; i++) {
        struct node *node = &move->world->nodes[i];
        node->claims_under_way = age(move, node->claims_under_way);
        if (node->duty != TEND_ASK_STATE && node->duty != TEND_ASK_MARK)
            continue;
        if (node->duty_epoch == EPOCH_CURRENT)
            node->duty_epoch = EPOCH_PAST;
        if (!could_succeed(move, node->duty_epoch))
            node->duty = node->duty_epoch = 0;
    }
}

static bool swap(struct move *move, int64_t seen, int owner)
{
    struct witness_record record = record_of(move->world);
    if (!try_swap(move, &record, seen, owner))
        return false;
    store(move, record);
    return true;
}

/* Choice 0 is this node's claim, and 1 a release. */
const char *witness_receive(struct move *move)
{
    bool claim = move->choice == 0;
    unsigned epochs = claim ? move->self->claims_under_way : move->shared->releases_under_way;
    if (epochs == 0)
        return NULL;
    int epoch = __builtin_ctz(epochs);
    if (claim)
        move->self->claims_under_way &= ~(1U << epoch);
    else
        move->shared->releases_under_way &= ~(1U << epoch);
    swap(move, epoch, claim ? move->id : 0);
    return claim ? "its claim reaches the witness" : "a release reaches the witness";
}

const char *witness_forget(struct move *move)
{
    if (move->shared->forgot)
        return NULL;
    move->shared->forgot = true;
    store(move, (struct witness_record){0});
    return "FAULT: the witness loses its records";
}

/* Both nodes have seen a later epoch, so the model holds the record as both believe it. */
const char *witness_restore(struct move *move)
{
    if (move->shared->forgot)
        return NULL;
    move->shared->forgot = true;
    int64_t highest_seen = kept(move, GUARD_HIGHEST_EPOCH) ? EPOCH_CURRENT : EPOCH_NONE;
    store(move, witness_believe((struct witness_record){EPOCH_PAST, 0}, highest_seen));
    return "FAULT: the witness is restored from a backup";
}

static enum fence_verdict judge(const struct move *move, const struct replica *state)
{
    struct witness_record record = record_of(move->world);
    if (!kept(move, GUARD_NO_RECORD))
        record.epoch = EPOCH_CURRENT;
    enum fence_verdict verdict = witness_judge(state, &record, move->id).verdict;
    bool known = move->self->owned_lately || (!kept(move, GUARD_NEW_EPOCH) && move->self->owner);
    return known ? VERDICT_PROCEED : verdict;
}

enum fence_verdict ownership_claim(struct move *move, const struct replica *state, bool answered)
{
    if (!answered || !reaches_witness(move))
        return witness_judge(state, NULL, move->id).verdict;
    enum fence_verdict verdict = judge(move, state);
    if (verdict != VERDICT_CLAIM)
        return verdict;
    move->self->owned_lately = !kept(move, GUARD_FRESH_READ);
    return swap(move, record_of(move->world).epoch, move->id) ? VERDICT_PROCEED : VERDICT_RETRY;
}

static bool send_claim(struct move *move)
{
    /* The owner's own would only make other swaps fail. */
    if (move->self->owner && !could_succeed(move, EPOCH_PAST))
        return false;
    unsigned before = move->self->claims_under_way;
    move->self->claims_under_way |= 1U << record_of(move->world).epoch;
    return move->self->claims_under_way != before;
}

const char *ownership_send_claim(struct move *move)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        if (move->self->tasks[slot].pc != FENCE_CLAIM || !reaches_witness(move))
            continue;
        struct replica state = drbd_seen(&move->self->tasks[slot]);
        if (judge(move, &state) == VERDICT_CLAIM && send_claim(move))
            return "claim: reads the record and sends a swap";
    }
    return NULL;
}

void ownership_seize(struct move *move)
{
    swap(move, record_of(move->world).epoch, move->id);
    move->self->behind = false;
}

/* False while it waits for the lock. */
bool ownership_fall_behind(struct move *move, enum safeguard reason)
{
    if (!kept(move, reason))
        return true;
    if (move->self->catch_up != CATCH_UP_IDLE && kept(move, GUARD_MARK_LOCK))
        return false;
    if (promotion_holds_mark(move->self) && kept(move, GUARD_PROMOTION_LOCK))
        return false;
    move->self->behind = true;
    move->self->capped = false;
    return true;
}

static bool peer_says_in_sync(const struct move *move)
{
    struct replica state = drbd84_view(&move->peer->drbd);
    return !move->rules->no_requests && replica_in_sync(&state);
}

/* Its callers exclude each other, so one that may begin at any time stands for them all. Choice 1: the peer
 * does not answer. */
const char *ownership_catch_up(struct move *move)
{
    struct node *self = move->self;
    if (!self->behind || (move->choice == 1 && self->catch_up != CATCH_UP_ASK))
        return NULL;
    struct replica state = drbd84_view(&self->drbd);
    switch (self->catch_up) {
    case CATCH_UP_IDLE:
        if (!witness_vouches(&state, true))
            return NULL;
        self->catch_up =
            witness_vouches(&state, !kept(move, GUARD_PEERS_WORD)) ? CATCH_UP_CLEAR : CATCH_UP_ASK;
        return "catch-up: takes the mark's lock and reads DRBD's state";
    case CATCH_UP_ASK:
        self->catch_up = move->choice == 0 && peer_says_in_sync(move) ? CATCH_UP_CLEAR : CATCH_UP_IDLE;
        return self->catch_up == CATCH_UP_CLEAR ? "catch-up: the peer says that it is in sync"
                                                : "catch-up: the peer does not vouch";
    default:
        self->catch_up = CATCH_UP_IDLE;
        self->behind = false;
        return "catch-up: clears the mark";
    }
}

static const char *send_release(struct move *move, int64_t epoch)
{
    move->shared->releases_under_way |= 1U << epoch;
    move->self->duty = move->self->duty_epoch = 0;
    return "tend: sends a release";
}

static const char *find_duty(struct move *move)
{
    struct node *self = move->self;
    struct replica state = drbd84_view(&self->drbd);
    struct witness_record record = record_of(move->world);
    enum witness_duty duty = witness_duty(&state, &record, move->id);
    if (duty == DUTY_TAKE && send_claim(move))
        return "tend: writes alone, and sends a claim";
    if (duty != DUTY_RELEASE || self->duty != TEND_IDLE ||
        move->shared->releases_under_way & 1U << record.epoch)
        return NULL;
    if (!kept(move, GUARD_RELEASE_WORD))
        return send_release(move, record.epoch);
    self->duty = TEND_ASK_STATE;
    self->duty_epoch = record.epoch;
    return "tend: finds both copies current, and asks the peer";
}

const char *ownership_tend(struct move *move)
{
    struct node *self = move->self;
    if (!self->powered || !reaches_witness(move))
        return NULL;
    if (self->duty == TEND_ASK_STATE && peer_says_in_sync(move)) {
        self->duty = TEND_ASK_MARK;
        return "tend: the peer finds itself in sync";
    }
    if (self->duty == TEND_ASK_MARK && move->peer->powered && !move->peer->behind) {
        if (kept(move, GUARD_RECORD_FIRST))
            return send_release(move, self->duty_epoch);
        self->duty = TEND_READ_LATE;
        return "tend: the peer is not behind";
    }
    return find_duty(move);
}

const char *ownership_release_late(struct move *move)
{
    return move->self->duty == TEND_READ_LATE && move->self->owner ? send_release(move, EPOCH_CURRENT) : NULL;
}
