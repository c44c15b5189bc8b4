/* DRBD 8.4 with protocol C and "fencing resource-and-stonith". */
#include "core/timing.h"
#include "tests/sim/world.h"

static bool known_stale(enum disk disk)
{
    return disk == DISK_OUTDATED || disk == DISK_INCONSISTENT;
}

/* Ends every change of state: updates the metadata, and prints the event. */
static void commit(struct node *node)
{
    static const char *const links[] = {"Off", "Established", "WFBitMapT", "SyncSource", "SyncTarget"};
    const struct replica *replica = &node->ram.replica;
    struct volume *volume = &node->volume;
    if (replica->role != ROLE_NONE) {
        volume->disk = replica->disk == DISK_UP_TO_DATE ? DISK_CONSISTENT : replica->disk;
        volume->peer_outdated = known_stale(replica->peer_disk);
    }
    if (replica->role == ROLE_PRIMARY && !replica_replicating(replica) && !replica->frozen)
        volume->own_changes = true;
    trace(node->world, node, "drbd: %s/%s %s/%s %s%s", role_name(replica->role),
          role_name(replica->peer_role), disk_name(replica->disk), disk_name(replica->peer_disk),
          replica->connection == CONNECTION_STANDALONE ? "StandAlone" : links[replica->replication],
          replica->frozen ? " frozen" : "");
    daemon_tell_replica(node);
}

bool drbd_link_works(const struct node *node)
{
    return carries(node->world, LINK_REPLICATION) && replica_replicating(&node->ram.replica) &&
           replica_replicating(&node->peer->ram.replica);
}

static void disconnect(struct node *node, enum connection then)
{
    struct replica *replica = &node->ram.replica;
    node->world->saw[SAW_BROKEN_RESYNC] |= replica_synchronizing(replica);
    replica->connection = then;
    replica->replication = REPLICATION_OFF;
    replica->peer_role = ROLE_NONE;
    /* A peer that is known to be stale stays so, and then nothing freezes and no hook runs. */
    if (!known_stale(replica->peer_disk)) {
        replica->peer_disk = DISK_UNKNOWN;
        replica->frozen = replica->role == ROLE_PRIMARY;
    }
    node->ram.notices_loss_at = 0;
    commit(node);
}

void drbd_up(struct node *node)
{
    const struct volume *volume = &node->volume;
    bool newest = volume->disk == DISK_CONSISTENT && volume->peer_outdated;
    node->ram.replica = (struct replica){.role = ROLE_SECONDARY,
                                         .disk = newest ? DISK_UP_TO_DATE : volume->disk,
                                         .peer_disk = volume->peer_outdated ? DISK_OUTDATED : DISK_UNKNOWN,
                                         .connection = CONNECTION_STANDALONE};
    commit(node);
}

void drbd_down(struct node *node)
{
    struct replica *other = &node->peer->ram.replica;
    if (drbd_link_works(node)) {
        if (other->role == ROLE_PRIMARY && node->ram.replica.disk != DISK_INCONSISTENT) {
            drbd_outdate(node);
            other->peer_disk = DISK_OUTDATED;
        }
        disconnect(node->peer, CONNECTION_TRYING);
    }
    node->ram.replica = (struct replica){0};
    node->ram.notices_loss_at = 0;
    commit(node);
}

void drbd_set_role(struct node *node, enum role role)
{
    node->ram.replica.role = role;
    node->volume.was_primary = role == ROLE_PRIMARY;
    node->ram.discard = node->ram.discard && role != ROLE_PRIMARY;
    commit(node);
    if (drbd_link_works(node)) {
        node->peer->ram.replica.peer_role = role;
        commit(node->peer);
    }
}

void drbd_outdate(struct node *node)
{
    if (node->ram.replica.disk != DISK_INCONSISTENT)
        node->ram.replica.disk = DISK_OUTDATED;
    commit(node);
}

void drbd_peer_fenced(struct node *node, enum disk peer_disk)
{
    struct replica *replica = &node->ram.replica;
    replica->peer_disk = peer_disk;
    replica->frozen = false;
    if (replica->disk == DISK_CONSISTENT)
        replica->disk = DISK_UP_TO_DATE;
    commit(node);
}

void drbd_resume_io(struct node *node)
{
    node->ram.replica.frozen = false;
    commit(node);
}

void drbd_connect(struct node *node, bool discard)
{
    node->ram.discard = discard;
    node->ram.replica.connection = CONNECTION_TRYING;
    commit(node);
}

static void store(struct node *node, int number)
{
    node->volume.writes.bits[number / 64] |= UINT64_C(1) << (number % 64);
}

void drbd_restart_resync(struct node *source)
{
    if (drbd_link_works(source))
        disconnect(source->peer, CONNECTION_TRYING);
    disconnect(source, CONNECTION_TRYING);
}

bool drbd_writable(const struct node *node)
{
    const struct replica *replica = &node->ram.replica;
    return replica->role == ROLE_PRIMARY && !replica->frozen &&
           (!replica_replicating(replica) || drbd_link_works(node));
}

bool drbd_write(struct node *node, int number)
{
    const struct replica *replica = &node->ram.replica;
    if (!drbd_writable(node))
        return false;
    store(node, number);
    if (replica_replicating(replica))
        store(node->peer, number);
    return true;
}

/* How strong a copy's claim is to be the source of a resync. */
static int claim(const struct node *node)
{
    const struct volume *volume = &node->volume;
    if (volume->disk == DISK_INCONSISTENT)
        return -1;
    if (volume->own_changes)
        return node->ram.discard ? 2 : 3;
    return volume->was_primary && node->ram.replica.role != ROLE_PRIMARY ? 1 : 0;
}

static void connect_as(struct node *node, enum replication replication, enum disk disk, enum disk peer_disk)
{
    node->ram.replica = (struct replica){.role = node->ram.replica.role,
                                         .peer_role = node->peer->ram.replica.role,
                                         .disk = disk,
                                         .peer_disk = peer_disk,
                                         .connection = CONNECTION_CONNECTED,
                                         .replication = replication};
    node->ram.discard = false;
    node->ram.hook_overtaken = true;
    commit(node);
}

static void become_equal(struct world *world)
{
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        node->volume.own_changes = false;
        node->volume.was_primary = node->ram.replica.role == ROLE_PRIMARY;
        connect_as(node, REPLICATION_ESTABLISHED, DISK_UP_TO_DATE, DISK_UP_TO_DATE);
    }
}

static void shake_hands(struct world *world)
{
    struct node *source = &world->nodes[claim(&world->nodes[1]) > claim(&world->nodes[0])];
    struct node *target = source->peer;
    bool split = claim(target) >= 2 && claim(target) == claim(source);
    bool resync = claim(source) > 0 || claim(target) < 0;
    world->resync_hangs = false;
    if (split ||
        (target->ram.replica.role == ROLE_PRIMARY && (resync || source->ram.replica.role == ROLE_PRIMARY))) {
        trace(world, NULL, "drbd: %s", split ? "split brain" : "a primary cannot be overwritten");
        for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
            if (split)
                hook_split_brain(node);
            disconnect(node, CONNECTION_STANDALONE);
        }
    } else if (!resync) {
        become_equal(world);
    } else {
        bool whole = target->volume.disk != DISK_INCONSISTENT;
        connect_as(source, REPLICATION_SOURCE, DISK_UP_TO_DATE, whole ? DISK_CONSISTENT : DISK_INCONSISTENT);
        connect_as(target, REPLICATION_BEFORE_TARGET, whole ? DISK_OUTDATED : DISK_INCONSISTENT,
                   DISK_UP_TO_DATE);
    }
}

static void advance_resync(struct node *source)
{
    struct node *target = source->peer;
    if (target->ram.replica.replication == REPLICATION_TARGET) {
        target->volume.writes = source->volume.writes;
        become_equal(source->world);
        return;
    }
    hook_before_resync(source, false);
    hook_before_resync(target, true);
    target->volume = (struct volume){0};
    source->world->resync_hangs = random_between(source->world, 0, 49) == 0;
    connect_as(target, REPLICATION_TARGET, DISK_INCONSISTENT, DISK_UP_TO_DATE);
    connect_as(source, REPLICATION_SOURCE, DISK_UP_TO_DATE, DISK_INCONSISTENT);
}

/* Each side notices a dead link in its own time, and a cut that ends before then goes unnoticed. */
static void watch_link(struct node *node)
{
    struct world *world = node->world;
    if (!replica_replicating(&node->ram.replica) || drbd_link_works(node))
        node->ram.notices_loss_at = 0;
    else if (node->ram.notices_loss_at == 0)
        node->ram.notices_loss_at = world->now + random_between(world, STEP_MS, world->timing.detection_ms);
    else if (world->now >= node->ram.notices_loss_at)
        disconnect(node, CONNECTION_TRYING);
}

void drbd_step(struct world *world)
{
    bool meeting = carries(world, LINK_REPLICATION);
    struct node *source = NULL;
    for (struct node *node = world->nodes; node < world->nodes + 2; node++) {
        watch_link(node);
        meeting = meeting && node->ram.replica.connection == CONNECTION_TRYING;
        if (node->ram.replica.replication == REPLICATION_SOURCE)
            source = node;
    }
    if (!meeting && (source == NULL || !drbd_link_works(source))) {
        world->drbd_next_at = 0;
    } else if (!meeting && world->resync_hangs) {
        world->changed_at = world->now;
    } else if (world->drbd_next_at == 0) {
        world->drbd_next_at =
            world->now + random_between(world, STEP_MS, timing_of(TIMING_DEFAULT).connect_interval_s * 1000);
    } else if (world->now >= world->drbd_next_at) {
        world->drbd_next_at = 0;
        if (meeting)
            shake_hands(world);
        else
            advance_resync(source);
    }
}
