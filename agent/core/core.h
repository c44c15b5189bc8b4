/* The core makes one node's decisions: an event with its time goes in, and effects come out. It does no I/O,
 * reads no clock and has no globals, so the daemon, the simulator and the tests all drive the same code. */
#pragma once

#include "core/last_notice.h"
#include "core/takeover_cause.h"
#include "core/vitals.h"

#define VOLUME_FULL_PERCENT 85
#define VOLUME_ROOM_PERCENT 80

/* Zeroing fills snapshots and lengthens a resync, so it waits for those unless the volume is this full. */
#define ZEROING_HURRY_PERCENT 50

enum event_kind {
    EVENT_TICK,       /* time has passed; at least twice a second */
    EVENT_QM,         /* qm, marks, dns_problem, older_broker: this node has that replicated queue manager */
    EVENT_QM_GONE,    /* id */
    EVENT_REPLICA,    /* id, replica: one for each line that DRBD prints, never coalesced */
    EVENT_DRBD_KNOWN, /* the replicas given so far are the whole state */
    EVENT_DRBD_LOST,
    EVENT_MEMBERSHIP,  /* membership */
    EVENT_CIB,         /* cib */
    EVENT_USAGE,       /* id, percent: how full the mounted volume is */
    EVENT_PROGRESS,    /* id, replica: only its counters, during a resync */
    EVENT_CARRIER,     /* id, interface: one of its floating addresses' that has no link, or "" */
    EVENT_NEIGHBOURS,  /* cut_off: see ha/peer/neighbours.h */
    EVENT_VITALS,      /* id, vitals */
    EVENT_PEER_VITALS, /* id, peer_vitals */
    EVENT_WITNESS,     /* witness; the records of one that answers come first */
    EVENT_RECORD,      /* id, record: what the witness holds */
    EVENT_NOTICE,      /* notice: something that a command did */
    EVENT_CHECKUP,     /* id, fault, fault_key */
};

struct event {
    enum event_kind kind;
    int64_t now;    /* monotonic */
    int64_t wall;   /* since the epoch */
    const char *id; /* if given, no other queue manager is looked at */
    const struct qm *qm;
    const struct marks *marks;
    const struct replica *replica;
    const struct membership *membership;
    const struct cib_facts *cib;
    const struct notice *notice;
    const struct witness_facts *witness;
    const struct witness_record *record;
    const struct vitals *vitals;
    const struct peer_vitals *peer_vitals;
    const char *interface;
    const char *dns_problem;  /* "" if its DNS name has none; NULL unless it has a name and runs here */
    const char *older_broker; /* see ha/service/version_guard.h; NULL or "" if there is no such warning */
    const char *fault;  /* what doctor says prevents a takeover: "" for nothing, NULL if it cannot tell */
    uint64_t fault_key; /* tells one fault from another, whatever figures its text has */
    bool cut_off;
    int percent;
};

/* Work on one queue manager that may wait for a disk or the network, and checks the facts for itself. */
enum job {
    JOB_TEND_WITNESS,  /* clear marks.behind, and do what witness_duty says */
    JOB_RECONNECT,     /* a stalled resync */
    JOB_TAKE_FALLBACK, /* the snapshot from before a resync */
    JOB_DROP_FALLBACK,
    JOB_ANNOUNCE,  /* the floating addresses */
    JOB_REPUBLISH, /* the DNS name */
    JOB_DROP_PEER, /* these four are the remedies of core/stall.h, and their ends */
    JOB_REJOIN_PEER,
    JOB_RESIGN,
    JOB_KILL_BROKER,
    JOB_SETTLE,        /* do what had to wait for a stalled disk */
    JOB_UNPARK,        /* a broker that waited for room */
    JOB_RERUN_HOOK,    /* for a frozen primary, if none runs */
    JOB_RETRY_START,   /* clear a failed start once what it lacked is there */
    JOB_END_MOVE,      /* whose command has died */
    JOB_END_PARTITION, /* that a resync's hook has left */
    JOB_RENEW_RECORD,  /* see witness_renewable */
    JOB_UNDO,          /* these two are core/ahead.h's */
    JOB_UNDO_IF_IDLE,
    JOB_ZERO, /* more of a new volume */
    JOB_KINDS
};

/* SCORE, LOADING and CLEAR_FAILURES come again until the CIB shows their result. */
#define REPEAT_EFFECT_MS 3000

enum effect_kind {
    EFFECT_NOTICE,              /* notice */
    EFFECT_SCORE,               /* qm, value */
    EFFECT_REWRITE_ATTRIBUTES,  /* the CIB may differ from what Pacemaker takes for written */
    EFFECT_CLEAR_FAILURES,      /* qm: on this node */
    EFFECT_FORGET_REFUSAL,      /* qm: drop marks.refused */
    EFFECT_MARK_SETTLED,        /* qm, value */
    EFFECT_MARK_EPOCH,          /* qm, value */
    EFFECT_MARK_IN_SYNC,        /* qm, value: marks.last_in_sync */
    EFFECT_STORE_PREFERRED,     /* qm, value: for the hook, which reads no CIB */
    EFFECT_MARK_MAY_RESTART,    /* qm, value */
    EFFECT_MARK_MAY_HAND_OVER,  /* qm, value */
    EFFECT_MARK_MAY_GIVE_WAY,   /* qm, value */
    EFFECT_LOADING,             /* qm, value: placement.loading */
    EFFECT_GO_AHEAD,            /* qm: take it over now */
    EFFECT_MARK_DISK_STALLED,   /* qm, value */
    EFFECT_MARK_VOLUME_STALLED, /* qm, value */
    EFFECT_RESET,               /* value: an enum reset. This machine, at once and without touching a disk */
    EFFECT_HANG_UP,  /* the heartbeats are gone and replication is not; see ha/replica/dead_peer.h */
    EFFECT_TAKEOVER, /* qm, value: an enum cause; since: when the peer was given up. For the history */
    EFFECT_JOB,      /* qm, value: an enum job; it comes again for as long as it is due */
};

struct effect {
    enum effect_kind kind;
    const struct qm *qm;
    const struct notice *notice;
    int64_t value;
    int64_t since;
};

/* Must not call back into the core. */
typedef void effect_fn(void *context, const struct effect *effect);

/* A condition and the time from which it has held. */
struct condition {
    bool holds;
    int64_t since;
};

enum remedy {
    REMEDY_NONE,
    REMEDY_DROP_PEER,
    REMEDY_RESIGN,
    REMEDY_RESTART_BROKER,
};

enum reset {
    RESET_NONE,
    RESET_ROOT_DISK,
    RESET_STUCK_WRITE,
};

/* What core/stall.h keeps for one queue manager. */
struct stall {
    struct vitals own;
    struct peer_vitals peer;
    enum outage cause;
    enum remedy remedy;
    int64_t remedy_since;
    struct condition stalled, disk_stalled, dropped, resigned, stuck;
    enum outage dropped_for, resigned_for; /* OUTAGE_UNKNOWN if mqhad has restarted since */
    int back_off_ms;
};

struct core_qm {
    struct qm def;
    struct marks marks;
    struct replica drbd;    /* as DRBD shows it */
    struct replica replica; /* the same, but a primary that has resigned is a secondary without a disk */
    struct stall stall;
    struct condition unserved;
    struct condition held_up; /* by a layer below the agents */
    int failures;
    int64_t last_failure;   /* as in the CIB */
    int64_t failed_at;      /* when that or the count last changed */
    bool failed_for_memory; /* these two are about the latest failure */
    bool failures_excused;  /* it came while held_up */
    struct condition moving;
    struct condition well; /* it could take over, with nothing amiss */
    enum notice_kind status;
    int usage_percent; /* -1 if not known */
    bool was_in_sync;
    struct condition diskless, frozen, waiting, peer_primary_alone, refusal_spent;
    struct witness_record record;
    bool record_known;
    int64_t record_since;
    char dead_interface[16]; /* the latest without a carrier */
    struct condition no_carrier;
    bool clients_cut_off;
    struct replica progress; /* the last EVENT_PROGRESS */
    bool left_known;
    int64_t progress_at, seconds_left; /* by the last two; -1 unless it has advanced between them */
    struct condition no_progress;
    bool stalled;
    bool was_reachable; /* by the peer and by clients */
    bool peer_served;   /* last, as far as this node has seen */
    struct condition peer_lost;
    bool has_dns_name; /* and runs here */
    struct text dns_problem;
    struct condition dns_failing;
    struct text older_broker;
    uint64_t fault_key; /* of what the last checkup found */
    struct condition faulty;
    bool peer_was_idle, peer_was_secondary; /* by the CIB, and by DRBD */
    enum cause takeover;                    /* of one that is under way */
    int64_t takeover_lost_at;
    int64_t succeeds_until, went_ahead_at, turn_ends, loading_after;
    int refusals; /* of the peer's promotion, while this node is ahead and the peer's copy is current */
    int64_t peer_failed_at;
    bool ahead; /* it is primary here, and the CIB does not show its broker yet */
    struct condition unconfirmed, dispensable, start_awaited;
    int64_t job_after[JOB_KINDS];
    int score_sent;
    bool score_shown; /* by the CIB, since then */
    int64_t score_sent_at;
    int64_t cleared_at;
};

struct core {
    struct group group;
    int processors; /* of this node; 1 unless it is set after core_init */
    effect_fn *emit;
    void *context;
    int64_t now;
    int64_t wall;
    bool drbd_known;
    struct membership membership;
    struct cib_facts cib;
    struct witness_facts witness;
    bool witness_known; /* whether there is one */
    struct condition witness_down;
    int64_t rewrite_at;
    bool heartbeats_lost;
    bool cut_off; /* from every neighbour */
    bool peer_leaving;
    int64_t snapshot_awaited_at; /* by a resync of any queue manager */
    int qm_count;
    struct core_qm qms[QM_MAX];
    struct last_notices last_notices;
};

/* Before the first step, give core->last_notices the journal's last notice on each subject. */
void core_init(struct core *core, const struct group *group, effect_fn *emit, void *context);
void core_step(struct core *core, const struct event *event);

struct qm_facts core_facts(const struct core *core, const struct core_qm *qm);
/* Whether 'mqha shutdown' has stopped the group. Pacemaker is down then, so only the last notice shows it. */
bool core_halted(const struct core *core);

void core_track(const struct core *core, struct condition *condition, bool holds);
bool core_lasted(const struct core *core, const struct condition *condition, int ms);
