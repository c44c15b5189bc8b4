#include "tests/drbd84/drbd84.h"

struct replica drbd84_view(const struct drbd84 *self)
{
    return (struct replica){.role = self->role,
                            .peer_role = self->peer_role,
                            .disk = self->disk,
                            .peer_disk = self->peer_disk,
                            .connection = self->connection,
                            .replication = self->replication,
                            .frozen = self->frozen};
}

static bool peer_is_out(const struct drbd84 *self)
{
    return self->peer_disk == DISK_OUTDATED || self->peer_disk == DISK_INCONSISTENT;
}

static void begin_generation(struct drbd84 *self, struct drbd84 *peer)
{
    self->generation = GENERATION_OWN;
    if (peer->exposed == EXPOSED_PEERS)
        peer->exposed = EXPOSED_NEITHER;
}

static void settle(struct drbd84 *self, struct drbd84 *peer, bool linked)
{
    if (linked) {
        self->peer_role = peer->role;
        if (!attached(peer) || !attached(self)) {
            self->peer_disk = peer->disk == DISK_OUTDATED ? DISK_UP_TO_DATE : peer->disk;
            self->replication = REPLICATION_ESTABLISHED;
        }
    }
    if (self->replication == REPLICATION_ESTABLISHED && self->disk >= DISK_OUTDATED)
        self->disk = DISK_UP_TO_DATE;
    if (self->replication != REPLICATION_BEFORE_TARGET)
        self->stage = STAGE_BITMAPS;
    self->capped &= self->disk == DISK_OUTDATED;

    bool alone = connected(self) ? self->peer_disk == DISK_DISKLESS : !self->frozen;
    bool written = self->role == ROLE_PRIMARY || self->peer_role == ROLE_PRIMARY;
    if (alone && written && self->disk == DISK_UP_TO_DATE && self->generation == GENERATION_SHARED)
        begin_generation(self, peer);
    if (attached(self)) {
        self->stored_disk = self->disk == DISK_UP_TO_DATE ? DISK_CONSISTENT : self->disk;
        self->stored_peer_outdated = peer_is_out(self);
    }
    if (self->disk == DISK_UP_TO_DATE && self->peer_disk == DISK_UP_TO_DATE)
        self->crashed = false;
}

static void note_exposed(struct drbd84 *self, bool linked)
{
    if (self->role != ROLE_PRIMARY || attached(self))
        self->exposed = EXPOSED_OWN;
    else if (linked && self->peer_disk == DISK_UP_TO_DATE)
        self->exposed = EXPOSED_PEERS;
}

void drbd84_settle(struct drbd84 *one, struct drbd84 *other, bool linked)
{
    settle(one, other, linked);
    settle(other, one, linked);
    note_exposed(one, linked);
    note_exposed(other, linked);
}

bool drbd84_lose_connection(struct drbd84 *self)
{
    self->connection = CONNECTION_TRYING;
    self->replication = REPLICATION_OFF;
    self->peer_role = ROLE_NONE;
    if (peer_is_out(self))
        return false;
    self->peer_disk = DISK_UNKNOWN;
    bool freezes = self->role == ROLE_PRIMARY && attached(self);
    self->frozen |= freezes;
    return freezes;
}

static enum direction from(bool self)
{
    return self ? FROM_SELF : FROM_PEER;
}

/* drbd_uuid_compare and drbd_sync_handshake. Between two crashed primaries either may be chosen. */
enum direction drbd84_compare(const struct drbd84 *self, const struct drbd84 *peer)
{
    if (!attached(self) || !attached(peer))
        return NO_RESYNC;
    if ((self->disk == DISK_INCONSISTENT) != (peer->disk == DISK_INCONSISTENT))
        return from(peer->disk == DISK_INCONSISTENT);
    if (self->generation == GENERATION_OWN && peer->generation == GENERATION_OWN)
        return self->discard == peer->discard ? SPLIT_BRAIN : from(peer->discard);
    if (self->generation == GENERATION_OWN || peer->generation == GENERATION_OWN)
        return from(self->generation == GENERATION_OWN);
    if (self->generation != peer->generation)
        return from(self->generation == GENERATION_LEFT_OVER);
    if (!self->crashed && !peer->crashed)
        return NO_RESYNC;
    if (self->role == ROLE_PRIMARY || peer->role == ROLE_PRIMARY)
        return from(self->role == ROLE_PRIMARY);
    return from(self->crashed);
}

void drbd84_join(struct drbd84 *self, const struct drbd84 *peer, bool source, bool target)
{
    self->connection = CONNECTION_CONNECTED;
    self->peer_role = peer->role;
    self->frozen = false;
    self->replication = source   ? REPLICATION_SOURCE
                        : target ? REPLICATION_BEFORE_TARGET
                                 : REPLICATION_ESTABLISHED;
    self->capped = target;
    if (self->disk >= DISK_OUTDATED)
        self->disk = target ? DISK_OUTDATED : DISK_UP_TO_DATE;
    self->peer_disk = peer->disk < DISK_OUTDATED ? peer->disk : source ? DISK_CONSISTENT : DISK_UP_TO_DATE;
}

void drbd84_join_both(struct drbd84 *self, struct drbd84 *peer, enum direction direction)
{
    drbd84_join(self, peer, direction == FROM_SELF, direction == FROM_PEER);
    drbd84_join(peer, self, direction == FROM_PEER, direction == FROM_SELF);
}

static bool same_generation(const struct drbd84 *a, const struct drbd84 *b)
{
    return a->generation != GENERATION_OWN && b->generation != GENERATION_OWN;
}

bool drbd84_accepts(const struct drbd84 *self, const struct drbd84 *peer, bool target)
{
    if (self->connection != CONNECTION_TRYING)
        return false;
    if (self->role != ROLE_PRIMARY)
        return true;
    if (peer->role == ROLE_PRIMARY || (target && self->disk >= DISK_CONSISTENT))
        return false;
    return attached(self) ||
           (peer->disk >= DISK_OUTDATED && (self->exposed == EXPOSED_PEERS ||
                                            (self->exposed == EXPOSED_OWN && same_generation(self, peer))));
}

void drbd84_begin_as_source(struct drbd84 *source)
{
    source->peer_disk = DISK_INCONSISTENT;
    if (source->generation == GENERATION_SHARED)
        source->generation = GENERATION_LEFT_OVER;
}

void drbd84_rename(struct drbd84 *target, struct drbd84 *source)
{
    target->generation = GENERATION_SHARED;
    source->generation = GENERATION_OWN;
    target->stage = STAGE_RENAMED;
}

void drbd84_begin_as_target(struct drbd84 *target)
{
    target->complete = false;
    target->disk = DISK_INCONSISTENT;
    target->replication = REPLICATION_TARGET;
}

void drbd84_end_as_target(struct drbd84 *target, struct drbd84 *source)
{
    target->replication = REPLICATION_ESTABLISHED;
    target->disk = DISK_UP_TO_DATE;
    target->complete = source->complete;
    source->generation = GENERATION_LEFT_OVER;
}

void drbd84_end_as_source(struct drbd84 *source)
{
    source->replication = REPLICATION_ESTABLISHED;
    source->peer_disk = DISK_UP_TO_DATE;
    source->generation = GENERATION_SHARED;
}

bool drbd84_attach(struct drbd84 *self, struct drbd84 *peer, bool linked)
{
    if (attached(self))
        return true;
    /* Where no current disk is left to compare with, only the data that was last exposed may come back. */
    bool other_data = self->exposed != EXPOSED_OWN ||
                      (self->peer_role == ROLE_PRIMARY && peer->generation == GENERATION_OWN);
    if ((connected(self) && !linked) || (other_data && self->peer_disk != DISK_UP_TO_DATE))
        return false;
    self->disk = self->stored_disk;
    if (connected(self)) {
        enum direction direction = drbd84_compare(self, peer);
        if (direction == SPLIT_BRAIN || (direction == FROM_SELF && peer->role == ROLE_PRIMARY)) {
            self->disk = DISK_DISKLESS;
            return false;
        }
        drbd84_join_both(self, peer, direction);
        return true;
    }
    if (self->stored_peer_outdated)
        self->peer_disk = DISK_OUTDATED;
    if (self->disk == DISK_CONSISTENT && self->peer_disk == DISK_OUTDATED)
        self->disk = DISK_UP_TO_DATE;
    return true;
}

bool drbd84_outdate(struct drbd84 *self)
{
    if (self->disk == DISK_OUTDATED || self->disk == DISK_INCONSISTENT)
        return true;
    if (!attached(self) || connected(self) || self->role == ROLE_PRIMARY)
        return false;
    self->disk = DISK_OUTDATED;
    return true;
}

bool drbd84_say_goodbye(struct drbd84 *self, struct drbd84 *peer, bool linked)
{
    if (connected(self) && (!linked || (peer->role == ROLE_PRIMARY && peer->disk != DISK_UP_TO_DATE)))
        return false;
    /* The peer hears of the end of a resync first. */
    if (self->replication == REPLICATION_ESTABLISHED && peer->replication == REPLICATION_SOURCE)
        return false;
    if (connected(self) && peer->role == ROLE_PRIMARY && attached(self)) {
        if (self->disk != DISK_INCONSISTENT)
            self->stored_disk = DISK_OUTDATED;
        peer->peer_disk = self->stored_disk;
        drbd84_lose_connection(peer);
    }
    return true;
}

bool drbd84_finish_promotion(struct drbd84 *self, struct drbd84 *peer, bool granted, bool forced)
{
    if (self->disk < (forced ? DISK_OUTDATED : DISK_CONSISTENT) || (!granted && !forced))
        return false;
    if (!granted)
        self->peer_disk = DISK_OUTDATED;
    if (forced && self->disk != DISK_UP_TO_DATE)
        begin_generation(self, peer);
    self->disk = DISK_UP_TO_DATE;
    return true;
}

void drbd84_resume_io(struct drbd84 *self)
{
    if (self->frozen && !attached(self))
        self->exposed = EXPOSED_NEITHER;
    self->frozen = false;
}

void drbd84_lose_power(struct drbd84 *self)
{
    *self = (struct drbd84){.stored_disk = self->stored_disk,
                            .stored_peer_outdated = self->stored_peer_outdated,
                            .generation = self->generation,
                            .crashed = self->crashed || (self->role == ROLE_PRIMARY && attached(self)),
                            .complete = self->complete};
}

/* Its contents and metadata stay as they are, and a later start may attach it again. */
void drbd84_lose_disk(struct drbd84 *self)
{
    self->crashed |= self->role == ROLE_PRIMARY;
    self->disk = DISK_DISKLESS;
    if (connected(self))
        self->replication = REPLICATION_ESTABLISHED;
}

/* Until a resync has begun, its source only notes in the bitmap what it writes. */
bool drbd84_writes_to_peer(const struct drbd84 *self)
{
    return connected(self) && (self->peer_disk == DISK_UP_TO_DATE || self->peer_disk == DISK_INCONSISTENT);
}

bool drbd84_writable(const struct drbd84 *self, bool linked)
{
    if (self->role != ROLE_PRIMARY || self->frozen)
        return false;
    if (!drbd84_writes_to_peer(self))
        return self->disk == DISK_UP_TO_DATE;
    return linked && (self->disk == DISK_UP_TO_DATE || self->peer_disk == DISK_UP_TO_DATE);
}

bool drbd84_target_told(const struct drbd84 *self, const struct drbd84 *peer, bool linked)
{
    return linked && peer->disk == DISK_OUTDATED && self->peer_disk == DISK_INCONSISTENT;
}

/* If the source's disk fails while the bitmaps are exchanged, DRBD calls the Outdated target UpToDate, before
 * any mark is set, and serves a primary from it. And a source that was interrupted then, or has not heard of
 * the end, has writes that its current generation does not tell of. */
bool drbd84_at_edge_of_resync(const struct drbd84 *self, const struct drbd84 *peer, bool linked)
{
    if (self->generation == GENERATION_LEFT_OVER || peer->capped)
        return true;
    if (linked)
        return peer->disk == DISK_OUTDATED && (self->role == ROLE_PRIMARY || peer->role == ROLE_PRIMARY);
    return self->role == ROLE_PRIMARY && self->generation == GENERATION_SHARED && !peer->complete;
}

/* A secondary that loses its disk goes on trying to connect, and a connection thaws a frozen primary whatever
 * it has missed. */
bool drbd84_wins_over_primary(const struct drbd84 *self, const struct drbd84 *peer)
{
    bool won = !peer->complete || self->generation == GENERATION_OWN;
    return won && !connected(self) && peer->role == ROLE_PRIMARY && attached(peer);
}
