/* What mqhad does around the core: it feeds it events and carries out its effects. */
#include <assert.h>
#include <string.h>

#include "core/jobs.h"
#include "ha/peer/neighbours.h"
#include "ha/replica/dead_peer.h"
#include "ha/takeover/ahead.h"
#include "programs/mqhad/work.h"
#include "tests/sim/world.h"

#define TICK_MS 500
#define HANG_UP JOB_KINDS

struct notice *journal_last(struct node *node, const char *subject)
{
    for (int i = 0; i < node->subjects; i++)
        if (text_is(node->journal[i].subject, subject))
            return &node->journal[i];
    return NULL;
}

const char *journal_last_id(struct node *node, const char *subject)
{
    const struct notice *last = journal_last(node, subject);
    return last != NULL ? catalogue_entry(last->kind)->id : "nothing";
}

static void journal_add(struct node *node, const struct notice *notice)
{
    trace_on(node, "%s: %s", catalogue_entry(notice->kind)->id, notice->text);
    struct notice *last = journal_last(node, notice->subject);
    assert(last != NULL || node->subjects < SUBJECTS_MAX);
    *(last != NULL ? last : &node->journal[node->subjects++]) = *notice;
}

static void carry_out(void *context, const struct effect *effect)
{
    struct node *node = context;
    oracle_effect(node, effect);
    /* These are ordered again and again while a fault lasts. */
    bool repeated =
        effect->kind == EFFECT_JOB && (effect->value == JOB_RERUN_HOOK || effect->value == JOB_REJOIN_PEER ||
                                       effect->value == JOB_UNDO_IF_IDLE);
    if (!repeated)
        world.changed_at = world.now;
    switch (effect->kind) {
    case EFFECT_NOTICE:
        journal_add(node, effect->notice);
        break;
    case EFFECT_SCORE:
        trace_on(node, "score %d", (int)effect->value);
        node->ram.entry.score = (int)effect->value;
        break;
    case EFFECT_CLEAR_FAILURES:
        memset(node->ram.entry.failures, 0, sizeof node->ram.entry.failures);
        break;
    case EFFECT_FORGET_REFUSAL:
        mark_set(effect->qm, MARK_REFUSED, 0, NULL);
        break;
    case EFFECT_MARK_SETTLED:
        mark_set(effect->qm, MARK_SETTLED, effect->value, NULL);
        break;
    case EFFECT_MARK_EPOCH:
        mark_set(effect->qm, MARK_EPOCH, effect->value, NULL);
        break;
    case EFFECT_MARK_IN_SYNC:
        mark_set(effect->qm, MARK_LAST_IN_SYNC, effect->value, NULL);
        break;
    case EFFECT_MARK_MAY_RESTART:
        mark_set(effect->qm, MARK_MAY_RESTART, effect->value, NULL);
        break;
    case EFFECT_MARK_MAY_HAND_OVER:
        mark_set(effect->qm, MARK_MAY_HAND_OVER, effect->value, NULL);
        break;
    case EFFECT_MARK_MAY_GIVE_WAY:
        world.saw[SAW_GIVE_WAY] = true;
        mark_set(effect->qm, MARK_MAY_GIVE_WAY, effect->value, NULL);
        break;
    case EFFECT_LOADING:
        node->ram.entry.loading = effect->value != 0;
        break;
    case EFFECT_GO_AHEAD:
        world.saw[SAW_AHEAD] = node->ram.daemon.goes_ahead = true;
        break;
    case EFFECT_MARK_DISK_STALLED:
        mark_set(effect->qm, MARK_DISK_STALLED, effect->value, NULL);
        break;
    case EFFECT_MARK_VOLUME_STALLED:
        mark_set(effect->qm, MARK_VOLUME_STALLED, effect->value, NULL);
        break;
    case EFFECT_RESET:
        node->ram.daemon.resets = true;
        break;
    case EFFECT_JOB:
        node->ram.daemon.ordered[effect->value] = true;
        break;
    case EFFECT_HANG_UP:
        node->ram.daemon.ordered[HANG_UP] = true;
        break;
    case EFFECT_TAKEOVER:
    case EFFECT_STORE_PREFERRED:
    case EFFECT_REWRITE_ATTRIBUTES:
        break;
    }
}

static void tell(struct node *node, struct event event)
{
    if (event.kind != EVENT_TICK && event.kind != EVENT_QM && event.vitals == NULL &&
        event.peer_vitals == NULL)
        world.changed_at = world.now;
    if (!node->ram.daemon.runs)
        return;
    event.now = event.wall = node->ram.daemon.stepped_at = world.now;
    event.id = world.qm.id;
    struct visit before = visit_begin(node);
    core_step(node->core, &event);
    visit_end(before);
}

static void watch_files(struct node *node)
{
    if (!node->files_changed || !node->ram.daemon.runs)
        return;
    node->files_changed = false;
    struct visit before = visit_begin(node);
    node->marks = marks_load(&world.qm);
    visit_end(before);
    tell(node, (struct event){.kind = EVENT_QM, .qm = &world.qm, .marks = &node->marks});
}

/* As in mqhad, the marks that explain a change come before it. */
void daemon_tell_replica(struct node *node)
{
    watch_files(node);
    tell(node, (struct event){.kind = EVENT_REPLICA, .replica = &node->ram.shown});
}

static void tell_membership(struct node *node)
{
    node->ram.daemon.told_membership = node->ram.membership;
    tell(node, (struct event){.kind = EVENT_MEMBERSHIP, .membership = &node->ram.membership});
}

static int settings(void)
{
    return world.ended | world.maintenance << 1 | world.unmanaged << 2 | world.fence_device << 3 |
           (world.banned != NULL ? world.banned->id << 4 : 0);
}

static void tell_cib(struct node *node)
{
    static struct cib_facts cib;
    cib.known = node->ram.entry.online;
    cib.stonith = world.fence_device;
    cib.qm_count = 1;
    cib.qms[0] = (struct cib_qm){.def = world.qm,
                                 .has_resources = true,
                                 .address_count = 1,
                                 .ended = world.ended,
                                 .unmanaged = world.maintenance,
                                 .steered = world.unmanaged || world.banned != NULL};
    node->ram.daemon.told_settings = settings();
    for (enum side side = SELF; side <= PEER; side++) {
        struct entry entry = node->ram.daemon.told_entries[side] = pacemaker_view(node, side);
        cib.nodes[side] = (struct cib_node){
            .online = entry.online, .standby = entry.standby, .suspending = entry.suspending};
        cib.qms[0].on[side] =
            (struct placement){.replica_active = entry.active,
                               .promoted = entry.promoted,
                               .broker_running = entry.broker_running && !entry.loading,
                               .start_pending = entry.start_pending,
                               .loading = entry.loading,
                               .barred_by_constraint = world.banned == (side == SELF ? node : node->peer),
                               .score = entry.score,
                               .replica_failures = entry.failures[REPLICA],
                               .broker_failures = entry.failures[BROKER],
                               .last_failure = entry.last_failure};
    }
    tell(node, (struct event){.kind = EVENT_CIB, .cib = &cib});
}

static bool cib_changed(const struct node *node, enum side side)
{
    struct entry now = pacemaker_view(node, side);
    const struct entry *told = &node->ram.daemon.told_entries[side];
    return now.online != told->online || now.standby != told->standby || now.suspending != told->suspending ||
           now.start_pending != told->start_pending || now.loading != told->loading ||
           now.active != told->active || now.promoted != told->promoted ||
           now.broker_running != told->broker_running || now.score != told->score ||
           now.failures[REPLICA] != told->failures[REPLICA] || now.failures[BROKER] != told->failures[BROKER];
}

static void tell_replicas(struct node *node)
{
    daemon_tell_replica(node);
    tell(node, (struct event){.kind = EVENT_DRBD_KNOWN});
}

static void tell_witness(struct node *node)
{
    struct witness_facts facts = {.configured = world.witness.exists, .presence = node->ram.daemon.witness};
    facts.hears_peer = node->ram.daemon.witness_hears_peer;
    if (facts.presence != PRESENCE_UNKNOWN)
        TEXT_COPY(facts.name, "gamma");
    tell(node, (struct event){.kind = EVENT_WITNESS, .witness = &facts});
}

static void watch_witness(struct node *node)
{
    struct daemon *daemon = &node->ram.daemon;
    const struct witness_record *record = &world.witness.record;
    if (!world.witness.exists || world.now < daemon->reads_at)
        return;
    bool answers = witness_reachable(node);
    if (answers) {
        world.witness.heard_at[node->id - 1] = daemon->witness_heard_at = world.now;
        daemon->reads_at = world.now + world.timing.witness_poll_ms;
    } else if (world.now - daemon->witness_heard_at < world.timing.witness_wait_ms) {
        return;
    }
    if (answers && record->epoch != daemon->told_epoch) {
        daemon->told_epoch = record->epoch;
        tell(node, (struct event){.kind = EVENT_RECORD, .record = record});
    }
    enum presence presence = answers ? PRESENCE_UP : PRESENCE_DOWN;
    int64_t peer_heard_at = world.witness.heard_at[node->peer->id - 1];
    bool hears_peer = answers && peer_heard_at != 0 && world.now - peer_heard_at <= WITNESS_MISSES_MS;
    if (presence != daemon->witness || hears_peer != daemon->witness_hears_peer) {
        daemon->witness_hears_peer = hears_peer;
        daemon->witness = presence;
        tell_witness(node);
    }
}

static void watch_carrier(struct node *node)
{
    if (node->cable_out == node->ram.daemon.told_cable_out)
        return;
    node->ram.daemon.told_cable_out = node->cable_out;
    tell(node, (struct event){.kind = EVENT_CARRIER, .interface = node->cable_out ? "eth10" : ""});
}

/* What mqha-worker neighbours notes, and mqhad reads. */
static void watch_neighbours(struct node *node)
{
    if (!world.has_neighbour)
        return;
    struct visit before = visit_begin(node);
    if (world.now >= node->ram.daemon.neighbours_at) {
        node->ram.daemon.neighbours_at = world.now + 1000;
        if (node->cable_out)
            neighbours_note_break();
        else if (reachable())
            neighbours_end_break();
    }
    bool cut_off = neighbours_cut_off();
    visit_end(before);
    if (cut_off != node->core->cut_off)
        tell(node, (struct event){.kind = EVENT_NEIGHBOURS, .cut_off = cut_off});
}

static void watch_vitals(struct node *node)
{
    struct vitals own;
    struct peer_vitals peers;
    if (!check_sample(node, &own, &peers))
        return;
    tell(node, (struct event){.kind = EVENT_VITALS, .vitals = &own});
    tell(node, (struct event){.kind = EVENT_PEER_VITALS, .peer_vitals = &peers});
    world.saw[SAW_DROP] |= node->marks.dropped;
    world.saw[SAW_RESIGNATION] |= node->marks.resigned;
    /* The back-off, and the wait before the alarm of an outage, can be longer than a rest. */
    const struct condition *unserved = &node->core->qms[0].unserved;
    if (unserved->holds && world.now - unserved->since < world.timing.stall_limit_ms - MONITOR_MS / 2)
        world.changed_at = world.now;
    if (node->marks.dropped && carries(CABLE_REPLICATION) && !world.choked && !node->peer->disk_hung)
        world.changed_at = world.now;
}

static int run_job(struct task *task)
{
    struct error err;
    if (task->number == HANG_UP ? dead_peer_disconnect(&err)
                                : work_perform((enum job)task->number, &world.qm, &err))
        return 0;
    trace("%s", err.text);
    return 1;
}

static int take_over(struct task *task)
{
    struct error err;
    if (ahead_take_over(&world.qm, task->node->name, FLOATING, &err))
        return 0;
    trace("%s", err.text);
    return 1;
}

static void run_jobs(struct node *node)
{
    struct daemon *daemon = &node->ram.daemon;
    if (daemon->goes_ahead && !process_alive(node->ram.takeover))
        node->ram.takeover = task_start((struct task){node, "take-over", take_over, .data = NULL});
    daemon->goes_ahead = false;
    world.saw[SAW_HAND_OVER] |= node->marks.handed_over;
    for (int job = 0; job <= HANG_UP; job++) {
        if (!daemon->ordered[job] || process_alive(daemon->jobs[job]))
            continue;
        daemon->ordered[job] = false;
        daemon->jobs[job] = task_start(
            (struct task){node, "job", run_job,
                          .argument = job == HANG_UP ? "hang-up" : job_name((enum job)job), .number = job});
    }
}

static void start(struct node *node)
{
    node->ram.daemon = (struct daemon){.told_epoch = -1, .witness_heard_at = world.now};
    core_init(node->core, &node->group, carry_out, node);
    for (const struct notice *last = node->journal; last < node->journal + node->subjects; last++)
        last_notice_record(&node->core->last_notices, last->kind, last->subject, last->text);
    node->ram.daemon.runs = node->files_changed = true;
    watch_files(node);
    /* It did not see the queue manager leave, so it does not ask for it back. */
    world.saw[SAW_FAILBACK_MISSED] |= node->marks.settled != 0 && node->role != ROLE_PRIMARY;

    /* Its sources come up in any order. */
    void (*const sources[])(struct node *) = {tell_membership, tell_cib, tell_replicas, tell_witness,
                                              watch_carrier};
    int first = random_between(0, 4);
    int stride = random_between(1, 4);
    for (int i = 0; i < 5; i++)
        sources[(first + i * stride) % 5](node);
}

void daemon_stop(struct node *node, int ms)
{
    trace_on(node, "* mqhad is killed for %d ms", ms);
    node->ram.daemon.runs = false;
    for (int job = 0; job <= HANG_UP; job++)
        task_kill(node->ram.daemon.jobs[job]);
    node->ram.daemon_returns_at = world.now + ms;
}

void daemon_step(struct node *node)
{
    if (!awake(node) || world.now < node->ram.daemon_returns_at)
        return;
    if (!node->ram.daemon.runs)
        start(node);
    watch_files(node);
    if (memcmp(&node->ram.membership, &node->ram.daemon.told_membership, sizeof node->ram.membership) != 0)
        tell_membership(node);
    if (cib_changed(node, SELF) || cib_changed(node, PEER) || settings() != node->ram.daemon.told_settings)
        tell_cib(node);
    watch_witness(node);
    watch_carrier(node);
    watch_neighbours(node);
    watch_vitals(node);
    run_jobs(node);
    if (world.now - node->ram.daemon.stepped_at >= TICK_MS)
        tell(node, (struct event){.kind = EVENT_TICK});
    if (node->ram.daemon.resets)
        power_off(node);
}
