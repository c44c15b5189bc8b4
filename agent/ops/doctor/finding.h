/* What doctor finds: {check, severity, node, qm, problem, fix}. docs/doctor.md explains each check. */
#pragma once

#include "base/json.h"

enum check {
    CHECK_MODULE,
    CHECK_NEXT_KERNEL,
    CHECK_PROGRAMS,
    CHECK_BROKER,
    CHECK_BROKER_VERSION,
    CHECK_BROKER_USER,
    CHECK_PORT,
    CHECK_VOLUME_GROUP,
    CHECK_VOLUME,
    CHECK_SNAPSHOT_ROOM,
    CHECK_STATE_SPACE,
    CHECK_ADDRESS,
    CHECK_PEER,
    CHECK_PEER_LINK,
    CHECK_CLOCK,
    CHECK_SERVICE,
    CHECK_BOOT,
    CHECK_MQHA_VERSION,
    CHECK_SETTINGS,
    CHECK_DRBD_CONFIG,
    CHECK_COROSYNC_CONFIG,
    CHECK_CIB,
    CHECK_FENCING,
    CHECK_CONSTRAINT,
    CHECK_ONLINE,
    CHECK_SUSPENDED,
    CHECK_HEARTBEAT,
    CHECK_REPLICATION,
    CHECK_WITNESS,
    CHECK_CABLE,
    CHECK_COPY,
    CHECK_VOLUME_USAGE,
    CHECK_FAILURES,
    CHECK_MAINTENANCE,
    CHECK_ENDED,
    CHECK_KINDS
};

enum weight {
    WEIGHT_WARNING,
    WEIGHT_BARS_NODE, /* that node could not take over */
    WEIGHT_BARS_BOTH,
};

/* An array, and what the findings that are added to it are about. qm is NULL for all of them. */
struct findings {
    json_t *list;
    const char *node;
    const char *qm;
};

void finding_add(const struct findings *to, enum check check, enum weight weight, const char *problem,
                 const char *fix);

enum weight finding_weight(const json_t *finding);

/* Whether it is about that queue manager or about all of them. A NULL name matches any. */
bool finding_concerns(const json_t *finding, const char *name);

enum trait {
    TRAIT_NOTICED = 1, /* its condition has a notice of its own */
    TRAIT_PASSING = 2, /* any change in the pair's state may have ended it */
    TRAIT_FATAL = 4,   /* on a node that it bars, even an orderly move to a current copy gives no service */
};

/* A check that only a newer peer knows has none. */
bool finding_has(const json_t *finding, enum trait trait);
