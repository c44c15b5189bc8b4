/* Every notice, once: log text, JSON and the table in the documentation all come from here. */
#pragma once

#include "core/group.h"

enum notice_kind {
    NOTICE_NONE,

    STATUS_PARTITIONED,
    STATUS_LOCAL_STANDBY,
    STATUS_PEER_STANDBY,
    STATUS_DISK_FAILED,
    STATUS_INCONSISTENT,
    STATUS_PEER_UNAVAILABLE,
    STATUS_REPLICATION_UNAVAILABLE,
    STATUS_PEER_DISK_FAILED,
    STATUS_SYNCHRONIZING,
    STATUS_DIFFERENT,
    STATUS_INACTIVE,
    STATUS_NORMAL,

    NOTICE_PRIMARY,
    NOTICE_SECONDARY,
    NOTICE_NO_ROLE,
    NOTICE_REPLICATION_DOWN,
    NOTICE_REPLICATION_UP,
    NOTICE_HEARTBEAT_DOWN,
    NOTICE_HEARTBEAT_UP,
    NOTICE_PEER_DOWN,
    NOTICE_PEER_UP,
    NOTICE_SUSPENDED,
    NOTICE_RESUMED,
    NOTICE_PEER_SUSPENDED,
    NOTICE_PEER_RESUMED,
    NOTICE_PREFERRED,
    NOTICE_CONTROL_ENABLED,

    NOTICE_REMOVED,
    NOTICE_NO_PREFERRED,
    NOTICE_CONTROL_DISABLED,
    NOTICE_FROZEN,
    NOTICE_THAWED,
    NOTICE_WAITING,
    NOTICE_NOT_WAITING,
    NOTICE_YIELDED,
    NOTICE_REJOINED,
    NOTICE_BROKER_FAILED,
    NOTICE_BLOCKED,
    NOTICE_FAILURES_CLEARED,
    NOTICE_BROKER_KILLED,
    NOTICE_VOLUME_FULL,
    NOTICE_VOLUME_ROOM,
    NOTICE_CHOSEN,
    NOTICE_FORCED,
    NOTICE_KEYS_RENEWED,
    NOTICE_VERIFIED,
    NOTICE_FELL_BACK,
    NOTICE_WITNESS_DOWN,
    NOTICE_WITNESS_UP,
    NOTICE_NO_WITNESS,
    NOTICE_CLIENTS_CUT_OFF,
    NOTICE_CLIENTS_BACK,
    NOTICE_STALLED,
    NOTICE_NOT_STALLED,
    NOTICE_NO_FALLBACK,
    NOTICE_FALLBACK_NEEDLESS,
    NOTICE_DNS_FAILING,
    NOTICE_DNS_NOT_FAILING,
    NOTICE_NOT_READY,
    NOTICE_READY,
    NOTICE_MISSED,
    NOTICE_JOURNAL_REPLACED,
    NOTICE_SCRIPT_FAILING,
    NOTICE_SCRIPT_NOT_FAILING,
    NOTICE_OLDER_BROKER,
    NOTICE_NO_OLDER_BROKER,
    NOTICE_HELD,
    NOTICE_NOT_HELD,
    NOTICE_HALTED,
    NOTICE_NOT_HALTED,
    NOTICE_UNSERVED,
    NOTICE_SERVED,
    NOTICE_DROPPED,
    NOTICE_NOT_DROPPED,
    NOTICE_DISK_STALLED,
    NOTICE_DISK_ANSWERS,
    NOTICE_TURNS_AWAY,
    NOTICE_TAKES_CLIENTS,
    NOTICE_REPAIRED,
    NOTICE_STUCK,
    NOTICE_UNCONFIRMED,
    NOTICE_CONFIRMED,

    NOTICE_LEASE_TAKEN,
    NOTICE_LEASE_RELEASED,
    NOTICE_LEASE_LOST,
    NOTICE_LEASE_AWAITED,
    NOTICE_DIRECTORY_FAILING,
    NOTICE_DIRECTORY_BACK,
    NOTICE_DIRECTORY_FULL,
    NOTICE_DIRECTORY_ROOM,

    NOTICE_ROUTER_STARTED,
    NOTICE_ROUTER_STOPPED,
    NOTICE_CHANNEL_DOWN,
    NOTICE_CHANNEL_UP,
    NOTICE_CHANNEL_REMOVED,
    NOTICE_QMGR_SUSPENDED,
    NOTICE_QMGR_DRAINED,
    NOTICE_QMGR_IN_SERVICE,
    NOTICE_RULES_REFUSED,
    NOTICE_RULES_TAKEN,

    NOTICE_DR_PRIMARY,
    NOTICE_DR_SECONDARY,
    NOTICE_DR_NO_ROLE,
    NOTICE_DR_NORMAL,
    NOTICE_DR_SYNCHRONIZING,
    NOTICE_DR_UNAVAILABLE,
    NOTICE_DR_INACTIVE,
    NOTICE_DR_INCONSISTENT,
    NOTICE_DR_PARTITIONED,
    NOTICE_DR_NO_STATUS,
    NOTICE_DR_LATE,
    NOTICE_DR_NOT_LATE,
    NOTICE_DR_UNCONFIRMED,
    NOTICE_DR_CONFIRMED,
    NOTICE_KINDS
};

struct catalogue_entry {
    const char *id;      /* its last letter is the severity */
    const char *subject; /* notices on one subject replace each other */
    const char *text;    /* with {qm}, {node}, {interface} and {detail} */
    const char *status;  /* for a status, its name */
};

const struct catalogue_entry *catalogue_entry(enum notice_kind kind);
enum notice_kind catalogue_find(const char *id);

/* Fields that a notice does not use may be NULL. */
struct notice_fields {
    const char *qm;
    const char *node;
    const char *interface;
    const char *detail;
};

#define NOTICE_SUBJECT_SIZE 80

struct notice {
    enum notice_kind kind;
    char subject[NOTICE_SUBJECT_SIZE];
    char text[640];
    char qm[QM_NAME_MAX + 1];
    char node[NODE_NAME_SIZE];
    char interface[16];
};

struct notice notice_make(enum notice_kind kind, struct notice_fields fields);

/* Any text with the same fields. */
struct text catalogue_fill(const char *pattern, struct notice_fields fields);

/* "info", "warning", "error" or "severe". */
const char *notice_severity(enum notice_kind kind);
