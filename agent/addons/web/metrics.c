#include "addons/web/metrics.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "addons/web/metric.h"
#include "base/file.h"
#include "ha/dr/rules.h"
#include "state/queue_sample.h"

static void add_presence(json_t *all, enum metric metric, const char *const *labels, enum link_state state)
{
    if (state == LINK_UP || state == LINK_DOWN)
        metric_add(all, metric, labels, state == LINK_UP);
}

static void add_link(json_t *all, const char *kind, const struct link_report *link)
{
    add_presence(all, METRIC_LINK_UP, LABELS(kind, link->own.interface), link->state);
}

static void add_group(json_t *all, const struct pair_report *report)
{
    static const enum node_state states[] = {NODE_ONLINE, NODE_STANDBY, NODE_OFFLINE, NODE_UNKNOWN};
    for (const struct node_report *node = report->nodes; node < report->nodes + report->node_count; node++)
        for (size_t i = 0; i < COUNT(states); i++)
            metric_add(all, METRIC_NODE_STATE, LABELS(node->name, report_node_state_name(states[i])),
                       node->state == states[i]);
    add_presence(all, METRIC_PEER_UP, NULL, report->peer);
    for (int i = 0; i < report->heartbeat_count; i++)
        add_link(all, "heartbeat", &report->heartbeats[i]);
    add_link(all, "replication", &report->replication);
    add_presence(all, METRIC_WITNESS_UP, LABELS(report->witness.name), report->witness.state);
    if (report->can_fail_over != ANSWER_UNKNOWN)
        metric_add(all, METRIC_CAN_FAIL_OVER, NULL, report->can_fail_over == ANSWER_YES);
}

static void add_doctor(json_t *all, const struct pair_report *report)
{
    struct tm checked = {0};
    if (strptime(report->checked, "%Y-%m-%dT%H:%M:%S", &checked) == NULL)
        return;
    metric_add(all, METRIC_DOCTOR_LAST_RUN_TIMESTAMP_SECONDS, NULL, (double)timegm(&checked));
    int errors = 0;
    for (int i = 0; i < report->finding_count; i++) {
        const struct finding_report *each = &report->findings[i];
        errors += each->severity == LEVEL_ERROR;
        metric_add(all, METRIC_DOCTOR_FINDING,
                   LABELS(each->check, report_level_name(each->severity), each->node, each->qm), 1);
    }
    metric_add(all, METRIC_DOCTOR_FINDINGS, LABELS("error"), errors);
    metric_add(all, METRIC_DOCTOR_FINDINGS, LABELS("warning"), report->finding_count - errors);
}

static void add_report(json_t *all, const struct qm_report *qm)
{
    bool drbd = qm->drbd_known;
    bool cib = qm->control != CONTROL_UNKNOWN;
    const struct {
        enum metric metric;
        bool known;
        double value; /* negative if it is not measured */
    } values[] = {
        {METRIC_QM_PRIMARY, drbd, health_primary(qm, SELF)},
        {METRIC_QM_REPLICATING, drbd, qm->replicating},
        {METRIC_QM_IN_SYNC, drbd, qm->in_sync},
        {METRIC_QM_FROZEN, drbd, qm->frozen},
        {METRIC_QM_SYNC_STALLED, drbd, qm->stalled},
        {METRIC_QM_DISK_STALLED, drbd, qm->on[SELF].disk_stalled},
        {METRIC_QM_PEER_DROPPED, drbd, qm->dropped.s[0] != '\0'},
        {METRIC_QM_CLIENTS_TURNED_AWAY, drbd, qm->clients.turned_away},
        {METRIC_QM_SYNC_RATIO, drbd, qm->sync_percent / 100},
        {METRIC_QM_OUT_OF_SYNC_BYTES, drbd, (double)qm->out_of_sync_bytes},
        {METRIC_QM_VOLUME_USED_RATIO, true, (double)qm->volume_percent / 100},
        {METRIC_QM_CAN_FAIL_OVER, qm->can_fail_over != ANSWER_UNKNOWN, qm->can_fail_over == ANSWER_YES},
        {METRIC_QM_RUNNING, cib, qm->on[SELF].running || qm->on[PEER].running},
        {METRIC_QM_ENDED, cib, qm->ended},
        {METRIC_QM_BLOCKED, cib, qm->on[SELF].blocked},
    };
    for (enum notice_kind kind = NOTICE_NONE; kind < NOTICE_KINDS; kind++) {
        const char *status = catalogue_entry(kind)->status;
        if (status != NULL)
            metric_add(all, METRIC_QM_STATUS, LABELS(qm->name, status), qm->status == kind);
    }
    for (size_t i = 0; i < COUNT(values); i++)
        if (values[i].known && values[i].value >= 0)
            metric_add(all, values[i].metric, LABELS(qm->name), values[i].value);
}

static void add_clients(json_t *all, const char *qm, const struct clients_report *clients)
{
    if (clients->served != ANSWER_UNKNOWN)
        metric_add(all, METRIC_QM_CLIENTS_SERVED, LABELS(qm), clients->served == ANSWER_YES);
    if (clients->served == ANSWER_NO)
        metric_add(all, METRIC_QM_OUTAGE, LABELS(qm, outage_name(clients->cause)), 1);
}

static void add_queues(json_t *all, const struct qm *qm)
{
    json_auto_t *sample = queue_sample_load(qm);
    if (sample == NULL)
        return;
    metric_add(all, METRIC_QM_QUEUES, LABELS(qm->name), (double)json_int(sample, "count"));
    metric_add(all, METRIC_QM_QUEUES_AGE_SECONDS, LABELS(qm->name),
               (double)json_int(sample, "age_ms") / 1000);
    FOR_EACH_ITEM (json_object_get(sample, "queues"), index, queue) {
        const char *const *labels = LABELS(qm->name, json_text(queue, "name"));
        if (json_is_integer(json_object_get(queue, "depth")))
            metric_add(all, METRIC_QUEUE_DEPTH, labels, (double)json_int(queue, "depth"));
        if (json_is_integer(json_object_get(queue, "consumers")))
            metric_add(all, METRIC_QUEUE_CONSUMERS, labels, (double)json_int(queue, "consumers"));
    }
}

static void add_dr(json_t *all, const char *qm, const struct dr_report *dr)
{
    for (enum dr_status status = DR_UNKNOWN; status <= DR_PARTITIONED; status++)
        metric_add(all, METRIC_QM_DR_STATUS, LABELS(qm, dr_status_name(status)), dr->status == status);
    if (dr->role == DR_ROLE_NONE)
        return;
    metric_add(all, METRIC_QM_DR_PRIMARY, LABELS(qm), dr->role == DR_PRIMARY);
    metric_add(all, METRIC_QM_DR_TARGET_SECONDS, LABELS(qm), (double)dr->target_s);
    if (dr->point_s >= 0)
        metric_add(all, METRIC_QM_DR_RECOVERY_POINT_SECONDS, LABELS(qm), (double)dr->point_s);
}

static void add_qm(json_t *all, const struct qm_health *qm)
{
    metric_add(all, METRIC_QM_INFO,
               LABELS(qm->def.name, qm->def.profile, qm->def.replicated ? "true" : "false"), 1);
    if (!qm->def.replicated || (qm->report != NULL && qm->report->drbd_known))
        metric_add(all, METRIC_QM_SERVING, LABELS(qm->def.name), health_serves_here(qm));
    add_clients(all, qm->def.name, &qm->clients);
    if (qm->dr.configured)
        add_dr(all, qm->def.name, &qm->dr);
    if (health_serves_here(qm))
        add_queues(all, &qm->def);
    if (qm->report != NULL)
        add_report(all, qm->report);
}

/* A file that is no longer written is that of a program which has died or hangs. */
static bool add_file(json_t *all, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size > METRICS_FILE_BYTES ||
        time(NULL) - info.st_mtime > METRICS_FILE_AGE_S)
        return false;
    AUTO_FREE char *text = file_read_fd(fd, path, NULL);
    return text != NULL && exposition_merge(all, text);
}

json_t *metrics_text(const struct health *health, json_t *counts, const char *directory)
{
    json_auto_t *all = must(json_object());
    metric_add(all, METRIC_UP, NULL, health->report != NULL);
    metric_add(all, METRIC_PAIRED, NULL, health->paired);
    metric_add(all, METRIC_BUILD_INFO, LABELS(MQHA_VERSION), 1);
    if (health->report != NULL) {
        add_group(all, health->report);
        add_doctor(all, health->report);
    }
    for (int i = 0; i < health->qm_count; i++)
        add_qm(all, &health->qms[i]);
    FOR_EACH_MEMBER (counts, name, count)
        metric_add(all, METRIC_NOTICES_TOTAL, LABELS(name), json_number_value(count));

    glob_t files = {0};
    glob(text_of("%s/*.prom", directory).s, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        metric_add(all, METRIC_METRICS_FILE_UP, LABELS(text_printable(strrchr(files.gl_pathv[i], '/') + 1).s),
                   i < METRICS_FILE_MAX && add_file(all, files.gl_pathv[i]));
    globfree(&files);
    return exposition_text(all);
}
