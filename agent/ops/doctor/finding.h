/* What doctor finds: {check, severity, node, qm, problem, fix}. finding.c explains each check. */
#pragma once

#include "base/json.h"

/* Each check, with its name and its traits. */
/* clang-format off */
#define EACH_CHECK(X) \
    X(CHECK_MODULE, "module", TRAIT_FATAL) \
    X(CHECK_NEXT_KERNEL, "next-kernel", 0) \
    X(CHECK_PROGRAMS, "programs", TRAIT_FATAL) \
    X(CHECK_BROKER, "broker", TRAIT_FATAL) \
    X(CHECK_BROKER_VERSION, "broker-version", TRAIT_FATAL) \
    X(CHECK_BROKER_USER, "broker-user", TRAIT_FATAL) \
    X(CHECK_PORT, "port", TRAIT_FATAL) \
    X(CHECK_VOLUME_GROUP, "volume-group", 0) \
    X(CHECK_VOLUME, "volume", TRAIT_FATAL) \
    X(CHECK_SNAPSHOT_ROOM, "snapshot-room", 0) \
    X(CHECK_STATE_SPACE, "state-space", 0) \
    X(CHECK_ADDRESS, "address", TRAIT_FATAL) \
    X(CHECK_PEER, "peer", TRAIT_PASSING) \
    X(CHECK_PEER_LINK, "peer-link", TRAIT_PASSING) \
    X(CHECK_CLOCK, "clock", 0) \
    X(CHECK_SERVICE, "service", TRAIT_PASSING) \
    X(CHECK_BOOT, "boot", 0) \
    X(CHECK_MQHA_VERSION, "mqha-version", 0) \
    X(CHECK_SETTINGS, "settings", 0) \
    X(CHECK_DRBD_CONFIG, "drbd-config", TRAIT_FATAL) \
    X(CHECK_COROSYNC_CONFIG, "corosync-config", 0) \
    X(CHECK_CIB, "cib", 0) \
    X(CHECK_FENCING, "fencing", TRAIT_FATAL) \
    X(CHECK_CONSTRAINT, "constraint", 0) \
    X(CHECK_SERVED, "served", TRAIT_NOTICED) \
    X(CHECK_DISK, "disk", TRAIT_NOTICED | TRAIT_PASSING) \
    X(CHECK_ONLINE, "online", TRAIT_NOTICED) \
    X(CHECK_SUSPENDED, "suspended", TRAIT_NOTICED) \
    X(CHECK_HEARTBEAT, "heartbeat", TRAIT_NOTICED) \
    X(CHECK_REPLICATION, "replication", TRAIT_NOTICED) \
    X(CHECK_ENCRYPTION, "encryption", TRAIT_NOTICED) \
    X(CHECK_WITNESS, "witness", TRAIT_NOTICED | TRAIT_PASSING) \
    X(CHECK_CABLE, "cable", TRAIT_NOTICED) \
    X(CHECK_COPY, "copy", TRAIT_NOTICED) \
    X(CHECK_VOLUME_USAGE, "volume-usage", TRAIT_NOTICED) \
    X(CHECK_DR, "dr", TRAIT_NOTICED) \
    X(CHECK_FAILURES, "failures", TRAIT_NOTICED) \
    X(CHECK_MAINTENANCE, "maintenance", TRAIT_NOTICED) \
    X(CHECK_ENDED, "ended", TRAIT_NOTICED)

#define AS_CHECK(check, name, traits) check,
enum check { EACH_CHECK(AS_CHECK) CHECK_KINDS };
/* clang-format on */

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

/* The checks that have TRAIT_NOTICED, or those that lack it. */
struct page;
void finding_describe(struct page *page, bool noticed);
