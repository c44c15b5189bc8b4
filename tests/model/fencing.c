/* The fence-peer hook, and both ends of ha/replica/fencing.c. */
#include "tests/model/world.h"

static void unmute(struct node *node)
{
    if (node->broker == BROKER_MUTED)
        node->broker = BROKER_SERVING;
}

static void mute(struct move *move)
{
    if (move->self->broker == BROKER_SERVING && kept(move, GUARD_MUTE))
        move->self->broker = BROKER_MUTED;
}

static const char *look(struct move *move)
{
    struct node *self = move->self;
    struct task *task = move->task;
    task->was_primary |= self->role == ROLE_PRIMARY;
    if (connected(self) || (task->was_primary && !self->frozen)) {
        if (!replica_letting_go(self))
            unmute(self);
        if (move->slot == AGENT)
            promotion_hook_ended(move, false);
        else
            go(task, IDLE);
        return "hook: has nothing to do";
    }
    if (replica_letting_go(self))
        return NULL;
    drbd_look(self, task);
    task->pc = FENCE_ASK;
    return "hook: reads DRBD's state and asks the peer";
}

static void exit_with(struct move *move, enum fence_answer answer)
{
    go(move->task, move->slot == OLD_HOOK ? IDLE : FENCE_EXIT);
    if (move->slot != OLD_HOOK)
        move->task->answer = answer;
}

/* Where DRBD gets no exit status that it acts on. A promotion's next try is a new promotion. */
static void end_try(struct move *move, bool again)
{
    struct task *task = move->task;
    bool was_primary = task->was_primary;
    if (move->slot == AGENT) {
        promotion_hook_ended(move, false);
        return;
    }
    if (was_primary && (again || kept(move, GUARD_MUTE_REFUSED)))
        mute(move);
    if (move->slot == HOOK && move->self->frozen && move->self->broker == BROKER_SERVING)
        move->shared->violation = VIOLATION_NOT_MUTED;
    go(task, again && was_primary && move->slot == HOOK ? FENCE_LOOK : IDLE);
    task->was_primary = task->pc != IDLE;
}

static void carry_out(struct move *move, enum fence_verdict verdict)
{
    struct task *task = move->task;
    if (verdict == VERDICT_CLAIM) {
        task->pc = FENCE_CLAIM;
        task->answer = task->heard = 0;
    } else if (task->guard) {
        go(task, verdict != VERDICT_PROCEED   ? IDLE
                 : task->role == ROLE_PRIMARY ? PROMOTE_UNYIELD
                                              : PROMOTE_PRIMARY);
    } else if (verdict == VERDICT_PROCEED) {
        unmute(move->self);
        exit_with(move, task->answer == ANSWER_INCONSISTENT ? ANSWER_INCONSISTENT : ANSWER_OUTDATED);
    } else if (verdict == VERDICT_OUTDATE && !kept(move, GUARD_NO_SELF_OUTDATE)) {
        exit_with(move, ANSWER_PRIMARY);
    } else if (verdict == VERDICT_LET_GO) {
        go(task, RELEASE_LOCK);
    } else {
        end_try(move, verdict == VERDICT_RETRY);
    }
}

static enum fence_verdict decide(struct move *move, enum fence_answer answer)
{
    struct replica state = drbd_seen(move->task);
    bool forced = move->self->tasks[AGENT].forced;
    bool behind = move->self->behind && kept(move, GUARD_BEHIND_BARS);
    enum fence_verdict verdict = witness_fence(&state, answer, behind, forced).verdict;
    if (verdict == VERDICT_CLAIM && !kept(move, GUARD_CLAIM))
        verdict = fence_decide(&state, answer, false, forced).verdict;
    carry_out(move, verdict);
    return verdict;
}

/* The exit status is named by the answer that it stands for. */
static const char *hook_exits(struct move *move)
{
    struct node *self = move->self;
    bool granted = move->task->answer != ANSWER_PRIMARY;
    if (granted) {
        self->peer_disk = move->task->answer == ANSWER_INCONSISTENT ? DISK_INCONSISTENT : DISK_OUTDATED;
        self->frozen = false;
    } else {
        drbd84_outdate(&self->drbd);
    }
    if (self->role == ROLE_NONE)
        self->peer_disk = DISK_UNKNOWN;
    if (move->slot == AGENT)
        promotion_hook_ended(move, granted);
    else
        go(move->task, IDLE);
    return granted ? "hook: tells DRBD that the peer is out" : "hook: tells DRBD to outdate this copy";
}

static const char *claim(struct move *move)
{
    struct replica state = drbd_seen(move->task);
    enum fence_verdict verdict = ownership_claim(move, &state, move->choice == 0);
    carry_out(move, verdict);
    return verdict == VERDICT_PROCEED ? "claim: granted"
           : verdict == VERDICT_RETRY ? "claim: not granted in time"
                                      : "claim: the record forbids it";
}

const char *fencing_try(struct move *move)
{
    enum pc pc = move->task->pc;
    if (pc == FENCE_CLAIM)
        return claim(move);
    if (pc == FENCE_ASK) {
        if (move->rules->prompt_answers && move->slot == AGENT) {
            go(move->task, IDLE);
            return "promote: gives up";
        }
        decide(move, move->choice == 0 ? ANSWER_SILENT : ANSWER_UNCONFIRMED);
        return move->choice == 0 ? "the peer seems silent" : "the peer does not confirm";
    }
    if (move->choice != 0)
        return NULL;
    if (pc == FENCE_DECIDE)
        return decide(move, move->task->answer) == VERDICT_PROCEED ? "the peer's answer lets it go ahead"
                                                                   : "the peer's answer stops it";
    return pc == FENCE_LOOK ? look(move) : hook_exits(move);
}

/* partition_lead */
bool fencing_lead(const struct node *node)
{
    struct replica state = drbd84_view(&node->drbd);
    bool unclear = node->disk == DISK_CONSISTENT || (node->disk == DISK_UP_TO_DATE && !connected(node) &&
                                                     node->role == ROLE_SECONDARY && !replica_ahead(&state));
    if (node->role != ROLE_NONE && !unclear)
        return replica_ahead(&state);
    return !node->fenced && !node->yielded && node->stored_disk == DISK_CONSISTENT &&
           node->generation != GENERATION_SHARED;
}

/* One that confirms nothing is the same to the asker as none. */
static void reply(struct move *move, enum fence_answer answer)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        struct task *asker = &move->peer->tasks[slot];
        if (asker->heard && answer != ANSWER_UNCONFIRMED) {
            asker->pc = FENCE_DECIDE;
            asker->answer = answer;
        }
        asker->heard = false;
    }
    go(&move->self->tasks[AGENT], IDLE);
}

static const char *take_request(struct move *move)
{
    struct node *self = move->self;
    struct replica state = drbd84_view(&self->drbd);
    enum fence_answer answer =
        kept(move, GUARD_DISKLESS_SILENT) ? witness_respond(&state) : fence_respond(&state);
    bool out_already = answer == ANSWER_INCONSISTENT || self->disk == DISK_OUTDATED;
    if (answer == ANSWER_OUTDATED && !out_already && fencing_lead(self))
        answer = ANSWER_AHEAD;
    bool nothing_to_do = out_already && self->behind && self->catch_up == 0;
    if ((answer != ANSWER_OUTDATED && answer != ANSWER_INCONSISTENT) || nothing_to_do ||
        !kept(move, GUARD_DURABLE_CONFIRM)) {
        reply(move, answer);
        return answer == ANSWER_PRIMARY ? "answers that it is primary"
               : answer == ANSWER_AHEAD ? "answers that it is ahead"
                                        : "answers, and changes nothing";
    }
    struct task *task = &self->tasks[AGENT];
    *task = (struct task){.pc = ANSWER_MARK, .answer = answer};
    task->disk = out_already ? DISK_OUTDATED : attached(self) ? DISK_UP_TO_DATE : DISK_UNKNOWN;
    return "takes a request to give up its copy, and reads DRBD's state";
}

/* The choice is the slot that asks, or SLOTS for fencing_follow_up. */
const char *fencing_take_request(struct move *move)
{
    if (!lock_free(move->self) || move->rules->no_requests)
        return NULL;
    if (move->choice == SLOTS) {
        struct replica there = drbd84_view(&move->peer->drbd);
        return there.role == ROLE_PRIMARY && replica_ahead(&there) ? take_request(move) : NULL;
    }
    struct task *asker = &move->peer->tasks[move->choice];
    asker->heard = true;
    return asker->pc == FENCE_ASK ? take_request(move) : NULL;
}

const char *fencing_take_late_request(struct move *move)
{
    if (!lock_free(move->self))
        return NULL;
    take_request(move);
    return "FAULT: a request to give up its copy arrives long after it was sent";
}

const char *fencing_answer(struct move *move)
{
    struct node *self = move->self;
    struct task *task = move->task;
    if (task->pc == ANSWER_MARK) {
        if (!ownership_fall_behind(move, GUARD_BEHIND_CONFIRM))
            return NULL;
        if (task->disk == DISK_OUTDATED) {
            reply(move, task->answer);
            return "answer: sets the mark and confirms";
        }
        task->pc = ANSWER_OUTDATE;
        return "answer: sets the mark";
    }
    self->fenced |= task->disk == DISK_UNKNOWN;
    bool done = task->disk == DISK_UNKNOWN || drbd84_outdate(&self->drbd);
    reply(move, done ? ANSWER_OUTDATED : ANSWER_UNCONFIRMED);
    return done ? "answer: outdates its copy and confirms" : "answer: cannot outdate its copy";
}
