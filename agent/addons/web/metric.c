#include "addons/web/metric.h"

#define LABEL_MAX 4

static const struct {
    const char *name;
    const char *labels[LABEL_MAX];
    const char *help;
} TABLE[METRICS] = {
    [METRIC_UP] = {"mqha_up", {NULL}, "Whether mqhad answers."},
    [METRIC_PAIRED] = {"mqha_paired",
                       {NULL},
                       "Whether this machine is in an HA group, and so should run mqhad."},
    [METRIC_BUILD_INFO] = {"mqha_build_info", {"version"}, "The version of mqha-web."},
    [METRIC_NODE_STATE] = {"mqha_node_state",
                           {"node", "state"},
                           "1 for the state of each node, as this one sees it, and 0 for the other states."},
    [METRIC_PEER_UP] = {"mqha_peer_up", {NULL}, "Whether the other node is a member of the cluster."},
    [METRIC_LINK_UP] = {"mqha_link_up",
                        {"kind", "interface"},
                        "Whether a heartbeat or replication link to the other node works."},
    [METRIC_WITNESS_UP] = {"mqha_witness_up", {"witness"}, "Whether the witness answers."},
    [METRIC_CAN_FAIL_OVER] = {"mqha_can_fail_over",
                              {NULL},
                              "Whether every queue manager could be taken over now."},
    [METRIC_DOCTOR_LAST_RUN_TIMESTAMP_SECONDS] = {"mqha_doctor_last_run_timestamp_seconds",
                                                  {NULL},
                                                  "When doctor last ran."},
    [METRIC_DOCTOR_FINDINGS] = {"mqha_doctor_findings", {"severity"}, "How many findings doctor has."},
    [METRIC_DOCTOR_FINDING] = {"mqha_doctor_finding",
                               {"check", "severity", "node", "qm"},
                               "1 for each check that has found something."},
    [METRIC_NOTICES_TOTAL] = {"mqha_notices_total", {"journal"}, "The number of a journal's last notice."},
    [METRIC_QM_INFO] = {"mqha_qm_info", {"qm", "broker", "replicated"}, "A queue manager of this node."},
    [METRIC_QM_STATUS] = {"mqha_qm_status", {"qm", "status"}, "1 for its HA status, and 0 for the others."},
    [METRIC_QM_SERVING] = {"mqha_qm_serving",
                           {"qm"},
                           "Whether it serves on this node, as its health route says."},
    [METRIC_QM_CLIENTS_SERVED] = {"mqha_qm_clients_served",
                                  {"qm"},
                                  "Whether its clients are served, by either node."},
    [METRIC_QM_OUTAGE] = {"mqha_qm_outage",
                          {"qm", "cause"},
                          "1 for the cause, while its clients are not served."},
    [METRIC_QM_PRIMARY] = {"mqha_qm_primary", {"qm"}, "Whether this node is its primary."},
    [METRIC_QM_REPLICATING] = {"mqha_qm_replicating", {"qm"}, "Whether its replication is connected."},
    [METRIC_QM_IN_SYNC] = {"mqha_qm_in_sync", {"qm"}, "Whether both copies are current."},
    [METRIC_QM_FROZEN] = {"mqha_qm_frozen", {"qm"}, "Whether its writes are frozen."},
    [METRIC_QM_SYNC_STALLED] = {"mqha_qm_sync_stalled", {"qm"}, "Whether its synchronization has stalled."},
    [METRIC_QM_DISK_STALLED] = {"mqha_qm_disk_stalled",
                                {"qm"},
                                "Whether its disk on this node hangs or is very slow."},
    [METRIC_QM_PEER_DROPPED] = {"mqha_qm_peer_dropped",
                                {"qm"},
                                "Whether this node has dropped a peer that held up its writes."},
    [METRIC_QM_CLIENTS_TURNED_AWAY] = {"mqha_qm_clients_turned_away",
                                       {"qm"},
                                       "Whether its broker on this node takes no new client."},
    [METRIC_QM_SYNC_RATIO] = {"mqha_qm_sync_ratio", {"qm"}, "How far its synchronization is, from 0 to 1."},
    [METRIC_QM_OUT_OF_SYNC_BYTES] = {"mqha_qm_out_of_sync_bytes", {"qm"}, "How much the copies differ by."},
    [METRIC_QM_VOLUME_USED_RATIO] = {"mqha_qm_volume_used_ratio",
                                     {"qm"},
                                     "How full its volume is, from 0 to 1. Only the primary knows."},
    [METRIC_QM_CAN_FAIL_OVER] = {"mqha_qm_can_fail_over", {"qm"}, "Whether it could be taken over now."},
    [METRIC_QM_RUNNING] = {"mqha_qm_running", {"qm"}, "Whether Pacemaker has it running on either node."},
    [METRIC_QM_ENDED] = {"mqha_qm_ended", {"qm"}, "Whether an operator has ended it."},
    [METRIC_QM_BLOCKED] = {"mqha_qm_blocked",
                           {"qm"},
                           "Whether failures or a constraint keep it off this node."},
    [METRIC_QM_DR_STATUS] = {"mqha_qm_dr_status", {"qm", "status"}, "1 for its DR status."},
    [METRIC_QM_DR_PRIMARY] = {"mqha_qm_dr_primary", {"qm"}, "Whether this site may serve it."},
    [METRIC_QM_DR_TARGET_SECONDS] = {"mqha_qm_dr_target_seconds",
                                     {"qm"},
                                     "The target for its recovery point."},
    [METRIC_QM_DR_RECOVERY_POINT_SECONDS] = {"mqha_qm_dr_recovery_point_seconds",
                                             {"qm"},
                                             "The age of its far copy."},
    [METRIC_QM_QUEUES] = {"mqha_qm_queues", {"qm"}, "How many queues its broker listed."},
    [METRIC_QM_QUEUES_AGE_SECONDS] = {"mqha_qm_queues_age_seconds",
                                      {"qm"},
                                      "How long ago its broker listed its queues."},
    [METRIC_QUEUE_DEPTH] = {"mqha_queue_depth", {"qm", "queue"}, "Messages in one of the deepest queues."},
    [METRIC_QUEUE_CONSUMERS] = {"mqha_queue_consumers",
                                {"qm", "queue"},
                                "Consumers of one of the deepest queues."},
    [METRIC_METRICS_FILE_UP] = {"mqha_metrics_file_up",
                                {"file"},
                                "Whether another program's metrics are recent and valid."},
    [METRIC_ROUTER_CLIENTS] = {"mqha_router_clients", {"router"}, "Connected clients."},
    [METRIC_ROUTER_BUFFERED_BYTES] = {"mqha_router_buffered_bytes", {"router"}, "Memory in buffers."},
    [METRIC_ROUTER_RULES_REFUSED] = {"mqha_router_rules_refused",
                                     {"router"},
                                     "1 if the last rules were refused."},
    [METRIC_ROUTER_REPORTED_TIMESTAMP_SECONDS] = {"mqha_router_reported_timestamp_seconds",
                                                  {"router"},
                                                  "When the router wrote this."},
    [METRIC_ROUTER_ERRORS_TOTAL] =
        {"mqha_router_errors_total",
         {"router", "cause"},
         "ERROR frames for producers. The cause is protocol, limit, rules, unreachable or broker."},
    [METRIC_ROUTER_CHANNEL_UP] = {"mqha_router_channel_up",
                                  {"router", "channel", "qm"},
                                  "1 if the channel is running."},
    [METRIC_ROUTER_CHANNEL_IN_SERVICE] = {"mqha_router_channel_in_service",
                                          {"router", "channel", "qm"},
                                          "0 if its queue manager is suspended or drained."},
    [METRIC_ROUTER_CHANNEL_WEIGHT] = {"mqha_router_channel_weight",
                                      {"router", "channel", "qm"},
                                      "Its CLWLWGHT."},
    [METRIC_ROUTER_CHANNEL_CONNECTIONS] = {"mqha_router_channel_connections",
                                           {"router", "channel", "qm"},
                                           "Open connections to its broker."},
    [METRIC_ROUTER_ROUTED_TOTAL] = {"mqha_router_routed_total",
                                    {"router", "channel", "qm"},
                                    "Messages, or connections, that took the channel."},
};

void metric_add(json_t *exposition, enum metric metric, const char *const *values, double value)
{
    const char *labels[2 * LABEL_MAX + 1] = {NULL};
    for (size_t i = 0; i < LABEL_MAX && TABLE[metric].labels[i] != NULL && values != NULL; i++) {
        labels[2 * i] = TABLE[metric].labels[i];
        labels[2 * i + 1] = values[i];
    }
    exposition_add(exposition, TABLE[metric].name, TABLE[metric].help, labels, value);
}

void metric_describe(struct page *page)
{
    page_table(page, CELLS("Metric", "Labels", "Value"));
    for (int metric = 0; metric < METRICS; metric++) {
        struct text labels = {""};
        for (int i = 0; i < LABEL_MAX && TABLE[metric].labels[i] != NULL; i++)
            TEXT_APPEND(labels.s, "%s`%s`", i > 0 ? ", " : "", TABLE[metric].labels[i]);
        page_row(page, CELLS(TABLE[metric].name, labels.s, TABLE[metric].help));
    }
}
