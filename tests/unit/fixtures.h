/* The pair that the tests talk about: QM1 on alpha (node 1, this one) and beta (node 2). */
#pragma once

#include "core/core.h"

extern const struct group GROUP;
extern const struct qm QM1;

/* "Primary/Secondary UpToDate/UpToDate Connected Established", with " frozen" if it is. */
struct replica replica_of(const char *description);
struct text replica_text(const struct replica *replica);

/* Every state, by number. It also names the row. */
#define REPLICA_STATES (3 * 3 * 8 * 8 * 3 * 6 * 2)
struct replica nth_replica(int n);

/* Proceed, wait, refuse, outdate, let go, claim, shoot, or '-' for needless; '?' if it gives no reason. */
char verdict_letter(struct fence_decision decision);

#define PRIMARY_IN_SYNC "Primary/Secondary UpToDate/UpToDate Connected Established"
#define SECONDARY_IN_SYNC "Secondary/Primary UpToDate/UpToDate Connected Established"
#define PRIMARY_ALONE "Primary/None UpToDate/Outdated Trying Off"
#define PRIMARY_FROZEN "Primary/None UpToDate/Unknown Trying Off frozen"
#define SECONDARY_ALONE "Secondary/None UpToDate/Unknown Trying Off"
#define SECONDARY_OUTDATED "Secondary/None Outdated/Unknown Trying Off"
#define SECONDARY_BOOTED "Secondary/None Consistent/Unknown Trying Off"
#define REPLICA_DOWN "None/None Unknown/Unknown StandAlone Off"

/* Conditions besides the replica's state. With none, both nodes are online and run their replicas. */
enum situation {
    PEER_GONE = 1 << 0,
    PEER_UNKNOWN = 1 << 1,
    SELF_STANDBY = 1 << 2,
    PEER_STANDBY = 1 << 3,
    SELF_STOPPED = 1 << 4,
    PEER_STOPPED = 1 << 5,
    SELF_SUSPENDING = 1 << 6,
    PARTITION_KEPT = 1 << 7,
    PARTITION_LOST = 1 << 8,
    FENCED = 1 << 9,
    DISK_BROKEN = 1 << 10,
    CIB_UNKNOWN = 1 << 11,
    PREFERRED = 1 << 12,
    SETTLED = 1 << 13,
    BROKER_RUNS = 1 << 14,
    PEER_PRIMARY_STILL = 1 << 15,
    ENDED = 1 << 16,
    BARRED = 1 << 17,
    PEER_SCORED = 1 << 18,
    PEER_SCORED_HIGH = 1 << 19,
    CABLE_OUT = 1 << 20,
    DIFFERS = 1 << 21,
    HAS_FALLBACK = 1 << 22,
    BEHIND = 1 << 23,
    REFUSED = 1 << 24,
    /* Each of these gives the pair a witness. */
    WITNESS_UP = 1 << 25,
    WITNESS_DOWN = 1 << 26,
    NO_RECORD = 1 << 27,
    SELF_OWNS = 1 << 28,
    PEER_OWNS = 1 << 29,
};

/* The result lasts until the next call. score: this node's, as the CIB has it. */
const struct qm_facts *facts_of(const char *replica, int conditions, int score);

/* A core that knows QM1, and its effects in words. */
struct probe {
    struct core core;
    int64_t epoch; /* the last that it ordered to be kept */
    struct cib_facts cib;
    int64_t now;
    char notices[2048];
    char outages[2048]; /* the notices on whether clients are served, which are not among those above */
    char orders[512];
    char jobs[512];
    char haste[512]; /* hang-ups, permits to restart, and takeovers */
    char ahead[512]; /* the effects of core/ahead.h */
};

/* The result lasts until the next call. */
struct probe *probe_start(const struct qm *qm, struct marks marks);
void probe_step(struct probe *probe, struct event event);
void probe_replica(struct probe *probe, const char *description);
void probe_wait(struct probe *probe, int ms);
void see_members(struct probe *probe, enum presence peer, enum presence first, enum presence second);
void see_vitals(struct probe *probe, struct vitals own, struct peer_vitals peer);
void see_cib(struct probe *probe);

/* A healthy pair about which all has been said. */
struct probe *probe_pair(const char *replica, struct marks marks);

/* Checks what has come out since the last such check. */
#define CHECK_NEW(log, expected) (CHECK_TEXT(log, expected), (log)[0] = '\0')

/* A file in the test's directory. */
void put_file(const char *path, const char *text);
