/* A pair, with or without a witness, on a virtual clock. The cores and the fence and witness functions are
 * the product's. DRBD 8.4, Corosync, Pacemaker and the agents around those functions are models, which
 * advance in steps of STEP_MS. */
#ifndef MQHA_TESTS_SIM_WORLD_H
#define MQHA_TESTS_SIM_WORLD_H

#include "core/core.h"

#define STEP_MS 100
#define MONITOR_MS 10000
/* Diverged copies are reported this soon after the nodes can reach each other on any link. */
#define REPORT_WITHIN_MS (MONITOR_MS + 5000)
#define WRITES_MAX 8192
#define SUBJECTS_MAX 32

enum link {
    LINK_HEARTBEAT_0,
    LINK_HEARTBEAT_1,
    LINK_REPLICATION,
    LINKS
};

/* A set of the client's writes, by number. */
struct writes {
    uint64_t bits[WRITES_MAX / 64];
};

/* The backing volume, with DRBD's metadata. */
struct volume {
    struct writes writes;
    enum disk disk; /* Inconsistent, Outdated or Consistent */
    bool peer_outdated;
    bool own_changes; /* it has started a generation, and so a UUID, that the peer lacks */
    bool was_primary; /* after a power cut, its activity log is to be synchronized */
};

enum action {
    ACTION_NONE,
    ACTION_START,
    ACTION_STOP,
    ACTION_PROMOTE,
    ACTION_DEMOTE,
    ACTION_START_BROKER,
    ACTION_STOP_BROKER,
};

enum outcome {
    OUTCOME_PENDING,
    OUTCOME_DONE,
    OUTCOME_FAILED,
};

/* One node's part of the CIB. */
struct entry {
    bool online, standby, suspending;
    bool active, promoted, broker_running;
    int score, failures;
};

/* A connection to the witness, for one read and the swap that follows it. */
struct talk {
    struct witness_record record;
    bool peer_heard;
    int64_t arrives_at, gives_up_at;
};

enum stage {
    STAGE_IDLE,
    STAGE_READING,
    STAGE_WRITING,
};

struct claim {
    enum stage stage;
    struct talk talk;
    struct replica state; /* when it began */
    bool defer;
};

struct tending {
    enum stage stage;
    struct talk talk;
    enum witness_duty duty;
};

/* What mqhad takes with it when it is killed. */
struct helpers {
    bool ordered[JOB_KINDS];
    struct talk watch;
    int64_t reads_at;
    enum presence witness;
    int64_t told_epoch;
    bool told_cable_out;
};

/* What a power cut takes away. Times are 0 where nothing is under way. */
struct memory {
    int64_t booted_at;

    struct replica replica;
    bool discard;
    int64_t notices_loss_at;

    bool serving, muted;
    int64_t hook_since;
    bool hook_overtaken; /* DRBD has connected since it began, and ignores its result */
    struct claim claim;
    struct tending tending;
    int64_t asking_since;
    int64_t ask_again_at;

    struct membership membership;
    struct entry entry;
    enum action action;
    int64_t action_since, action_ready_at;

    bool daemon_runs;
    int64_t daemon_returns_at, stepped_at;
    struct membership told_membership;
    struct entry told_entries[2];
    struct helpers helpers;
};

struct node {
    struct world *world;
    struct node *peer;
    int id;
    const char *name;
    bool powered;
    int64_t off_since;
    bool witness_cut;
    bool cable_out; /* to the clients */
    struct memory ram;

    struct volume volume;
    struct marks marks;
    bool suspended;
    bool knows_peer_standby, knows_peer_suspending;
    struct notice journal[SUBJECTS_MAX]; /* the last notice on each subject */
    int subjects;

    struct core *core;
};

/* What a run has been through, to show that the schedules reach the cases that matter. */
enum milestone {
    SAW_TAKEOVER,
    SAW_OUTDATE,
    SAW_RETRY,
    SAW_REFUSAL,
    SAW_LET_GO,
    SAW_STORED_FLAG,
    SAW_BROKEN_RESYNC,
    SAW_PARTITION,
    SAW_LATE_OUTDATE,
    SAW_LATE_PARTITION,
    SAW_STALL_ENDED,
    SAW_WITNESS,
    SAW_CLAIM,
    SAW_CLAIM_LOST,
    SAW_DEFERRAL,
    SAW_STALE_SWAP,
    SAW_LOST_REPLY,
    SAW_RECORD_REMADE,
    SAW_GUARDED_CLAIM,
    SAW_UNMUTE,
    SAW_WITNESS_LOSS,
    SAW_SPLIT,
    SAW_NODE_LOSS,
    MILESTONES
};

/* What the oracle must catch. */
enum defect {
    DEFECT_NONE,
    DEFECT_RECKLESS_HOOK, /* it proceeds without asking */
    DEFECT_NO_CLAIMS,     /* it proceeds where it should ask the witness */
    DEFECT_NO_DEFERRAL,   /* a standby races the serving node to the witness */
};

struct options {
    bool trace;
    enum defect defect;
};

struct witness_machine {
    bool exists, powered;
    struct witness_record record;
    int64_t last_epoch;
    int64_t heard_at[2]; /* by node id, less one; 0 if not since it booted */
};

struct world {
    struct options options;
    enum timing_profile profile;
    struct timing timing;
    uint64_t random;
    int64_t now;
    int64_t changed_at;
    struct qm qm;
    struct node nodes[2];
    bool cut[LINKS];
    struct witness_machine witness;
    int announced; /* the node that the clients last heard the floating address from */

    int64_t drbd_next_at; /* the handshake, or the next stage of a resync */
    bool resync_hangs;    /* until the connection ends */
    bool joined;          /* in one Corosync membership */
    int64_t membership_changes_at;

    int write_count;
    struct writes acknowledged;
    bool isolated; /* since the copies were last equal, a node took its living peer for dead */
    bool diverged;
    int64_t unreported_since;
    const struct node *must_stay; /* it serves, and the faults under way are no reason to move */
    bool must_not_notice;         /* nor to hold a write, or change a score or a status */

    bool saw[MILESTONES];
    struct text failure;
};

/* world.c */
int random_between(struct world *world, int low, int high);
void trace(const struct world *world, const struct node *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool carries(const struct world *world, enum link link);
bool reachable(const struct world *world);
void power_on(struct node *node);
void power_off(struct node *node);
void world_init(struct world *world, uint64_t seed, struct options options);
void world_step(struct world *world);

/* drbd.c */
void drbd_up(struct node *node);
void drbd_down(struct node *node);
void drbd_set_role(struct node *node, enum role role);
void drbd_outdate(struct node *node);
void drbd_peer_fenced(struct node *node, enum disk peer_disk);
void drbd_resume_io(struct node *node);
void drbd_connect(struct node *node, bool discard);
void drbd_restart_resync(struct node *source);
bool drbd_link_works(const struct node *node);
bool drbd_writable(const struct node *node);
bool drbd_write(struct node *node, int number);
void drbd_step(struct world *world);

/* agents.c */
enum outcome agent_run(struct node *node, enum action action);
void hook_step(struct node *node);
void hook_split_brain(struct node *node);
void hook_before_resync(struct node *node, bool target);
void chore_run(struct node *node, enum job job);

/* witness.c. A call that gives OUTCOME_PENDING is repeated at the next step. */
bool witness_reachable(const struct node *node);
void witness_set_power(struct world *world, bool powered);
void witness_set_link(struct node *node, bool cut);
void witness_lose_records(struct world *world);
enum outcome witness_read(struct node *node, struct talk *talk);
enum outcome witness_write(struct node *node, struct talk *talk, int owner);

/* ownership.c. A claim and the tending are called at each step until their stage is idle again; the claim
 * then gives true. */
void ownership_fall_behind(struct node *node);
void ownership_catch_up(struct node *node);
void ownership_begin_claim(struct node *node, bool defer);
bool ownership_claim(struct node *node, struct fence_decision *decision);
void ownership_tend(struct node *node);

/* cluster.c */
void corosync_step(struct world *world);
void pacemaker_step(struct world *world);
struct entry pacemaker_view(const struct node *node, enum side side);

/* daemon.c */
void daemon_stop(struct node *node, int ms);
void daemon_tell_replica(struct node *node);
void daemon_tell_marks(struct node *node);
void daemon_step(struct node *node);
struct notice *journal_last(struct node *node, const char *subject);

/* oracle.c */
void oracle_fail(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));
void oracle_effect(struct node *node, const struct effect *effect);
void oracle_step(struct world *world);
void oracle_at_rest(struct world *world);
void oracle_serves(struct node *node, const char *when);
void oracle_at_end(struct world *world);

/* schedule.c. The result lasts until the next call. */
const struct world *schedule_run(uint64_t seed, struct options options);

#endif
