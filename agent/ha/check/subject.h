/* The check of one replicated queue manager on this node: which probes are due, and the vitals that they and
 * the kernel's counters give. Nothing here waits for a disk or the broker. */
#pragma once

#include "core/timing.h"
#include "core/vitals.h"
#include "ha/check/prober.h"
#include "ha/check/probes.h"
#include "system/broker/process.h"
#include "system/storage/meter.h"

enum {
    PROBER_WRITE,
    PROBER_DISK,
    PROBER_BROKER,
    PROBERS
};

struct subject {
    struct qm qm;
    struct text backing;
    struct prober probers[PROBERS];
    struct meter disk, drbd;
    struct process broker; /* the one that serves, and that its prober's result is about */
    int64_t unused_ms;     /* since the broker answered a client, as far as the last survey shows */
    struct clients clients;
};

struct subject subject_of(const struct qm *qm);

/* Call it about twice a second. It leaves out what is measured for the whole node. */
struct vitals subject_sample(struct subject *subject, const struct timing *timing);
