/* The timers of Corosync, DRBD, Pacemaker and the hook, in one place because they depend on each other. */
#ifndef MQHA_CORE_TIMING_H
#define MQHA_CORE_TIMING_H

/* Corosync. A consensus shorter than the token is allowed for two nodes only. */
#define TOKEN_MS 1000
#define CONSENSUS_MS 200

/* DRBD notices a dead link within the interval plus the timeout. */
#define DRBD_PING_INTERVAL_S 1
#define DRBD_PING_TIMEOUT_MS 1000
#define DRBD_CONNECT_INTERVAL_S 2
#define DRBD_DETECTION_MS (DRBD_PING_INTERVAL_S * 1000 + DRBD_PING_TIMEOUT_MS)

/* A peer whose kernel answers no connection attempt on any link for this long is silent. */
#define SILENCE_MS 500

/* With the heartbeats gone, a peer that DRBD still sees as primary after this long is really there. */
#define PEER_STILL_PRIMARY_MS (DRBD_DETECTION_MS + 500)

/* A promotion waits a little longer, so that the score is gone by the time it gives up. */
#define PROMOTE_PATIENCE_MS (PEER_STILL_PRIMARY_MS + 1000)

/* How long a promotion waits for a peer that is there and does not confirm. */
#define PROMOTE_FENCE_MS 15000

/* A condition that also occurs for a moment in normal work raises its alarm after this long. */
#define ALARM_AFTER_MS 5000

/* After Corosync starts, a peer that has not joined yet is unknown, not unavailable. */
#define JOIN_GRACE_MS 5000

/* How long a node that starts alone waits for a cluster to join. */
#define DC_DEADTIME_S 5

/* A broker is restarted in place until this many failures bar it from the node. */
#define BROKER_FAILURE_LIMIT 3

/* Fewer failures than that are forgotten once the broker has run this long. */
#define BROKER_FORGIVEN_AFTER_MS (10 * 60 * 1000)

#endif
