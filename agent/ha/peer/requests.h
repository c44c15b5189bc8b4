/* All that a command or the other node may ask of this node. A command makes the same request of both nodes,
 * here by a call and there through the peer service. No request runs a program of the caller's choice.
 *
 * The names travel between the nodes, also between two releases during an upgrade, so they never change. */
#pragma once

#include "base/json.h"
#include "core/qm.h"

struct call {
    const struct qm *qm;
    const json_t *request;
    json_t *reply;
    struct error *err;
};

/* Which definition of the queue manager a handler gets. */
enum subject {
    NO_QM,
    SENT_QM,
    OWN_QM, /* this node's own, which must be of the same queue manager */
};

/* A row has one of the two functions. A table ends with a row of zeros. */
struct request_handler {
    const char *name;
    enum subject subject;
    bool (*handle)(const struct call *call);
    bool (*plain)(const struct qm *qm, struct error *err);
};

/* Runs the request's handler from one of the tables, whose list ends with NULL. Returns the reply, or NULL.
 */
json_t *requests_dispatch(const struct request_handler *const *tables, const json_t *request,
                          struct error *err);

/* The peer service holds this node's command lock until the connection ends. */
#define REQUEST_LOCK "lock"

/* ha/replica/requests.c */
#define REQUEST_FENCE "fence"
#define REQUEST_CONSULT "consult"
#define REQUEST_STANDING "standing"
#define REQUEST_VITALS "vitals"
#define REQUEST_REPAIR "repair"
#define REQUEST_TEND "tend"
#define REQUEST_START_REPLICA "start-replica"
#define REQUEST_DESCRIBE "describe"
#define REQUEST_CHECK_SNAPSHOT "check-snapshot"
#define REQUEST_ADOPT_CHOICE "adopt-choice"
#define REQUEST_YIELD "yield"
#define REQUEST_SNAPSHOTS "snapshots"
#define REQUEST_WITNESS "witness"
#define REQUEST_REACH_WITNESS "reach-witness"
#define REQUEST_SET_WITNESS "set-witness"
extern const struct request_handler REPLICA_REQUESTS[];

/* ha/encryption/steps.c */
#define REQUEST_ENCRYPTION "encryption"
#define REQUEST_ECHO "echo"
extern const struct request_handler ENCRYPTION_REQUESTS[];

/* ha/service/requests.c */
#define REQUEST_CLIENTS "clients"
#define REQUEST_BRIEFING "briefing"
#define REQUEST_PROFILE "profile"
#define REQUEST_CHECK_BROKER "check-broker"
#define REQUEST_END_STANDBY "end-standby"
#define REQUEST_END_ISOLATED "end-isolated"
#define REQUEST_ACCEPT_RELEASE "accept-release"
extern const struct request_handler SERVICE_REQUESTS[];

/* ha/check/network.c */
#define REQUEST_NEIGHBOURS "neighbours"
extern const struct request_handler NETWORK_REQUESTS[];

/* ops/qm/requests.c */
#define REQUEST_OWN_ADDRESS "own-address"
#define REQUEST_STEPS "steps"
#define REQUEST_HISTORY "history"
#define REQUEST_CHECK "check"
#define REQUEST_PROVISION "provision"
#define REQUEST_DEFINE "define"
#define REQUEST_REMOVE "remove"
#define REQUEST_UNREPLICATE "unreplicate"
#define REQUEST_CHECK_GROWTH "check-growth"
#define REQUEST_GROW_VOLUME "grow-volume"
#define REQUEST_GROW_FILESYSTEM "grow-filesystem"
#define REQUEST_ADDRESS "address"
#define REQUEST_BROKER "broker"
#define REQUEST_HURRY "hurry"
#define REQUEST_CHECK_AMENDMENT "check-amendment"
#define REQUEST_AMEND "amend"
extern const struct request_handler QM_REQUESTS[];

/* ops/admin/requests.c */
#define REQUEST_LOG "log"
#define REQUEST_QUEUES "queues"
#define REQUEST_RESTART "restart"
extern const struct request_handler ADMIN_REQUESTS[];

/* ops/dns/requests.c */
#define REQUEST_CHECK_NAME "check-name"
extern const struct request_handler DNS_REQUESTS[];

/* addons/router/requests.c */
#define REQUEST_ROUTER "router"
#define REQUEST_MESH "mesh"
extern const struct request_handler ROUTER_REQUESTS[];

/* ops/pair/requests.c */
#define REQUEST_STAGE_KEY "stage-key"
#define REQUEST_SWITCH_KEY "switch-key"
#define REQUEST_RETIRE_KEY "retire-key"
#define REQUEST_RELOAD "reload"
#define REQUEST_SET_TIMING "set-timing"
#define REQUEST_LEAVE_GROUP "leave-group"
#define REQUEST_HALT "halt"
#define REQUEST_RELINK "relink"
#define REQUEST_MOVE_WITNESS "move-witness"
extern const struct request_handler PAIR_REQUESTS[];

/* ops/doctor/requests.c */
#define REQUEST_BROKER_NEEDS "broker-needs"
#define REQUEST_EXAMINE "examine"
#define REQUEST_CHECKUP "checkup"
#define REQUEST_EVIDENCE "evidence"
extern const struct request_handler DOCTOR_REQUESTS[];

/* ops/dr/cmd_requests.c */
#define REQUEST_DR_LINK "dr-link"
#define REQUEST_DR_ADDRESS "dr-address"
#define REQUEST_DR_ENROL "dr-enrol"
#define REQUEST_DR_WITHDRAW "dr-withdraw"
#define REQUEST_DR_TAP "dr-tap"
#define REQUEST_DR_STATE "dr-state"
#define REQUEST_DR_BEGIN "dr-begin"
#define REQUEST_DR_LEAVE "dr-leave"
#define REQUEST_DR_PROMOTE "dr-promote"
#define REQUEST_DR_DEMOTE "dr-demote"
#define REQUEST_DR_SWITCH "dr-switch"
#define REQUEST_DR_TEST "dr-test"
extern const struct request_handler DR_REQUESTS[];

/* ops/declare/cmd_requests.c */
#define REQUEST_DECLARED "declared"
#define REQUEST_TASK "task"
extern const struct request_handler DECLARE_REQUESTS[];
