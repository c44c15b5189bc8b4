/* Readiness, by systemd's notification protocol. */
#ifndef MQHA_DAEMON_SYSTEMD_H
#define MQHA_DAEMON_SYSTEMD_H

/* Only the first call does anything, and only under systemd. */
void systemd_ready(void);

#endif
