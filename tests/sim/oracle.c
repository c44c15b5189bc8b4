/* The client, and the promises that every run is held to. It judges by the world, never by a core's facts. */
#include <stdarg.h>
#include <stdio.h>

#include "core/ahead.h"
#include "tests/sim/world.h"

/* Diverged copies are reported this soon after the nodes can reach each other on any link. */
#define REPORT_WITHIN_MS (MONITOR_MS + 5000)

bool judging(void)
{
    return world.failure.s[0] == '\0';
}

void oracle_fail(const char *format, ...)
{
    if (!judging())
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(world.failure.s, sizeof world.failure.s, format, args);
    va_end(args);
    trace_on(NULL, "FAILED: %s", world.failure.s);
}

static bool lost_partition(const struct node *node)
{
    return node->marks.partition.exists && node->marks.partition.keeper != node->id;
}

void oracle_effect(struct node *node, const struct effect *effect)
{
    if (effect->kind == EFFECT_SCORE && effect->value > 0 && lost_partition(node) && !connected(node))
        oracle_fail("the demoted copy on %s got a score", node->name);
    if (effect->kind == EFFECT_SCORE && world.must_not_notice)
        oracle_fail("the loss of the witness alone changed the score of %s", node->name);
    if (effect->kind == EFFECT_JOB && effect->value == JOB_TEND_WITNESS && !world.witness.exists &&
        !node->marks.behind)
        oracle_fail("%s tends a witness that it does not have", node->name);
    /* The CIB does not show a stop that is under way, so this node then takes its return for complete. */
    bool leaving = !node->ram.entry.broker_running || node->ram.entry.score < SCORE_READY ||
                   (process_alive(node->ram.action) && node->ram.acting_on == BROKER);
    world.saw[SAW_FAILBACK_MISSED] |= effect->kind == EFFECT_MARK_SETTLED && effect->value != 0 && leaving;
    if (effect->kind != EFFECT_NOTICE)
        return;
    if (world.must_not_notice && !text_is(effect->notice->subject, "witness"))
        oracle_fail("the loss of the witness alone made %s say: %s", node->name, effect->notice->text);
    const struct notice *last = journal_last(node, effect->notice->subject);
    if (last != NULL && text_is(last->text, effect->notice->text))
        oracle_fail("%s repeated: %s", node->name, last->text);
}

bool serves(const struct node *node)
{
    return process_alive(node->ram.broker) && !task_stopped(node->ram.broker) && node->ram.address_up &&
           drbd_writable(node);
}

bool muted(const struct node *node)
{
    return task_stopped(node->ram.broker) && !node->ram.address_up;
}

/* Without a witness, two nodes that cannot reach each other both go on. */
static bool may_diverge(void)
{
    return world.forced || (world.isolated && !world.witness.exists && !world.must_not_diverge);
}

static bool can_write(const struct node *node)
{
    return node->ram.mounted && !node->ram.released && drbd_writable(node);
}

/* A client writes wherever and whenever it can, so a disk that a write misses is incomplete from then on. */
static void write_to(struct node *node)
{
    if (node->ram.released && process_alive(node->ram.broker))
        oracle_fail("%s was thawed without the right to write, and has a broker", node->name);
    if (!can_write(node))
        return;
    bool to_peer = drbd84_writes_to_peer(&node->drbd);
    if (can_write(node->peer) && !may_diverge())
        oracle_fail("both nodes can complete writes");
    if (!(node->disk != DISK_UP_TO_DATE && to_peer ? node->peer : node)->complete) {
        world.diverged |= serves(node);
        if (!may_diverge())
            oracle_fail("%s serves without an acknowledged write", node->name);
    }
    if (serves(node) && !node->paused) {
        if (!node->cable_out && world.announced == node->id)
            node->ram.used_at = world.now;
        node->complete &= attached(node);
        node->peer->complete &= to_peer;
    }
}

/* The promises that hold at every moment. */
void oracle_check(void)
{
    FOR_EACH_NODE (node)
        write_to(node);
}

/* A failed step can cost the mark that lets a loser's writes be discarded, and a disk that fails during a
 * promotion can look like a second history. Without a witness, DRBD honours a discard for one handshake only.
 */
static bool may_be_partitioned(void)
{
    return may_diverge() || world.lost_step || world.saw[SAW_DISK_FAILURE] ||
           (!world.witness.exists && world.saw[SAW_LET_GO]);
}

void oracle_step(void)
{
    bool can_tell = world.diverged && reachable() && !world.rough;
    bool equal = drbd_link_works();
    FOR_EACH_NODE (node) {
        can_tell = can_tell && node->ram.daemon.runs && node->role != ROLE_NONE;
        equal = equal && replica_in_sync(&node->ram.shown);
        world.saw[SAW_PARTITION] |= node->marks.partition.exists;
        world.partition_allowed |= node->marks.partition.exists && may_be_partitioned();
        if (node->marks.partition.exists && !world.partition_allowed)
            oracle_fail("%s is Partitioned, though %s", node->name,
                        world.witness.exists ? "it has a witness"
                                             : "the nodes were never cut off from each other");
        if (node == world.must_stay && (!process_alive(node->ram.broker) || node->peer->role == ROLE_PRIMARY))
            oracle_fail("%s was serving and has lost the queue manager", node->name);
        if (node == world.must_stay && world.must_not_notice && !serves(node))
            oracle_fail("the loss of the witness alone held a write on %s", node->name);
    }
    if (equal && !world.forced && (!world.nodes[0].complete || !world.nodes[1].complete))
        oracle_fail("the copies were joined, and acknowledged writes lost");
    if (equal)
        world.isolated = world.diverged = false;

    if (!can_tell)
        world.unreported_since = world.now;
    else if (world.now - world.unreported_since <= REPORT_WITHIN_MS)
        world.changed_at = world.now;
    FOR_EACH_NODE (node)
        if (world.now - world.unreported_since > REPORT_WITHIN_MS &&
            !text_is(journal_last_id(node, "status:QM1"), "AMQ3596S"))
            oracle_fail("the copies have diverged, and %s does not report Partitioned", node->name);
}

/* initial: that state goes without saying. */
static void expect(struct node *node, const char *subject, const char *id, bool initial)
{
    const char *last = journal_last_id(node, subject);
    if (!text_is(last, id) && !(initial && text_is(last, "nothing")))
        oracle_fail("at rest, %s last said %s on %s, and the truth is %s", node->name, last, subject, id);
}

static void expect_either(struct node *node, const char *subject, bool holds, const char *id,
                          const char *initial)
{
    expect(node, subject, holds ? id : initial, !holds);
}

static const char *true_status(const struct node *node, bool heartbeats)
{
    if (node->marks.partition.exists)
        return "AMQ3596S";
    if (node->suspended)
        return "AMQ3591W";
    if (node->knows_peer_standby && !drbd_link_works())
        return "AMQ3590W";
    if (node->stored_disk == DISK_INCONSISTENT)
        return "AMQ3592E";
    if (!heartbeats)
        return "AMQ3597E";
    if (!drbd_link_works())
        return "AMQ3594E";
    /* Not Normal while this node can see that the witness would refuse it a takeover. */
    return witness_reachable(node) && world.witness.record.owner == node->peer->id ? "AMQ3598W" : "AMQ3599I";
}

static void witness_at_rest(struct node *node)
{
    const struct replica *replica = &node->ram.shown;
    const struct witness_record *record = &world.witness.record;
    expect(node, "witness", witness_reachable(node) ? "MQHA1051I" : "MQHA1050E", false);
    if (process_alive(node->ram.broker) && (replica->frozen ? !muted(node) : !serves(node)))
        oracle_fail("at rest, the broker on %s is %s", node->name,
                    replica->frozen ? "frozen and not muted" : "muted for nothing");
    if (replica_in_sync(replica) && node->marks.behind)
        oracle_fail("at rest, %s is in sync and still marked behind", node->name);
    if (!witness_reachable(node))
        return;
    if (replica->frozen && record->epoch != 0)
        oracle_fail("at rest, %s is frozen though the witness could decide", node->name);
    if (drbd_writable(node) && !replica_replicating(replica) && record->owner != node->id)
        oracle_fail("at rest, %s writes alone and the witness does not know", node->name);
    if (replica_in_sync(replica) && (record->epoch == 0 || record->owner == node->id))
        oracle_fail("at rest, %s has not told the witness that both copies are current", node->name);
}

/* A node that is cut off from its peer cannot know whether that serves. */
static void served_at_rest(struct node *node, bool heartbeats)
{
    bool here = serves(node) && !node->cable_out;
    bool there = serves(node->peer) && !node->peer->cable_out;
    if (here || (there && heartbeats))
        expect(node, "served:QM1", "MQHA1171I", true);
    else if (!there && (heartbeats || !node->peer->powered))
        expect(node, "served:QM1", "MQHA1170S", false);
}

/* After a rough run, much can be true that these do not tell apart, so only oracle_at_end judges it. */
void oracle_at_rest(void)
{
    static const char *const roles[] = {"AMQ3569I", "AMQ3903I", "AMQ3902I"};
    bool heartbeats = carries(CABLE_HEARTBEAT_0) || carries(CABLE_HEARTBEAT_1);
    FOR_EACH_NODE (node) {
        /* A suspension waits for a demotion, and that can be stuck on a frozen volume. */
        bool stuck = (node->frozen && node->ram.entry.suspending) ||
                     (node->peer->frozen && node->peer->ram.entry.suspending);
        if (!node->powered || world.rough || stuck)
            continue;
        enum role role = node->role;
        expect(node, "status:QM1", true_status(node, heartbeats), false);
        expect(node, "role:QM1", roles[role], role == ROLE_NONE);
        expect_either(node, "replication:QM1", drbd_link_works(), "AMQ3577I", "AMQ3576E");
        expect_either(node, "heartbeat:eth13", !carries(CABLE_HEARTBEAT_0), "AMQ3904E", "AMQ3905I");
        expect_either(node, "heartbeat:eth17", !carries(CABLE_HEARTBEAT_1), "AMQ3904E", "AMQ3905I");
        expect_either(node, "peer", !heartbeats, "AMQ3906S", "AMQ3907I");
        expect_either(node, "suspension", node->suspended, "AMQ3911W", "AMQ3909I");
        expect_either(node, "writes:QM1", node->frozen, "MQHA1010S", "MQHA1011I");
        expect_either(node, "yielded:QM1", node->marks.yielded, "MQHA1014W", "MQHA1015I");
        expect_either(node, "clients:QM1", node->cable_out, "MQHA1060E", "MQHA1061I");
        expect_either(node, "fallback:QM1", node->marks.fallback == FALLBACK_NONE, "MQHA1072W", "MQHA1073I");
        if (drbd_link_works())
            expect(node, "stall:QM1", "MQHA1071I", true);
        if (world.witness.exists)
            witness_at_rest(node);
        else
            expect(node, "witness", "nothing", false);
        if (heartbeats)
            expect_either(node, "peer-suspension", node->peer->suspended, "AMQ3910W", "AMQ3908I");
        if (node->ram.entry.broker_running || (heartbeats && node->peer->ram.entry.broker_running))
            expect(node, "waiting:QM1", "MQHA1013I", true);
        else if (heartbeats && !node->suspended)
            expect(node, "waiting:QM1", "MQHA1012S", false);
        served_at_rest(node, heartbeats);
        if (ahead_unconfirmed(&node->marks) && !node->frozen && !node->peer->frozen)
            oracle_fail("at rest, Pacemaker has not confirmed what %s did ahead of it", node->name);
        if (lost_partition(node) && (role == ROLE_PRIMARY || node->ram.entry.score > 0))
            oracle_fail("at rest, the demoted copy on %s is primary or has a score", node->name);
    }
}

void oracle_reports_frozen(struct node *node)
{
    expect(node, "writes:QM1", "MQHA1010S", false);
}

void oracle_at_end(void)
{
    const struct partition *partition = &world.nodes[0].marks.partition;
    bool partitioned = partition->exists || world.diverged;
    int server = partitioned ? partition->keeper : world.qm.preferred;
    /* A queue manager that a failed action has moved stays where it is. */
    if (!partitioned && (world.rough || world.saw[SAW_FAILBACK_MISSED]) && !serves(&world.nodes[server - 1]))
        server = world.nodes[server - 1].peer->id;
    FOR_EACH_NODE (node) {
        expect(node, "status:QM1", partitioned ? "AMQ3596S" : "AMQ3599I", false);
        if (!partitioned) {
            expect(node, "served:QM1", "MQHA1171I", true);
            expect(node, "dropped:QM1", "MQHA1173I", true);
            expect(node, "disk:QM1", "MQHA1175I", true);
        }
        if (serves(node) != (node->id == server) && !(partitioned && world.rough && !serves(node)))
            oracle_fail("with all mended, %s %s", node->name, serves(node) ? "serves" : "does not serve");
        if (partitioned)
            continue;
        if (serves(node) && world.announced != node->id)
            oracle_fail("with all mended, the clients do not know that %s serves", node->name);
        if (ahead_unconfirmed(&node->marks) || node->marks.starting || node->ram.entry.loading)
            oracle_fail("with all mended, Pacemaker does not show %s as it is", node->name);
        if (node->marks.fallback != 0)
            oracle_fail("with all mended, a snapshot is left on %s", node->name);
        if (node->ram.entry.failures[REPLICA] > 0 || node->ram.entry.failures[BROKER] > 0 ||
            node->marks.refused)
            oracle_fail("with all mended, a failed action is left on %s", node->name);
    }
}
