/* The timers of Corosync, DRBD, Pacemaker and the hook, in one place because they depend on each other. */
#pragma once

#include "base/error.h"

enum timing_profile {
    TIMING_DEFAULT,
    TIMING_FAST,
    TIMING_VM, /* for machines that stall */
    TIMING_PROFILES
};

/* All that depends on how long a node may be quiet before it counts as lost. */
struct timing {
    bool eager;                /* with a witness, it acts before Corosync has given up the peer */
    int token_ms;              /* Corosync */
    int consensus_ms;          /* shorter than the token, which is allowed for two nodes only */
    int token_overdue_ms;      /* well beyond the fifth of that for which an idle node holds it */
    int link_timeout_ms;       /* for one heartbeat link */
    int ping_timeout_ms;       /* DRBD */
    int reply_timeout_ms;      /* DRBD, for each answer to a write */
    int connect_interval_s;    /* DRBD */
    int detection_ms;          /* DRBD notices an idle dead link within this */
    int hang_up_ms;            /* a silent peer's replication is given up once it has been quiet this long */
    int silence_ms;            /* a machine that answers no connection attempt for this long is silent */
    int witnessed_silence_ms;  /* the same with a witness, where nothing rests on it */
    int silence_holds_ms;      /* for this long after such a silence, */
    int silence_again_ms;      /* a new attempt need wait only this long */
    int peer_still_primary_ms; /* without heartbeats, a peer that DRBD sees as primary this long is there */
    int promote_patience_ms;   /* a little longer, so that the score is gone when a promotion gives up */
    int witness_wait_ms;       /* for each step of a talk with the witness */
    int witness_poll_ms;       /* each node reads the witness's records this often */
    int witness_hears_ms;      /* so the witness no longer hears one that has been quiet this long */
    int precedence_ms;         /* how long a promotion leaves the witness to a peer that may be serving */
    int promote_fence_ms;      /* how long a promotion waits for a peer or a witness that gives no answer */
    int stall_limit_ms;        /* a part that stalls is dropped or gives way within this */
    int slow_ms;               /* a synced write that takes this long is slow */
    int disk_stalled_ms;       /* DRBD gets no command for a disk on which one operation takes this long */
    int stall_ms;              /* a remedy comes when its cause has been seen for this long */
    int busy_broker_ms;        /* the same for a broker that does not answer, but shows signs of life */
    int dc_deadtime_s;         /* Pacemaker: how long a node that starts alone waits for a cluster to join */
    int monitor_interval_s;    /* Pacemaker */
    int action_margin_s;       /* Pacemaker: added to the timeout of every action */
};

struct timing timing_of(enum timing_profile profile);
const char *timing_name(enum timing_profile profile);

/* In any letter case. */
bool timing_parse(const char *name, enum timing_profile *profile, struct error *err);

/* The same in every profile: a longer interval would take effect before its timeout, and the links would
 * drop. */
#define LINK_PING_INTERVAL_MS 200

/* The shortest that DRBD has. An idle connection carries a ping or its answer this often. */
#define DRBD_PING_INTERVAL_S 1

/* An eager node looks at Corosync's token this often. */
#define EAGER_LOOK_MS 40

/* Each node asks for the peer's vitals this often, and forgets them when no answer has come for a while. */
#define VITALS_POLL_MS 500
#define VITALS_STALE_MS 2000

/* Status waits this long before it reports that the witness does not hear a node. */
#define WITNESS_MISSES_MS 5000

/* A condition that also occurs for a moment in normal work raises its alarm after this long. */
#define ALARM_AFTER_MS 5000

/* A fault that doctor finds again after this long is a lasting one. */
#define FAULT_STANDS_MS 10000

/* A queue manager leaves a node whose client cable has been out this long, and returns no sooner than this
 * after it is back. */
#define CARRIER_LOST_MS 2000
#define CARRIER_BACK_MS 5000

/* A resync that has not advanced for this long is stalled. It then gets a new connection. */
#define RESYNC_STALL_MS 30000

/* Scores are held steady for at most this long while the last of many queue managers are taken over. */
#define TAKEOVER_OF_ALL_MS 120000

/* After Corosync starts, a peer that has not joined yet is unknown, not unavailable. */
#define JOIN_GRACE_MS 5000

/* A broker is restarted in place until this many failures stop it from running on the node. */
#define BROKER_FAILURE_LIMIT 3

/* Fewer failures than that are forgotten once the broker has run this long. */
#define BROKER_FAILURES_EXPIRE_MS (10 * 60 * 1000)
