/* The locks that mqha's processes share on one node. A lock is held until its descriptor is closed.
 *
 * Take them in the order of the enum: a process never waits for a lock while it holds a later one. There is
 * one exception. A promotion or demotion tries LOCK_RELEASE under LOCK_REPLICA, but gives up after a second.
 */
#pragma once

#include "core/qm.h"

enum lock {
    LOCK_COMMAND,      /* one command at a time. On a pair, node 1's is taken before node 2's */
    LOCK_APPLY,        /* a stand-alone broker restarts, and its volume stays mounted */
    LOCK_BACKUP,       /* a backup uses its snapshot */
    LOCK_ZEROING,      /* a new volume is being zeroed beyond its file system */
    LOCK_DNS,          /* the DNS name is being updated */
    LOCK_WITNESS_FILE, /* the description of the witness changes */
    LOCK_DEAD_PEER,    /* a dead peer is being disconnected */
    LOCK_AHEAD,        /* a role is taken or given up ahead of Pacemaker, or that is confirmed or undone */
    LOCK_HOOK,         /* a call of fence-peer is still trying */
    LOCK_RELEASE,      /* a frozen primary is letting go of its volume; others hold it only for a moment */
    LOCK_REPLICA,  /* the replica's state changes, so the peer is never told of a state that is just ending */
    LOCK_BEHIND,   /* the mark "behind" changes, or a promotion relies on it */
    LOCK_SNAPSHOT, /* the snapshot from before a resync changes */
    LOCK_SNAPSHOT_TURN, /* LVM makes one snapshot at a time */
    LOCK_PARTITION, /* its record changes. Never held across a request, since both nodes may ask at once */
    LOCK_SERVICE,   /* the broker is restarted, ended or muted. Nothing under it touches the volume */
    LOCK_ADDRESSES, /* the floating addresses change */
    LOCK_KEYING,    /* both nodes' keys or encryption change. Only node 1's is used */
    LOCK_SEAL,      /* this kernel's IPsec policies change */
    LOCKS
};

/* qm is NULL for a lock of the whole node. */
struct text lock_path(const struct qm *qm, enum lock lock);

/* Both return the descriptor, or -1. The first waits for as long as suits that lock. */
int lock_take(const struct qm *qm, enum lock lock, struct error *err);
int lock_take_within(const struct qm *qm, enum lock lock, int wait_ms, struct error *err);

enum lock_state {
    LOCK_IS_FREE,
    LOCK_IS_HELD,    /* for all of the lock's usual wait */
    LOCK_IS_UNKNOWN, /* err says why */
};

/* Makes no file, so it also works when /run is full. */
enum lock_state lock_probe(const struct qm *qm, enum lock lock, struct error *err);
