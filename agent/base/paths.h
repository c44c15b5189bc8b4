/* Where things live on a node. LIBEXEC_DIR and DATA_DIR come from the Makefile. */
#pragma once

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

#define SETTINGS_FILE "/etc/mqha/mqha.conf"
#define SITE_PROFILE_DIR "/etc/mqha/profiles"
#define PROFILE_DIR DATA_DIR "/profiles"

#define STATE_DIR "/var/lib/mqha"
#define GROUP_FILE STATE_DIR "/group.json"
#define KEYS_FILE STATE_DIR "/keys.json"
#define WITNESS_FILE STATE_DIR "/witness.json"
#define STONITH_FILE STATE_DIR "/fencing" /* see state/stonith_file.h */
#define NEIGHBOURS_FILE STATE_DIR "/neighbours.json"
#define PEER_ROOM_FILE STATE_DIR "/peer-room.json" /* see ops/qm/peer_room.h */
#define ENCRYPTED_FILE STATE_DIR "/encrypted"      /* exists once replication must be encrypted */
#define JOURNAL_DIR STATE_DIR "/journal"
#define JOURNALS_DIR STATE_DIR "/journals" /* those of other programs, a directory each */
#define QM_DIR STATE_DIR "/qm"
#define RESERVE_DIR STATE_DIR "/reserve" /* see base/reserve.h */
#define VOLUME_DIR STATE_DIR "/volumes"
#define DR_DIR STATE_DIR "/dr" /* the link to the other site, and the queue managers that use it */
#define POOL_FILE STATE_DIR "/trial-pool.img"

/* On a witness. */
#define RECORDS_DIR "/var/lib/mqha-witness"
#define HEARD_DIR "/run/mqha-witness"

#define RUN_DIR "/run/mqha"
#define SILENCE_FILE RUN_DIR "/peer-silent"   /* when the peer last was, on the monotonic clock */
#define BREAK_FILE RUN_DIR "/network-break"   /* when no neighbour last answered; likewise */
#define DEAD_LINKS_FILE RUN_DIR "/dead-links" /* interfaces on which only the peer hears neighbours */
#define TRIAL_FILE RUN_DIR "/encryption-trial"
#define CHECKUP_FILE RUN_DIR "/checkup"
#define TURNS_DIR RUN_DIR "/examinations"
#define SNAPSHOT_DIR RUN_DIR "/snapshots"
#define METRICS_DIR RUN_DIR "/metrics"

#define HOOK_PROGRAM LIBEXEC_DIR "/mqha-hook"
#define CIB_WATCH_PROGRAM LIBEXEC_DIR "/mqha-cibwatch"
#define WORKER_PROGRAM LIBEXEC_DIR "/mqha-worker"
#define ROUTER_PROGRAM LIBEXEC_DIR "/mqha-router"
