/* What DRBD says about one replicated volume on this node. Zero is a resource that is down. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum role {
    ROLE_NONE, /* down, or for the peer, unknown */
    ROLE_SECONDARY,
    ROLE_PRIMARY,
};

enum disk {
    DISK_UNKNOWN,
    DISK_DISKLESS,
    DISK_CHANGING, /* attaching, negotiating or detaching */
    DISK_FAILED,
    DISK_INCONSISTENT,
    DISK_OUTDATED,
    DISK_CONSISTENT, /* whole, but nothing says whether it is the newest */
    DISK_UP_TO_DATE,
};

enum connection {
    CONNECTION_STANDALONE, /* not trying */
    CONNECTION_TRYING,
    CONNECTION_CONNECTED,
};

enum replication {
    REPLICATION_OFF,
    REPLICATION_ESTABLISHED,
    REPLICATION_BEFORE_TARGET, /* this copy is about to be overwritten */
    REPLICATION_SOURCE,
    REPLICATION_TARGET,
    REPLICATION_OTHER, /* up, in a state that we do not configure */
};

struct replica {
    enum role role;
    enum role peer_role;
    enum disk disk;
    enum disk peer_disk;
    enum connection connection;
    enum replication replication;
    bool frozen;    /* writes are held */
    bool closing;   /* the connection has ended, and DRBD still has its requests */
    bool verifying; /* the copies are being compared */
    int64_t size_kb;
    int64_t out_of_sync_kb;
    int64_t moved_kb; /* sent and received, clients' writes included */
};

/* Whether a resync got on between two looks at it. Bytes on the link alone do not show that, since clients'
 * writes pass a stalled resync. But where DRBD 9.3 leaves those writes to the resync, what is out of sync
 * can grow, and all that moves is the resync's. */
bool resync_advanced(const struct replica *before, const struct replica *after);

bool replica_replicating(const struct replica *replica);
bool replica_synchronizing(const struct replica *replica);

/* Both copies are current and writes reach both. */
bool replica_in_sync(const struct replica *replica);

/* This copy is current, and the peer's is the same or is being overwritten with it. */
bool replica_rejoined(const struct replica *replica);

/* Disconnected, and entitled to writes that the peer lacks. Two such copies have diverged. */
bool replica_ahead(const struct replica *replica);

bool disk_lost(enum disk disk);
const char *role_name(enum role role);
const char *disk_name(enum disk disk);
