/* The probes of ha/check/prober.h. The first three count only by the time that they take. */
#pragma once

#include "core/qm.h"
#include "system/net/sockets.h"

/* A synced write to the mounted volume, and one to the root disk. */
int probes_write_volume(const struct qm *qm);
int probes_write_root(const struct qm *qm);

/* A read and a flush of the disk under DRBD, where only DRBD may write. */
int probes_touch_disk(const struct qm *qm);

/* Gives an enum broker_answer; BROKER_ABSENT if it cannot tell. */
int probes_ask_broker(const struct qm *qm);

/* What the kernel shows of the connections to one port. */
struct clients {
    int port;
    int count;
    bool unread;
    int64_t sent_ms; /* the least of them */
};
struct clients probes_no_clients(int port);
void probes_note_client(void *clients, const struct tcp_ends *ends, struct tcp_activity activity);
