/* mqhad's report on the pair. Programs read these structs. Their JSON is what crosses mqhad's socket and what
 * users see, and one table in report.c gives both its encoder and its decoder. */
#pragma once

#include "base/json.h"
#include "core/catalogue.h"
#include "core/facts.h"
#include "core/outage.h"

/* SNMP publishes the values of the next three, so their order must not change. */
enum answer {
    ANSWER_UNKNOWN,
    ANSWER_YES,
    ANSWER_NO
};
enum node_state {
    NODE_UNKNOWN,
    NODE_ONLINE,
    NODE_STANDBY,
    NODE_OFFLINE
};
enum link_state {
    LINK_UNKNOWN,
    LINK_UP,
    LINK_DOWN,
    LINK_UNUSED
};
enum control {
    CONTROL_UNKNOWN,
    CONTROL_ENABLED,
    CONTROL_DISABLED
};

/* From the best to the worst. */
enum level {
    LEVEL_OK,
    LEVEL_UNKNOWN,
    LEVEL_WARNING,
    LEVEL_ERROR
};

/* Throughout, a text that does not apply is empty, and a measure that is not known is -1. */

struct node_report {
    char name[NODE_NAME_SIZE];
    int64_t id;
    bool local;
    enum node_state state;
};

struct link_report {
    struct endpoint own;
    char remote_address[INET6_ADDRSTRLEN];
    enum link_state state;
};

struct witness_report {
    bool configured;
    char name[NODE_NAME_SIZE];
    enum link_state state;
    struct text addresses; /* this and the problem only in the pair's report */
    char problem[sizeof(struct error)];
    bool recorded; /* this and the owner only in a queue manager's */
    char sole_owner[NODE_NAME_SIZE];
};

struct encryption_report {
    enum encryption state;
    struct text problem, fix;
    bool blocks; /* replication may not work for that problem */
};

/* One queue manager on one node. The role and the disk come from DRBD, and the rest from Pacemaker,
 * with what this node has done ahead of it. */
struct copy_report {
    char node[NODE_NAME_SIZE];
    enum role role;
    enum disk disk;
    bool replica_active, promoted, running;
    bool eligible; /* its score lets it be promoted */
    bool blocked;  /* by either of the next two */
    bool blocked_by_failures, banned;
    bool clients_cut_off;
    bool disk_stalled; /* it hangs or is very slow */
    bool parked;       /* its broker waits for room on the volume, though Pacemaker has it running */
    struct text failure;
};

/* Whether clients are served, by either node. */
struct clients_report {
    enum answer served;
    enum outage cause;
    char node[NODE_NAME_SIZE]; /* the one at fault, or else the primary */
    struct text reason, fix;
    bool turned_away; /* the broker on this node takes no new client */
};

/* Whether clients are served, given the cause. */
enum answer report_served(enum outage cause);

struct qm_report {
    char name[QM_NAME_MAX + 1];
    enum notice_kind status;
    struct clients_report clients;
    struct text advice, waiting;
    struct text dropped; /* why this node has dropped its peer, and what to do */
    bool drbd_known;     /* without it, what comes from DRBD is stale or zero */
    bool replicating, in_sync, frozen, verifying, stalled;
    char last_in_sync[32], fallback[32]; /* times in ISO 8601 */
    enum phase phase;
    struct copy_report on[2];
    int address_count;
    struct endpoint addresses[QM_ADDRESS_MAX];
    int constraint_count;
    char constraints[CONSTRAINTS_SHOWN][160];
    bool unjudged_rule;
    enum control control; /* while it is unknown, what comes from Pacemaker is zero */
    bool ended, maintenance, fail_back_held;
    bool ahead; /* this node has taken it over or handed it over, and Pacemaker does not show that yet */
    char preferred[NODE_NAME_SIZE];
    struct text fail_back; /* its policy, as qm_fail_back_text gives it */
    struct witness_report witness;
    enum encryption encryption;
    double sync_percent;
    int64_t out_of_sync_bytes, sync_seconds_left, volume_percent;
    struct text older_broker;
    char client_link_down[16];
    enum answer can_fail_over;
};

struct finding_report {
    char check[40];
    enum level severity;
    char node[NODE_NAME_SIZE];
    char qm[QM_NAME_MAX + 1];
    char problem[1024], fix[1024];
    bool live;    /* it comes from the state at this moment, and not from a checkup */
    bool planned; /* an operator asked for it */
};

struct pair_report {
    bool shut_down, fencing;
    int node_count; /* 2, or 0 in a report that says nothing */
    struct node_report nodes[2];
    int heartbeat_count;
    struct link_report heartbeats[HEARTBEAT_MAX];
    struct link_report replication;
    struct encryption_report encryption;
    enum link_state peer;
    struct witness_report witness;
    int qm_count;
    struct qm_report qms[QM_MAX];
    enum answer can_fail_over;
    char checked[32]; /* when doctor last ran, in ISO 8601 */
    int finding_count;
    struct finding_report *findings;
};

/* Gives a report that says nothing. */
struct pair_report *report_new(void);
void report_free(struct pair_report **report);
#define AUTO_REPORT __attribute__((cleanup(report_free)))

/* NULL if the report, which may be NULL, has no queue manager of that name. */
const struct qm_report *report_find(const struct pair_report *report, const char *name);

/* Appends a finding that is in the form of ops/doctor/finding.h, with that severity. */
void report_add_finding(struct pair_report *report, const json_t *finding, enum level severity);

json_t *report_to_json(const struct pair_report *report);
json_t *report_qm_to_json(const struct qm_report *qm);
json_t *report_clients_to_json(const struct clients_report *clients);
json_t *report_encryption_to_json(const struct encryption_report *encryption);
struct encryption_report report_encryption_from_json(const json_t *json);

/* It takes any JSON. What is missing or mistyped reads as unknown, and what is too long is cut. */
struct pair_report *report_from_json(const json_t *json);

/* The words that users see. */
const char *report_role_name(const struct qm_report *qm); /* this node's, or "Unknown" */
const char *report_status_name(const struct qm_report *qm);
const char *report_node_state_name(enum node_state state);
const char *report_link_state_name(enum link_state state);
const char *report_control_name(enum control control);
const char *report_level_name(enum level level);
