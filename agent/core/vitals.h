/* What the check of a queue manager measures (ha/check), and what the peer tells of its own. A wait is how
 * long an operation has been outstanding, or how long the last one took. */
#pragma once

#include "base/json.h"
#include "core/outage.h"

enum volume_fault {
    VOLUME_SOUND,
    VOLUME_FULL,
    VOLUME_DAMAGED, /* ext4 has met an error */
};

enum broker_answer {
    BROKER_ABSENT, /* none is serving here */
    BROKER_ANSWERS,
    BROKER_TURNS_AWAY,  /* it keeps its clients, and takes no new one */
    BROKER_UNREACHABLE, /* it answers on loopback, and not where clients come */
    BROKER_BUSY,        /* it is not ready, but shows signs of life */
    BROKER_SILENT,
};

struct vitals {
    bool known;
    int write_ms;     /* the wait of a synced write to the mounted volume */
    int drbd_ms;      /* the wait of the writes that have reached DRBD */
    int disk_ms;      /* the wait of the disk under DRBD */
    int root_ms;      /* the wait of a synced write to the root disk; measured only while something is slow */
    bool volume_busy; /* much is written, so a long wait comes from a queue */
    bool disk_busy;
    bool memory_short;
    enum volume_fault volume;
    enum broker_answer broker;
};

struct peer_vitals {
    bool known;
    int disk_ms;
    bool disk_stalled;
    bool resigned;
    bool parked;
    enum outage outage; /* OUTAGE_UNKNOWN unless it is primary there, or has resigned */
};

/* Both readers take any JSON. NULL reads as unknown. */
json_t *vitals_to_json(const struct vitals *vitals);
struct vitals vitals_from_json(const json_t *json);
json_t *vitals_of_peer_to_json(const struct peer_vitals *vitals);
struct peer_vitals vitals_of_peer_from_json(const json_t *json);
