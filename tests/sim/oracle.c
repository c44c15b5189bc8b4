/* The client, and the promises that every run is held to. It judges by the world, never by a core's facts. */
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "tests/sim/world.h"

void oracle_fail(struct world *world, const char *format, ...)
{
    if (world->failure.s[0] != '\0')
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(world->failure.s, sizeof world->failure.s, format, args);
    va_end(args);
    trace(world, NULL, "FAILED: %s", world->failure.s);
}

static bool lost_partition(const struct node *node)
{
    return node->marks.partition.exists && node->marks.partition.keeper != node->id;
}

void oracle_effect(struct node *node, const struct effect *effect)
{
    if (effect->kind == EFFECT_SCORE && effect->value > 0 && lost_partition(node))
        oracle_fail(node->world, "the demoted copy on %s got a score", node->name);
    if (effect->kind == EFFECT_SCORE && node->world->must_not_notice)
        oracle_fail(node->world, "the loss of the witness alone changed the score of %s", node->name);
    if (effect->kind == EFFECT_JOB && effect->value == JOB_TEND_WITNESS && !node->world->witness.exists)
        oracle_fail(node->world, "%s tends a witness that it does not have", node->name);
    if (effect->kind != EFFECT_NOTICE)
        return;
    if (node->world->must_not_notice && !text_is(effect->notice->subject, "witness"))
        oracle_fail(node->world, "the loss of the witness alone made %s say: %s", node->name,
                    effect->notice->text);
    const struct notice *last = journal_last(node, effect->notice->subject);
    if (last != NULL && text_is(last->text, effect->notice->text))
        oracle_fail(node->world, "%s repeated: %s", node->name, last->text);
    /* DRBD honours a discard for one handshake, so a copy that yielded and is cut off again before its resync
     * has begun counts as diverged. */
    bool yielded = node->marks.yielded || node->peer->marks.yielded;
    if (effect->notice->kind == STATUS_PARTITIONED && !node->world->isolated && !yielded)
        oracle_fail(node->world, "Partitioned, though the nodes were never cut off from each other");
}

static bool has_all_acknowledged(const struct node *node)
{
    const struct world *world = node->world;
    for (int i = 0; i <= world->write_count / 64; i++)
        if ((world->acknowledged.bits[i] & ~node->volume.writes.bits[i]) != 0)
            return false;
    return true;
}

/* Two nodes that acknowledge at once fail this too, since one of them lacks the other's write. */
static void write_to(struct node *node)
{
    struct world *world = node->world;
    int number = world->write_count;
    assert(number < WRITES_MAX);
    if (!node->ram.serving || node->ram.muted || !drbd_write(node, number)) {
        if (world->must_not_notice && node == world->must_stay)
            oracle_fail(world, "the loss of the witness alone held a write on %s", node->name);
        return;
    }
    if (!has_all_acknowledged(node)) {
        world->diverged = true;
        if (!world->isolated)
            oracle_fail(world, "%s serves without an acknowledged write", node->name);
    }
    world->acknowledged.bits[number / 64] |= UINT64_C(1) << (number % 64);
    world->write_count++;
}

static const char *last_id(struct node *node, const char *subject)
{
    const struct notice *last = journal_last(node, subject);
    return last != NULL ? catalogue_entry(last->kind)->id : "nothing";
}

static void witness_promises(struct world *world)
{
    if (drbd_writable(&world->nodes[0]) && drbd_writable(&world->nodes[1]))
        oracle_fail(world, "both nodes can complete writes");
    for (const struct node *node = world->nodes; node < world->nodes + 2; node++) {
        if (node->marks.partition.exists)
            oracle_fail(world, "%s is Partitioned, though it has a witness", node->name);
        if (node == world->must_stay && (!node->ram.serving || node->peer->ram.replica.role == ROLE_PRIMARY))
            oracle_fail(world, "%s was serving and has lost the queue manager", node->name);
    }
}

void oracle_step(struct world *world)
{
    if (world->witness.exists)
        witness_promises(world);
    bool can_tell = world->diverged && reachable(world);
    bool equal = true;
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        write_to(node);
        can_tell = can_tell && node->ram.daemon_runs && node->ram.replica.role != ROLE_NONE;
        equal = equal && node->ram.replica.replication == REPLICATION_ESTABLISHED;
    }
    if (equal && world->diverged)
        oracle_fail(world, "diverged copies were joined, and acknowledged writes lost");
    if (equal)
        world->isolated = false;

    if (!can_tell)
        world->unreported_since = world->now;
    for (struct node *node = world->nodes; node < world->nodes + 2; node++)
        if (world->now - world->unreported_since > REPORT_WITHIN_MS &&
            !text_is(last_id(node, "status:QM1"), "AMQ3596S"))
            oracle_fail(world, "the copies have diverged, and %s does not report Partitioned", node->name);
}

/* initial: that state goes without saying. */
static void expect(struct node *node, const char *subject, const char *id, bool initial)
{
    const char *last = last_id(node, subject);
    if (!text_is(last, id) && !(initial && text_is(last, "nothing")))
        oracle_fail(node->world, "at rest, %s last said %s on %s, and the truth is %s", node->name, last,
                    subject, id);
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
    if (node->knows_peer_standby && !drbd_link_works(node))
        return "AMQ3590W";
    if (node->volume.disk == DISK_INCONSISTENT)
        return "AMQ3592E";
    if (!heartbeats)
        return "AMQ3597E";
    if (!drbd_link_works(node))
        return "AMQ3594E";
    /* Not Normal while this node can see that the witness would refuse it a takeover. */
    return witness_reachable(node) && node->world->witness.record.owner == node->peer->id ? "AMQ3598W"
                                                                                          : "AMQ3599I";
}

static void witness_at_rest(struct node *node)
{
    struct world *world = node->world;
    const struct replica *replica = &node->ram.replica;
    const struct witness_record *record = &world->witness.record;
    expect(node, "witness", witness_reachable(node) ? "MQHA1051I" : "MQHA1050E", false);
    if (node->ram.serving && node->ram.muted != replica->frozen)
        oracle_fail(world, "at rest, the broker on %s is %s", node->name,
                    replica->frozen ? "frozen and not muted" : "muted for nothing");
    if (replica_in_sync(replica) && node->marks.behind)
        oracle_fail(world, "at rest, %s is in sync and still marked behind", node->name);
    if (!witness_reachable(node))
        return;
    if (replica->frozen && record->epoch != 0)
        oracle_fail(world, "at rest, %s is frozen though the witness could decide", node->name);
    if (drbd_writable(node) && !replica_replicating(replica) && record->owner != node->id)
        oracle_fail(world, "at rest, %s writes alone and the witness does not know", node->name);
    if (replica_in_sync(replica) && (record->epoch == 0 || record->owner == node->id))
        oracle_fail(world, "at rest, %s has not told the witness that both copies are current", node->name);
}

void oracle_serves(struct node *node, const char *when)
{
    if (!node->ram.serving || node->ram.muted || !drbd_writable(node))
        oracle_fail(node->world, "%s, %s does not serve", when, node->name);
}

void oracle_at_rest(struct world *world)
{
    static const char *const roles[] = {"AMQ3569I", "AMQ3903I", "AMQ3902I"};
    bool heartbeats = carries(world, LINK_HEARTBEAT_0) || carries(world, LINK_HEARTBEAT_1);
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        if (!node->powered)
            continue;
        enum role role = node->ram.replica.role;
        expect(node, "status:QM1", true_status(node, heartbeats), false);
        expect(node, "role:QM1", roles[role], role == ROLE_NONE);
        expect_either(node, "replication:QM1", drbd_link_works(node), "AMQ3577I", "AMQ3576E");
        expect_either(node, "heartbeat:eth13", !carries(world, LINK_HEARTBEAT_0), "AMQ3904E", "AMQ3905I");
        expect_either(node, "heartbeat:eth17", !carries(world, LINK_HEARTBEAT_1), "AMQ3904E", "AMQ3905I");
        expect_either(node, "peer", !heartbeats, "AMQ3906S", "AMQ3907I");
        expect_either(node, "suspension", node->suspended, "AMQ3911W", "AMQ3909I");
        expect_either(node, "writes:QM1", node->ram.replica.frozen, "MQHA1010S", "MQHA1011I");
        expect_either(node, "yielded:QM1", node->marks.yielded, "MQHA1014W", "MQHA1015I");
        expect_either(node, "clients:QM1", node->cable_out, "MQHA1060E", "MQHA1061I");
        expect_either(node, "fallback:QM1", node->marks.fallback == FALLBACK_NONE, "MQHA1072W", "MQHA1073I");
        if (drbd_link_works(node))
            expect(node, "stall:QM1", "MQHA1071I", true);
        if (world->witness.exists)
            witness_at_rest(node);
        else
            expect(node, "witness", "nothing", false);
        if (heartbeats)
            expect_either(node, "peer-suspension", node->peer->suspended, "AMQ3910W", "AMQ3908I");
        if (node->ram.serving || (heartbeats && node->peer->ram.serving))
            expect(node, "waiting:QM1", "MQHA1013I", true);
        else if (heartbeats && !node->suspended)
            expect(node, "waiting:QM1", "MQHA1012S", false);
        if (lost_partition(node) && (role == ROLE_PRIMARY || node->ram.entry.score > 0))
            oracle_fail(world, "at rest, the demoted copy on %s is primary or has a score", node->name);
    }
}

void oracle_at_end(struct world *world)
{
    const struct partition *partition = &world->nodes[0].marks.partition;
    bool partitioned = partition->exists || world->diverged;
    int server = partitioned ? partition->keeper : world->qm.preferred;
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        expect(node, "status:QM1", partitioned ? "AMQ3596S" : "AMQ3599I", false);
        if (node->ram.serving != (node->id == server))
            oracle_fail(world, "with all mended, %s %s", node->name,
                        node->ram.serving ? "serves" : "does not serve");
        if (!partitioned && node->ram.serving && world->announced != node->id)
            oracle_fail(world, "with all mended, the clients do not know that %s serves", node->name);
        if (!partitioned && node->marks.fallback != 0)
            oracle_fail(world, "with all mended, a snapshot is left on %s", node->name);
        if (!partitioned && !has_all_acknowledged(node))
            oracle_fail(world, "with all mended, %s lacks an acknowledged write", node->name);
        if (!partitioned && (node->ram.entry.failures > 0 || node->marks.refused))
            oracle_fail(world, "with all mended, a failed action is left on %s", node->name);
    }
}
