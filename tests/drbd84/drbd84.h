/* The rules of the DRBD 8.4 module, with protocol C, resource-and-stonith and every after-sb policy at
 * disconnect. The model and the simulation share them; each decides when things happen, and runs the hooks.
 *
 * `linked` says that the replication connection carries data. A side may believe so for longer. */
#pragma once

#include "core/drbd_state.h"

/* A disk's generation identifiers, relative to the other's. */
enum generation {
    GENERATION_SHARED,
    GENERATION_OWN,
    GENERATION_LEFT_OVER, /* the same current one, and a bitmap one that stops DRBD from starting another */
};

/* The generation that a primary without a disk has shown to its file system. */
enum exposed {
    EXPOSED_OWN,
    EXPOSED_PEERS,
    EXPOSED_NEITHER,
};

/* How far the target is before the first block of a resync. */
enum stage {
    STAGE_BITMAPS,
    STAGE_RENAMED,
    STAGE_MARKED,
};

/* One word, for the model's sake. Only the checkers know the last two. `complete`: the disk holds every
 * acknowledged write. `capped`: it is Outdated for a resync that has not begun, and not marked since. */
#define DRBD84_FIELDS                                                                                        \
    unsigned role : 2, peer_role : 2, disk : 3, peer_disk : 3, connection : 2, replication : 3;              \
    unsigned frozen : 1, discard : 1, stage : 2, exposed : 2;                                                \
    unsigned stored_disk : 3, stored_peer_outdated : 1, generation : 2, crashed : 1;                         \
    unsigned complete : 1, capped : 1, spare : 2;

struct drbd84 {
    DRBD84_FIELDS
};

/* For a struct whose members these also are. */
#define DRBD84_MEMBERS                                                                                       \
    union {                                                                                                  \
        struct drbd84 drbd;                                                                                  \
        struct {                                                                                             \
            DRBD84_FIELDS                                                                                    \
        };                                                                                                   \
    }

#define connected(side) ((side)->connection == CONNECTION_CONNECTED)
#define attached(side) ((side)->disk >= DISK_INCONSISTENT)

enum direction {
    NO_RESYNC,
    FROM_SELF,
    FROM_PEER,
    SPLIT_BRAIN,
};

struct replica drbd84_view(const struct drbd84 *self);

/* What follows from a change at once: the peer hears of it, and the metadata is written. */
void drbd84_settle(struct drbd84 *one, struct drbd84 *other, bool linked);

/* True if that freezes it, and the fence-peer hook is to be called. */
bool drbd84_lose_connection(struct drbd84 *self);

/* A handshake: who would overwrite whom, whether one side agrees, and its result. */
enum direction drbd84_compare(const struct drbd84 *self, const struct drbd84 *peer);
bool drbd84_accepts(const struct drbd84 *self, const struct drbd84 *peer, bool target);
void drbd84_join(struct drbd84 *self, const struct drbd84 *peer, bool source, bool target);
void drbd84_join_both(struct drbd84 *self, struct drbd84 *peer, enum direction direction);

/* The stages of a resync, in order. The source's hook comes before the first, the target's after the second.
 */
void drbd84_begin_as_source(struct drbd84 *source);
void drbd84_rename(struct drbd84 *target, struct drbd84 *source);
void drbd84_begin_as_target(struct drbd84 *target);
void drbd84_end_as_target(struct drbd84 *target, struct drbd84 *source);
void drbd84_end_as_source(struct drbd84 *source);

/* These are false where DRBD refuses, or would wait. */
bool drbd84_attach(struct drbd84 *self, struct drbd84 *peer, bool linked);
bool drbd84_outdate(struct drbd84 *self);
bool drbd84_say_goodbye(struct drbd84 *self, struct drbd84 *peer, bool linked);

/* The end of a promotion without a connection. granted: the hook said that the peer is out, or was not
 * needed. */
bool drbd84_finish_promotion(struct drbd84 *self, struct drbd84 *peer, bool granted, bool forced);

void drbd84_resume_io(struct drbd84 *self);
void drbd84_lose_power(struct drbd84 *self);
void drbd84_lose_disk(struct drbd84 *self);

/* Whether a primary's write would complete, and whether it would reach the peer's disk. */
bool drbd84_writable(const struct drbd84 *self, bool linked);
bool drbd84_writes_to_peer(const struct drbd84 *self);

/* Whether this disk cannot fail just now: a target that has been told to begin does so before it hears of
 * anything else. */
bool drbd84_target_told(const struct drbd84 *self, const struct drbd84 *peer, bool linked);

/* The moments at which DRBD itself goes wrong if this disk fails; docs/guide.md assumes them away. */
bool drbd84_at_edge_of_resync(const struct drbd84 *self, const struct drbd84 *peer, bool linked);
bool drbd84_wins_over_primary(const struct drbd84 *self, const struct drbd84 *peer);
