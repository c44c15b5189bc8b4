/* What mqhad does around the core: it feeds it events and carries out its effects. */
#include <assert.h>
#include <string.h>

#include "tests/sim/world.h"

#define TICK_MS 500

struct notice *journal_last(struct node *node, const char *subject)
{
    for (int i = 0; i < node->subjects; i++)
        if (text_is(node->journal[i].subject, subject))
            return &node->journal[i];
    return NULL;
}

static void journal_add(struct node *node, const struct notice *notice)
{
    trace(node->world, node, "%s: %s", catalogue_entry(notice->kind)->id, notice->text);
    struct notice *last = journal_last(node, notice->subject);
    assert(last != NULL || node->subjects < SUBJECTS_MAX);
    *(last != NULL ? last : &node->journal[node->subjects++]) = *notice;
}

static void carry_out(void *context, const struct effect *effect)
{
    struct node *node = context;
    oracle_effect(node, effect);
    node->world->changed_at = node->world->now;
    switch (effect->kind) {
    case EFFECT_NOTICE:
        journal_add(node, effect->notice);
        break;
    case EFFECT_SCORE:
        trace(node->world, node, "score %d", (int)effect->value);
        node->ram.entry.score = (int)effect->value;
        break;
    case EFFECT_CLEAR_FAILURES:
        node->ram.entry.failures = 0;
        break;
    case EFFECT_FORGET_REFUSAL:
        node->marks.refused = false;
        break;
    case EFFECT_MARK_SETTLED:
        node->marks.settled = effect->value;
        break;
    case EFFECT_MARK_IN_SYNC:
        node->marks.last_in_sync = effect->value;
        break;
    case EFFECT_JOB:
        node->ram.helpers.ordered[effect->value] = true;
        break;
    case EFFECT_MARK_MAY_RESTART:
        node->marks.may_restart = effect->value != 0;
        break;
    case EFFECT_HANG_UP: /* it only hastens the loss of a link that is dead */
    case EFFECT_TAKEOVER:
    case EFFECT_STORE_PREFERRED:
    case EFFECT_STORE_FENCING:
    case EFFECT_REWRITE_SCORES:
        break;
    }
}

static void tell(struct node *node, struct event event)
{
    if (event.kind != EVENT_TICK)
        node->world->changed_at = node->world->now;
    if (!node->ram.daemon_runs)
        return;
    event.now = event.wall = node->ram.stepped_at = node->world->now;
    event.id = node->world->qm.id;
    core_step(node->core, &event);
}

void daemon_tell_replica(struct node *node)
{
    tell(node, (struct event){.kind = EVENT_REPLICA, .replica = &node->ram.replica});
}

void daemon_tell_marks(struct node *node)
{
    tell(node, (struct event){.kind = EVENT_QM, .qm = &node->world->qm, .marks = &node->marks});
}

static void tell_membership(struct node *node)
{
    node->ram.told_membership = node->ram.membership;
    tell(node, (struct event){.kind = EVENT_MEMBERSHIP, .membership = &node->ram.membership});
}

static void tell_cib(struct node *node)
{
    static struct cib_facts cib;
    cib.known = node->ram.entry.online;
    cib.qm_count = 1;
    cib.qms[0] = (struct cib_qm){.def = node->world->qm, .has_resources = true, .address_count = 1};
    for (enum side side = SELF; side <= PEER; side++) {
        struct entry entry = node->ram.told_entries[side] = pacemaker_view(node, side);
        cib.nodes[side] = (struct cib_node){
            .online = entry.online, .standby = entry.standby, .suspending = entry.suspending};
        cib.qms[0].on[side] = (struct placement){.replica_active = entry.active,
                                                 .promoted = entry.promoted,
                                                 .broker_running = entry.broker_running,
                                                 .score = entry.score,
                                                 .replica_failures = entry.failures};
    }
    tell(node, (struct event){.kind = EVENT_CIB, .cib = &cib});
}

static bool cib_changed(const struct node *node, enum side side)
{
    struct entry now = pacemaker_view(node, side);
    const struct entry *told = &node->ram.told_entries[side];
    return now.online != told->online || now.standby != told->standby || now.suspending != told->suspending ||
           now.active != told->active || now.promoted != told->promoted ||
           now.broker_running != told->broker_running || now.score != told->score ||
           now.failures != told->failures;
}

static struct member member_of(const struct node *node)
{
    struct member member = {node->id, "", {{"eth13", ""}, {"eth17", ""}}, {"eth21", ""}};
    TEXT_COPY(member.name, node->name);
    return member;
}

static void tell_replicas(struct node *node)
{
    daemon_tell_replica(node);
    tell(node, (struct event){.kind = EVENT_DRBD_KNOWN});
}

static void tell_witness(struct node *node)
{
    struct witness_facts facts = {.configured = node->world->witness.exists,
                                  .presence = node->ram.helpers.witness};
    if (facts.presence != PRESENCE_UNKNOWN)
        TEXT_COPY(facts.name, "gamma");
    tell(node, (struct event){.kind = EVENT_WITNESS, .witness = &facts});
}

/* mqha-witnesswatch and source_witness.c */
static void watch_witness(struct node *node)
{
    struct helpers *helpers = &node->ram.helpers;
    if (!node->world->witness.exists || node->world->now < helpers->reads_at)
        return;
    enum outcome read = witness_read(node, &helpers->watch);
    if (read == OUTCOME_PENDING)
        return;
    helpers->reads_at = node->world->now + WITNESS_POLL_MS;
    if (read == OUTCOME_DONE && helpers->watch.record.epoch != helpers->told_epoch) {
        helpers->told_epoch = helpers->watch.record.epoch;
        tell(node, (struct event){.kind = EVENT_RECORD, .record = &helpers->watch.record});
    }
    enum presence presence = read == OUTCOME_DONE ? PRESENCE_UP : PRESENCE_DOWN;
    if (presence != helpers->witness) {
        helpers->witness = presence;
        tell_witness(node);
    }
}

static void watch_carrier(struct node *node)
{
    if (node->cable_out == node->ram.helpers.told_cable_out)
        return;
    node->ram.helpers.told_cable_out = node->cable_out;
    tell(node, (struct event){.kind = EVENT_CARRIER, .interface = node->cable_out ? "eth10" : ""});
}

static void run_chores(struct node *node)
{
    for (enum job job = 0; job < JOB_KINDS; job++) {
        bool running = job == JOB_TEND_WITNESS && node->ram.tending.stage != STAGE_IDLE;
        if (!running && !node->ram.helpers.ordered[job])
            continue;
        if (!running)
            node->ram.helpers.ordered[job] = false;
        chore_run(node, job);
    }
}

static void start(struct node *node)
{
    node->ram.helpers = (struct helpers){.told_epoch = -1};
    node->ram.tending.stage = STAGE_IDLE;
    core_init(node->core, &(struct group){2, member_of(node), member_of(node->peer), node->world->profile},
              carry_out, node);
    for (const struct notice *last = node->journal; last < node->journal + node->subjects; last++)
        last_notice_record(&node->core->last_notices, last->kind, last->subject, last->text);
    node->ram.daemon_runs = true;
    daemon_tell_marks(node);

    /* Its sources come up in any order. */
    void (*const sources[])(struct node *) = {tell_membership, tell_cib, tell_replicas, tell_witness,
                                              watch_carrier};
    int first = random_between(node->world, 0, 4);
    int stride = random_between(node->world, 1, 4);
    for (int i = 0; i < 5; i++)
        sources[(first + i * stride) % 5](node);
}

void daemon_stop(struct node *node, int ms)
{
    trace(node->world, node, "* mqhad is killed for %d ms", ms);
    node->ram.daemon_runs = false;
    node->ram.daemon_returns_at = node->world->now + ms;
}

void daemon_step(struct node *node)
{
    if (!node->powered || node->world->now < node->ram.daemon_returns_at)
        return;
    if (!node->ram.daemon_runs)
        start(node);
    if (memcmp(&node->ram.membership, &node->ram.told_membership, sizeof node->ram.membership) != 0)
        tell_membership(node);
    if (cib_changed(node, SELF) || cib_changed(node, PEER))
        tell_cib(node);
    watch_witness(node);
    watch_carrier(node);
    run_chores(node);
    if (node->world->now - node->ram.stepped_at >= TICK_MS)
        tell(node, (struct event){.kind = EVENT_TICK});
}
