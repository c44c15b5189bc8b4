/* What one node knows. Facts come from DRBD, Corosync, the CIB and the node's own marks. A source that is
 * lost is unknown, never down. */
#pragma once

#include "core/group.h"
#include "core/witness_rules.h"

enum side {
    SELF,
    PEER,
};

enum presence {
    PRESENCE_UNKNOWN,
    PRESENCE_DOWN,
    PRESENCE_UP,
};

/* From Corosync. */
struct membership {
    enum presence peer;
    enum presence links[HEARTBEAT_MAX];
    enum presence token; /* down while it is overdue, which is the first sign of a dead peer */
};

/* From the witness, as last read. It affects scores and status; a claim always reads afresh. */
struct witness_facts {
    bool configured;
    char name[NODE_NAME_SIZE];
    enum presence presence;
    bool hears_peer;
};

/* Promotion scores. Two current copies score the same, and a tie leaves the primary where it is. */
enum score {
    SCORE_NEVER = -1000000, /* Pacemaker's -INFINITY, which no operator's constraint outweighs */
    SCORE_UNSET = 0,
    SCORE_LAST_RESORT = 5, /* a secondary without its client cable */
    SCORE_AILING = 10, /* a primary without its disk or that cable, which serves until the peer takes over */
    SCORE_READY = 100,
    SCORE_SERVING = 200, /* the only current copy, or one side of a partition */
    SCORE_PREFERRED = 1000,
};

/* From the CIB: one queue manager on one node. */
struct placement {
    bool replica_active;
    bool replica_unprobed; /* as after a cleanup, until Pacemaker looks at it again */
    bool promoted;
    bool broker_running; /* and not loading */
    bool start_pending;
    bool loading; /* its start has given way; see core/ahead.h */
    bool called;  /* by 'mqha move' */
    int score;
    int broker_failures;
    int replica_failures;
    int64_t last_failure; /* by the controller's wall clock, so only good for telling failures apart */
    bool barred_by_failures;
    bool barred_by_constraint;
    char failure[200]; /* the latest failed action, in words */
};

#define CONSTRAINTS_SHOWN 4

/* From the CIB: one queue manager. */
struct cib_qm {
    struct qm def;
    bool has_resources;
    bool ended;     /* its target role is stopped */
    bool unmanaged; /* maintenance mode */
    bool moving;    /* by 'mqha move' */
    bool steered;   /* an operator's constraint, group or setting bears on where or when it runs */
    struct placement on[2];
    int address_count;
    struct endpoint addresses[QM_ADDRESS_MAX];
    int constraint_count; /* an operator's location constraints */
    char constraints[CONSTRAINTS_SHOWN][160];
    bool unjudged_rule; /* one of them may or may not exclude a node */
};

struct cib_node {
    char name[NODE_NAME_SIZE]; /* as Pacemaker spells it */
    bool online;
    bool standby;
    bool suspending; /* its queue managers move away before it goes to standby */
    bool shutting_down;
    bool held;    /* it does not take back the queue managers that prefer it */
    bool halting; /* by 'mqha shutdown'; gone when its Pacemaker stops */
};

struct cib_facts {
    bool known;
    bool stonith;         /* the operator has enabled it */
    bool fence_delay_due; /* see system/pacemaker/cib_fencing.h */
    struct cib_node nodes[2];
    int qm_count;
    struct cib_qm qms[QM_MAX];
};

/* A resync went ahead without its snapshot. */
#define FALLBACK_NONE (-1)

/* What the agents, the hook and the daemon have left on this node about one queue manager. */
struct marks {
    struct partition partition;
    bool must_outdate;    /* outdated while its replica was down */
    bool yielded;         /* it let go of writes that nobody had been told were done */
    bool behind;          /* see core/witness_rules.h */
    bool differs;         /* a verification found blocks that differ from the peer's */
    int64_t fallback;     /* when the snapshot before a resync was taken, FALLBACK_NONE, or 0 */
    bool fallback_wanted; /* a resync is put off until that snapshot is taken */
    int64_t refused;      /* when a safety rule, and not a fault, last failed an action */
    bool resigned;        /* see ha/replica/resignation.h */
    bool resigning;       /* a resignation has begun, and may have been cut short */
    bool dropped;         /* this node has hung up on a peer that held up its writes */
    bool disk_stalled;    /* DRBD would wait for the disk, and hold up every other command meanwhile */
    bool volume_stalled;  /* the broker may be waiting for its volume */
    bool parked;          /* the broker has ended on a full volume, and waits for room */
    bool out_of_memory;   /* the kernel killed the last broker that failed */
    bool lacking;         /* a start failed for want of something that may still come */
    bool may_restart;     /* its supervisor may restart a broker that ends, as Pacemaker would */
    bool may_hand_over, may_give_way;              /* see core/ahead.h */
    bool replica_ahead, broker_ahead, handed_over; /* see ha/takeover/ahead.h */
    bool starting;                                 /* see ha/service/starter.h */
    bool zeroing;                                  /* see ha/replica/zeroing.h */
    int64_t epoch;                                 /* see witness_believe */
    int64_t settled;      /* the preferred_since that it has already honoured, or 0 */
    int64_t last_in_sync; /* wall clock, or 0 while in sync or if not known */
};

/* All that bears on one queue manager. */
struct qm_facts {
    int64_t now;
    const struct group *group;
    const struct membership *membership;
    const struct cib_node *nodes; /* by side; NULL while the CIB is unknown */
    const struct cib_qm *cib;     /* NULL while the CIB is unknown or does not have it */
    const struct replica *replica;
    const struct marks *marks;
    const struct witness_facts *witness;
    const struct witness_record *record; /* NULL unless the witness answers */
    bool disk_failed;
    bool claims_back;     /* the score last sent is the preferred node's; the CIB as read may lag */
    bool disk_slow;       /* this node's, so it asks for nothing back */
    bool fail_back_waits; /* the peer has served last, and the queue manager's policy leaves it there for now
                           */
    bool peer_resigned;
    bool peer_leaving;    /* it was shutting down when it was last online */
    bool clients_cut_off; /* an interface of its floating addresses has no carrier, or passes nothing */
    bool cut_off;         /* from the peer and every neighbour, with no witness or fence device to decide */
    bool peer_still_primary; /* the heartbeats are gone, and replication has outlasted DRBD's ping */
};

const struct cib_qm *cib_find_qm(const struct cib_facts *cib, const char *id);
const struct cib_qm *cib_find_named(const struct cib_facts *cib, const char *name);
bool cib_node_suspended(const struct cib_node *node);
bool cib_group_halting(const struct cib_node nodes[2]);
bool cib_qm_controlled(const struct cib_qm *qm);

/* This node's failures were caused by a safety rule, and mqhad may clear them now. Needs the CIB. */
bool facts_refusal_clearable(const struct qm_facts *facts);
bool placement_barred(const struct placement *placement);
bool facts_partitioned(const struct qm_facts *facts);

/* Both copies are current, and nothing on this node or at the witness still says otherwise. */
bool facts_in_sync(const struct qm_facts *facts);

/* Why this secondary would not be let go on alone now, or NULL. */
const char *facts_takeover_bar(const struct qm_facts *facts);
