/* The roles of mqha-worker. Each runs in a process of its own, and returns that process's exit status. */
#pragma once

/* The only line that worker_drbd_events prints if DRBD cannot be used on this node. */
#define WORKER_NO_DRBD "no-drbd"

/* argv[0] is the name of the job. */
int worker_job(int argc, char **argv);

/* It outlives mqhad. */
int worker_take_over(const char *id, const char *node, const char *addresses);

/* These end with mqhad, or when it closes their standard output. */
int worker_drbd_events(void);
int worker_witness(void);
int worker_peer_sync(void);
int worker_check(void); /* these three in ha/check */
int worker_peer_vitals(void);
int worker_neighbours(void);
int worker_upkeep(void);     /* in ha/service */
int worker_dns(void);        /* in ops/dns/worker.c */
int worker_encryption(void); /* in ha/encryption */

/* In ha/service/worker_standalone.c. `action` is "run" or "unmount". */
int worker_standalone(const char *action, const char *id);

/* For systemd. */
int worker_brokers(void);
int worker_queues(void); /* in ops/admin */
int worker_before_corosync(void);
