/* The state of a pair and its witness, and the steps that change it.
 *
 * README.md says how they map to the product. Its procedures are cut into steps wherever something else could
 * tell the difference. Any step that is possible may come next, so a procedure can pause anywhere for any
 * time. A step that could only make a procedure give up earlier is left out. */
#pragma once

#include <stddef.h>

#include "core/witness_rules.h"
#include "tests/drbd84/drbd84.h"
#include "tests/model/safeguards.h"

/* The next step of a procedure. */
enum pc {
    IDLE,
    /* fence_peer and fencing_try */
    FENCE_LOOK,
    FENCE_ASK,
    FENCE_DECIDE,
    FENCE_CLAIM,
    FENCE_EXIT,
    /* replica_let_go and replica_demote */
    RELEASE_LOCK,
    RELEASE_KILL,
    RELEASE_DISCONNECT,
    RELEASE_RESUME,
    RELEASE_STEP_DOWN,
    /* fencing_answer */
    ANSWER_MARK,
    ANSWER_OUTDATE,
    /* replica_start */
    START_ATTACH,
    START_LOOK,
    START_MARK,
    START_OUTDATE,
    /* promotion_perform and promotion_force */
    PROMOTE_PRIMARY,
    PROMOTE_CHECK,
    PROMOTE_UNYIELD,
    PROMOTE_MOUNT,
};

enum slot {
    AGENT,    /* whatever holds the replica's lock */
    HOOK,     /* the fence-peer hook of a frozen primary */
    OLD_HOOK, /* one from before the last connection, whose exit status DRBD ignores */
    SLOTS
};

struct task {
    unsigned pc : 5;
    unsigned guard : 1; /* it asks for the promotion itself, not as DRBD's hook */
    unsigned forced : 1;
    unsigned overriding : 1; /* with DRBD's --force */
    unsigned was_primary : 1;
    unsigned heard : 1; /* the peer is working on its request */
    unsigned answer : 3;
    /* DRBD's state when it last looked. */
    unsigned role : 2, peer_role : 2, disk : 3, peer_disk : 3, replication : 3, frozen : 1;
    unsigned unused : 5;
};

enum broker {
    BROKER_NONE,
    BROKER_SERVING,
    BROKER_MUTED,
};

/* Epochs are only compared, so all past ones share a name. */
enum epoch {
    EPOCH_NONE,
    EPOCH_PAST,
    EPOCH_CURRENT,
    EPOCH_FRESH,
};

struct node {
    DRBD84_MEMBERS;
    unsigned powered : 1;
    /* The durable marks. */
    unsigned behind : 1, fenced : 1, yielded : 1;

    unsigned mounted : 1, broker : 2;
    unsigned catch_up : 2, duty : 2, duty_epoch : 2; /* the procedures of ownership.c */
    unsigned owned_lately : 1;                       /* only without GUARD_FRESH_READ */
    /* The witness's state that is about this node, kept here so that the nodes can change places. */
    unsigned owner : 1;
    unsigned claims_under_way : 3; /* a bit for each epoch that one names */
    /* Known only to the checker. */
    unsigned released : 1; /* a primary that was thawed without the right to write */
    unsigned on_trial : 1; /* a primary whose promotion has not passed its last check */
    unsigned unused : 12;

    struct task tasks[SLOTS];
};

enum violation {
    VIOLATION_NONE,
    VIOLATION_TWO_WRITERS,
    VIOLATION_STALE_WRITER,
    VIOLATION_OVERWRITTEN,
    VIOLATION_PARTITIONED,
    VIOLATION_LOSER_SERVES,
    VIOLATION_NOT_MUTED,
};

struct shared {
    unsigned linked : 1; /* the replication connection carries data; a side may think so for longer */
    unsigned recorded : 1;
    unsigned releases_under_way : 3;
    unsigned forgot : 1, forced : 1; /* each happens at most once */
    unsigned excused : 1;            /* a partition is no violation any more */
    unsigned violation : 3;
    unsigned unused : 21;
};

struct world {
    struct node nodes[2];
    struct shared shared;
};

/* What a search leaves out. All zero is the whole protocol in the worst surroundings. */
struct rules {
    enum safeguard removed;
    bool calm;           /* a stop or a demotion counts as a fault */
    const char *script;  /* the only faults, in order, by their letters in steps.c; NULL for any */
    bool only_data;      /* a partition is no violation */
    bool prompt_answers; /* a promotion gets the peer's answer, or gives up */
    bool no_start;       /* and no boot or stop */
    bool no_replication;
    bool no_requests;
    bool no_witness[2];
};

/* One step by one node, on a copy of the world. */
struct move {
    const struct rules *rules;
    struct world *world;
    struct shared *shared;
    struct node *self, *peer;
    int id; /* 1 or 2 */
    enum slot slot;
    struct task *task;
    int choice;
};

/* Gives what happened in words, or NULL if the step is not possible. */
typedef const char *step_fn(struct move *move);

static inline bool kept(const struct move *move, enum safeguard safeguard)
{
    return move->rules->removed != safeguard;
}

static inline void go(struct task *task, enum pc pc)
{
    *task = pc == IDLE ? (struct task){0}
                       : (struct task){.pc = pc, .forced = task->forced, .overriding = task->overriding};
}

static inline bool lock_free(const struct node *node)
{
    return node->powered && node->tasks[AGENT].pc == IDLE;
}

/* steps.c */
struct event {
    int node;
    const char *what;
};
#define EVENT_MAX 12
struct successor {
    struct world world;
    struct event events[EVENT_MAX]; /* the step, and what was done at once after it */
    int count;
};
#define SUCCESSOR_MAX 96
struct world world_healthy(void);
int world_steps(const struct rules *rules, const struct world *world, struct successor *next);
/* kind is a fault's letter, or 0 for all. */
int world_faults(const struct rules *rules, const struct world *world, char kind, struct successor *next);
bool world_apply(const struct rules *rules, const struct world *world, int node, step_fn *step,
                 struct successor *next);

/* drbd.c */
void drbd_look(const struct node *node, struct task *task);
struct replica drbd_seen(const struct task *task);
void drbd_settle(struct world *world);
void drbd_disconnect(struct move *move);
void drbd_connect(struct move *move);
bool drbd_down(struct move *move);
step_fn drbd_notice, drbd_handshake, drbd_half_handshake, drbd_resync;

/* ownership.c */
bool ownership_fall_behind(struct move *move, enum safeguard reason);
enum fence_verdict ownership_claim(struct move *move, const struct replica *state, bool answered);
void ownership_seize(struct move *move);
step_fn ownership_catch_up, ownership_tend, ownership_release_late, ownership_send_claim, witness_receive,
    witness_forget, witness_restore;

/* fencing.c */
bool fencing_lead(const struct node *node);
step_fn fencing_try, fencing_take_request, fencing_take_late_request, fencing_answer;

/* replica.c */
bool replica_letting_go(const struct node *node);
step_fn replica_start, replica_starting, replica_stop, replica_demote, replica_release, replica_tend;

/* promotion.c */
bool promotion_holds_mark(const struct node *node);
void promotion_hook_ended(struct move *move, bool granted);
step_fn promotion_begin, promotion_force, promotion_continue, broker_start;

/* faults.c */
step_fn fault_power, fault_link, fault_disk, fault_start_diskless, node_boot;

/* oracle.c */
bool oracle_serving(const struct world *world, int node);
void oracle_check(const struct rules *rules, struct world *world);
const char *violation_text(enum violation violation);
step_fn client_write;
