/* A child process that does one kind of probe when it is asked to. A probe can hang in the kernel where no
 * signal ends it, so the checking process makes none itself, and starts no second one beside it. */
#pragma once

#include "core/qm.h"

/* qm is NULL for a probe of the whole node. The result is from 0 to 255. */
typedef int probe_fn(const struct qm *qm);

struct prober {
    probe_fn *probe;
    bool lasting;         /* the child stays for the next probe, because they are frequent */
    int fd;               /* readable when a probe has ended; -1 without a child */
    int64_t began, ended; /* monotonic; 0 for none. `began` is 0 again once it has ended */
    int took_ms, result;  /* of the last one */
};

struct prober prober_of(probe_fn *probe, bool lasting);

/* Starts a probe, unless one is under way or the last one ended less than that long ago. */
void prober_ask(struct prober *prober, const struct qm *qm, int pause_ms);

/* When its descriptor is readable. A child that was killed leaves no result. */
void prober_collect(struct prober *prober);

/* How long the probe under way has taken, or the last one took, whichever is more. */
int prober_wait_ms(const struct prober *prober);

/* Forgets the last probe and ends the child, unless a probe is under way. */
void prober_rest(struct prober *prober);
