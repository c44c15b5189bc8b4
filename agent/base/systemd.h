/* Readiness, by systemd's notification protocol. */
#ifndef MQHA_BASE_SYSTEMD_H
#define MQHA_BASE_SYSTEMD_H

/* Only the first call does anything, and only under systemd. */
void systemd_ready(void);

#endif
