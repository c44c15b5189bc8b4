/* The safety decisions of a pair.
 *
 * A write completes only if it is on both disks, or the other copy has first been made durably unpromotable.
 * The one exception is a peer that is silent on every link while a third machine answers: two nodes cannot
 * tell that from a dead peer, so both may carry on, and the pair ends Partitioned. Power fencing or a witness
 * (core/witness_rules.h) closes that gap. */
#pragma once

#include "core/drbd_state.h"

/* The result of one fresh request to the peer to give up its copy. */
enum fence_answer {
    ANSWER_SILENT,       /* its kernel answered on no link */
    ANSWER_UNCONFIRMED,  /* the machine is there, and promised nothing */
    ANSWER_OUTDATED,     /* its copy is durably unpromotable */
    ANSWER_INCONSISTENT, /* it has no whole copy */
    ANSWER_PRIMARY,
    ANSWER_AHEAD,   /* it is not primary now, but has written alone */
    ANSWER_CUT_OFF, /* silent, and so is every third machine */
};

enum fence_verdict {
    VERDICT_PROCEED,  /* write alone */
    VERDICT_RETRY,    /* stay frozen, or unpromoted, and ask again */
    VERDICT_REFUSE,   /* no promotion; this copy may yet prove to be the newest */
    VERDICT_OUTDATE,  /* no promotion; this copy is stale */
    VERDICT_LET_GO,   /* a frozen primary has lost: release the volume */
    VERDICT_NEEDLESS, /* replication is back */
    VERDICT_CLAIM,    /* the witness's record decides */
    VERDICT_STONITH,  /* write alone once Pacemaker has fenced the peer */
};

struct fence_decision {
    enum fence_verdict verdict;
    const char *reason;
};

/* For the node that wants to write alone. forced: an operator has ordered this promotion. */
struct fence_decision fence_decide(const struct replica *local, enum fence_answer answer, bool peer_is_member,
                                   bool forced);

/* In its place where Pacemaker has a fence device. Either node may be the one that is shot, so a primary
 * completes no write before its peer is. overdue: the peer has had time to notice the loss and confirm. */
struct fence_decision fence_decide_stonith(const struct replica *local, enum fence_answer answer,
                                           bool peer_is_member, bool forced, bool overdue);

/* For the node that is asked, whose replica is up. ANSWER_OUTDATED may be sent only once the disk is. */
enum fence_answer fence_respond(const struct replica *local);

/* For a node whose disk has just failed: whether the peer's copy may lack writes of this one. By then DRBD no
 * longer shows a resync, or its direction. The mark "behind" does not tell either, since every node has it
 * after a crash. But a primary is never the target of one. */
bool fence_peer_may_be_stale(const struct replica *local, bool was_in_sync, bool behind);

/* That the copies have diverged, and which of them may serve until an operator chooses. */
struct partition {
    bool exists;
    int keeper;         /* a node id, or 0 for neither */
    int64_t generation; /* 0 until both nodes have agreed; each choice by an operator adds one */
    int64_t detected;   /* wall clock */
};

#define PARTITION_UNUSED INT64_MAX

/* Copies whose clients were last answered within this of each other are both in use. */
#define PARTITION_TIE_MS 2000

struct partition_side {
    int node;
    bool primary;
    int64_t idle_ms; /* since its broker last answered a client; PARTITION_UNUSED if it never has */
    struct partition record;
};

/* The record that both nodes are to hold; the order of the sides makes no difference. Of two
 * primaries it keeps the one that clients used last, and only on a tie the preferred one. */
struct partition partition_agree(const struct partition_side *a, const struct partition_side *b,
                                 int preferred, int64_t wall);

/* Why this node must not be promoted, or NULL. The peer is not consulted here. */
const char *promotion_bar(const struct replica *local, const struct partition *partition, bool must_outdate,
                          int self);
