/* A pair, with or without a witness, on a virtual clock.
 *
 * The agents, the hook, the peer's requests, mqhad's core and its jobs are the product's own code; sim.mk
 * lists the files. The fake_*.c files stand in for all that they call. Corosync, Pacemaker and DRBD's timers
 * advance in steps of STEP_MS, and the processes run in between. */
#pragma once

#include "core/core.h"
#include "state/locks.h"
#include "state/marks.h"
#include "tests/drbd84/drbd84.h"
#include "tests/sim/process.h"

#define STEP_MS 100
#define MONITOR_MS 10000
#define SUBJECTS_MAX 32
#define FILES_MAX 64
#define FLOATING "192.0.2.100@eth10"
#define WITNESS_ADDRESS "192.0.2.3"

enum cable {
    CABLE_HEARTBEAT_0,
    CABLE_HEARTBEAT_1,
    CABLE_REPLICATION,
    CABLES
};

enum resource {
    REPLICA,
    BROKER,
};

/* What Pacemaker must do after a failure, before anything else. */
enum recovery {
    RECOVER_NOTHING,
    RECOVER_BROKER,
    RECOVER_BY_DEMOTION,
    RECOVER_BY_STOP,
};

/* One node's part of the CIB. */
struct entry {
    bool online, standby, suspending;
    bool active, promoted, broker_running;
    bool start_pending, loading;
    int score;
    int failures[2]; /* by resource */
    int64_t last_failure;
};

/* Each time is 0 while nothing waits. */
struct check {
    int64_t began_at, sampled_at;
    int64_t write_since, disk_since, root_since, silent_since;
};

/* What mqhad takes with it when it is killed. */
struct daemon {
    bool runs;
    int64_t stepped_at;
    bool ordered[JOB_KINDS + 1]; /* the last is the hang-up */
    struct process jobs[JOB_KINDS + 1];
    int64_t reads_at, witness_heard_at;
    enum presence witness;
    int64_t told_epoch;
    int64_t neighbours_at;
    bool told_cable_out, witness_hears_peer;
    bool resets, goes_ahead;
    struct membership told_membership;
    struct entry told_entries[2];
    int told_settings;
    struct check check;
};

/* What a power cut takes away. Times are 0 where nothing is under way. */
struct memory {
    int64_t booted_at;

    struct replica shown; /* DRBD's state as last printed */
    int connections;      /* DRBD ignores a hook that began before the latest */
    int64_t notices_loss_at;
    struct process promotion; /* it holds DRBD's state mutex */
    struct process fence_hook, resync_hook;
    bool hook_due;         /* DRBD calls it once its disk answers */
    bool commands_blocked; /* one waits for the disk, and all others for that one */
    int began_resync;      /* the connection for which the source has called its hook */

    bool mounted;
    bool released; /* it was thawed without the right to write */
    struct process broker;
    int64_t loaded_at; /* when it answers */
    struct process takeover;
    int64_t used_at; /* by a client */
    bool address_up;

    struct membership membership;
    struct entry entry;
    enum recovery recovery;
    struct process action, monitors[2];
    enum resource acting_on;
    int64_t action_since, monitor_at[2];

    struct daemon daemon;
    int64_t daemon_returns_at;
};

struct file {
    size_t length;
    char path[64]; /* "" if the entry is free */
    char *text;
    int64_t written;
    struct process locker;
};

struct node {
    DRBD84_MEMBERS;
    struct node *peer;
    int id;
    const char *name;
    struct group group;
    bool powered, paused;
    int64_t off_since;
    bool witness_cut;
    bool cable_out; /* to the clients */
    bool disk_broken, disk_hung, root_hung;
    bool slow_to_notice; /* DRBD takes a dead link for alive until this ends */
    struct memory ram;

    struct file files[FILES_MAX];
    int file_count;
    bool files_changed;
    struct marks marks; /* as mqhad last read them */

    bool suspended;
    bool knows_peer_standby, knows_peer_suspending;
    struct notice journal[SUBJECTS_MAX]; /* the last notice on each subject */
    int subjects;

    struct core *core;
};

/* What a run has been through, to show that the schedules reach the cases that matter. */
#define MILESTONES(X)                                                                                        \
    X(TAKEOVER, "a takeover from a dead peer")                                                               \
    X(AHEAD, "a takeover ahead of Pacemaker")                                                                \
    X(HAND_OVER, "a hand-over ahead of Pacemaker")                                                           \
    X(GIVE_WAY, "a slow start that gave way")                                                                \
    X(OUTDATE, "a copy outdated on request")                                                                 \
    X(REFUSAL, "a refused promotion")                                                                        \
    X(LET_GO, "a frozen primary that let go")                                                                \
    X(STORED_FLAG, "a promotion that skipped the hook")                                                      \
    X(BROKEN_RESYNC, "an interrupted resync")                                                                \
    X(PARTITION, "a partition")                                                                              \
    X(STALL_ENDED, "a stalled resync that got a new connection")                                             \
    X(CLAIM, "a claim that succeeded")                                                                       \
    X(STALE_SWAP, "a swap of a record that had changed")                                                     \
    X(RECORD_REMADE, "a lost record made anew")                                                              \
    X(UNMUTE, "a muted broker that was heard again")                                                         \
    X(DISK_FAILURE, "a failed disk")                                                                         \
    X(PAUSE, "a paused node")                                                                                \
    X(FORCE, "a forced start")                                                                               \
    X(WITNESS_LOSS, "a healthy pair that lost only its witness")                                             \
    X(SPLIT, "a healthy pair that lost every link between its nodes")                                        \
    X(NODE_LOSS, "a healthy pair that lost one node")                                                        \
    X(HOOK_RERUN, "a hook that was run again")                                                               \
    X(DROP, "a dropped peer")                                                                                \
    X(RESIGNATION, "a primary that resigned")                                                                \
    X(STALL, "a healthy pair in which one disk or the link stalled")                                         \
    X(UNPLUGGED, "a healthy pair without a witness that lost a node's every cable, or its switch")           \
    X(FAILBACK_MISSED, "a preferred node that missed its own departure")

#define AS_MILESTONE(name, text) SAW_##name,
enum milestone {
    MILESTONES(AS_MILESTONE) MILESTONE_KINDS
};

struct witness_machine {
    bool exists, powered;
    struct witness_record record;
    int64_t last_epoch;
    int64_t starting_until;
    int64_t heard_at[2]; /* by node id, less one; 0 if not since it booted */
};

struct world {
    uint64_t seed;
    bool tracing;
    enum timing_profile profile;
    struct timing timing;
    uint64_t random;
    int64_t now;
    int64_t changed_at;
    struct qm qm;
    struct text lock_paths[LOCKS];
    struct node nodes[2];
    bool cut[CABLES];
    bool has_neighbour; /* both nodes know a third machine on the clients' network */
    bool apart;         /* that network passes nothing between the nodes */
    struct witness_machine witness;
    bool stonith_works;
    int announced; /* the node that the clients last heard the floating address from */

    bool linked;           /* DRBD's connection exists at both ends */
    int64_t replicated_at; /* when it last carried anything */
    int64_t drbd_next_at;  /* the handshake, or the next stage of a resync */
    bool resync_hangs;     /* until the connection ends */
    bool choked;           /* the replication link drops large frames */
    bool joined;           /* in one Corosync membership */
    int64_t membership_changes_at;
    bool unmanaged;                        /* Pacemaker does nothing, and gives no permit */
    bool held_up;                          /* Pacemaker is busy with something else */
    bool maintenance, ended, fence_device; /* as the CIB has them */
    const struct node *banned;             /* by an operator's constraint */
    const struct node *shunned;            /* by a rule that mqhad cannot see */
    int load_ms;                           /* a broker's start takes this long */

    bool isolated;  /* since the copies were last equal, a node found its living peer silent */
    bool forced;    /* an operator has overridden the promises */
    bool rough;     /* a call has gone wrong, a disk has failed, a node has paused or a broker has crashed */
    bool lost_step; /* a call has failed, or its process was killed */
    int64_t hangs_end_at;
    bool diverged;
    bool partition_allowed;
    int64_t unreported_since;
    const struct node *must_stay; /* it serves, and the faults under way are no reason to move */
    bool must_not_diverge;        /* though a node may find its living peer silent */
    bool must_not_notice;         /* nor to hold a write, or change a score or a status */

    bool saw[MILESTONE_KINDS];
    bool struck[CALL_KINDS];
    struct text failure;
};

extern struct world world;

#define FOR_EACH_NODE(name) for (struct node * (name) = world.nodes; (name) < world.nodes + 2; (name)++)

/* world.c. The trace names the node and the process that are running, or else the given node. */
int random_between(int low, int high);
struct node *random_node(void);
#define trace(...) trace_on(here(), __VA_ARGS__)
void trace_on(const struct node *node, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool awake(const struct node *node);
bool carries(enum cable cable);
bool reachable(void);
void know_neighbour(void);
void world_init(uint64_t seed, bool witness, bool tracing);
void world_step(void);
void pass_time(int64_t ms);

/* faults.c */
void power_on(struct node *node);
void power_off(struct node *node);
void set_paused(struct node *node, bool paused);
void set_cable(enum cable cable, bool cut);
void set_cables(enum cable last, bool cut);
void set_client_cable(struct node *node, bool out);
void set_suspended(struct node *node, bool suspended);
void set_plugged(struct node *node, bool plugged);
void cut_off(struct node *node);
void witness_set_power(bool powered);
void witness_set_cable(struct node *node, bool cut);
void witness_lose_records(void);
void witness_restore(struct witness_record backup);
void break_disk(struct node *node);
void set_disk_hung(struct node *node, bool hung);
void set_root_hung(struct node *node, bool hung);
void set_choked(bool choked);
struct process force(struct node *node);

/* fake_files.c */
void files_lose_power(struct node *node);
void files_unlock_all(struct node *node, struct process process);

/* fake_drbd.c */
bool drbd_link_works(void);
bool drbd_writable(const struct node *node);
bool drbd_holds_writes(const struct node *node);
void drbd_commit(void);
int64_t replication_quiet_ms(void);
void drbd_step(void);

/* fake_network.c */
bool witness_reachable(const struct node *node);

/* cluster.c */
void corosync_step(void);
void pacemaker_step(void);
struct entry pacemaker_view(const struct node *node, enum side side);
/* Runs an agent as Pacemaker would. `ended` may be NULL. */
struct process agent_start(struct node *node, enum resource resource, const char *action,
                           void (*ended)(const struct task *task, int status));

/* daemon.c */
void daemon_stop(struct node *node, int ms);
void daemon_tell_replica(struct node *node);
void daemon_step(struct node *node);
struct notice *journal_last(struct node *node, const char *subject);
const char *journal_last_id(struct node *node, const char *subject); /* or "nothing" */

/* check.c. False until the next sample is due. */
bool check_sample(struct node *node, struct vitals *own, struct peer_vitals *peers);

/* oracle.c */
void oracle_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* False once the run has failed. */
bool judging(void);
bool serves(const struct node *node);
bool muted(const struct node *node);
void oracle_effect(struct node *node, const struct effect *effect);
void oracle_check(void);
void oracle_step(void);
void oracle_at_rest(void);
void oracle_reports_frozen(struct node *node);
void oracle_at_end(void);

/* schedule.c */
void rest(void);
void schedule_run(uint64_t seed, bool tracing);
