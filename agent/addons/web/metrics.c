#include "addons/web/metrics.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "addons/web/exposition.h"
#include "base/file.h"
#include "ha/dr/rules.h"
#include "state/queue_sample.h"

static void add_presence(json_t *all, const char *name, const char *help, const char *const *labels,
                         enum link_state state)
{
    if (state == LINK_UP || state == LINK_DOWN)
        exposition_add(all, name, help, labels, state == LINK_UP);
}

static void add_link(json_t *all, const char *kind, const struct link_report *link)
{
    add_presence(all, "mqha_link_up", "Whether a link to the other node works.",
                 LABELS("kind", kind, "interface", link->own.interface), link->state);
}

static void add_group(json_t *all, const struct pair_report *report)
{
    static const enum node_state states[] = {NODE_ONLINE, NODE_STANDBY, NODE_OFFLINE, NODE_UNKNOWN};
    for (const struct node_report *node = report->nodes; node < report->nodes + report->node_count; node++)
        for (size_t i = 0; i < COUNT(states); i++)
            exposition_add(all, "mqha_node_state", "1 for the state of each node, as this one sees it.",
                           LABELS("node", node->name, "state", report_node_state_name(states[i])),
                           node->state == states[i]);
    add_presence(all, "mqha_peer_up", "Whether the other node is a member of the cluster.", NULL,
                 report->peer);
    for (int i = 0; i < report->heartbeat_count; i++)
        add_link(all, "heartbeat", &report->heartbeats[i]);
    add_link(all, "replication", &report->replication);
    add_presence(all, "mqha_witness_up", "Whether the witness answers.",
                 LABELS("witness", report->witness.name), report->witness.state);
    if (report->can_fail_over != ANSWER_UNKNOWN)
        exposition_add(all, "mqha_can_fail_over", "Whether every queue manager could be taken over now.",
                       NULL, report->can_fail_over == ANSWER_YES);
}

static void add_doctor(json_t *all, const struct pair_report *report)
{
    struct tm checked = {0};
    if (strptime(report->checked, "%Y-%m-%dT%H:%M:%S", &checked) == NULL)
        return;
    exposition_add(all, "mqha_doctor_last_run_timestamp_seconds", "When doctor last ran.", NULL,
                   (double)timegm(&checked));
    int errors = 0;
    for (int i = 0; i < report->finding_count; i++) {
        const struct finding_report *each = &report->findings[i];
        errors += each->severity == LEVEL_ERROR;
        exposition_add(all, "mqha_doctor_finding", "1 for each check that has found something.",
                       LABELS("check", each->check, "severity", report_level_name(each->severity), "node",
                              each->node, "qm", each->qm),
                       1);
    }
    const char *help = "How many findings doctor has.";
    exposition_add(all, "mqha_doctor_findings", help, LABELS("severity", "error"), errors);
    exposition_add(all, "mqha_doctor_findings", help, LABELS("severity", "warning"),
                   report->finding_count - errors);
}

static void add_report(json_t *all, const struct qm_report *qm)
{
    bool drbd = qm->drbd_known;
    bool cib = qm->control != CONTROL_UNKNOWN;
    const struct {
        const char *name, *help;
        bool known;
        double value; /* negative if it is not measured */
    } values[] = {
        {"mqha_qm_primary", "Whether this node is its primary.", drbd, health_primary(qm, SELF)},
        {"mqha_qm_replicating", "Whether its replication is connected.", drbd, qm->replicating},
        {"mqha_qm_in_sync", "Whether both copies are current.", drbd, qm->in_sync},
        {"mqha_qm_frozen", "Whether its writes are frozen.", drbd, qm->frozen},
        {"mqha_qm_sync_stalled", "Whether its synchronization has stalled.", drbd, qm->stalled},
        {"mqha_qm_disk_stalled", "Whether its disk on this node hangs or is very slow.", drbd,
         qm->on[SELF].disk_stalled},
        {"mqha_qm_peer_dropped", "Whether this node has dropped a peer that held up its writes.", drbd,
         qm->dropped.s[0] != '\0'},
        {"mqha_qm_clients_turned_away", "Whether its broker on this node takes no new client.", drbd,
         qm->clients.turned_away},
        {"mqha_qm_sync_ratio", "How far its synchronization is, from 0 to 1.", drbd, qm->sync_percent / 100},
        {"mqha_qm_out_of_sync_bytes", "How much the copies differ by.", drbd, (double)qm->out_of_sync_bytes},
        {"mqha_qm_volume_used_ratio", "How full its volume is, from 0 to 1.", true,
         (double)qm->volume_percent / 100},
        {"mqha_qm_can_fail_over", "Whether it could be taken over now.", qm->can_fail_over != ANSWER_UNKNOWN,
         qm->can_fail_over == ANSWER_YES},
        {"mqha_qm_running", "Whether Pacemaker has it running on either node.", cib,
         qm->on[SELF].running || qm->on[PEER].running},
        {"mqha_qm_ended", "Whether an operator has ended it.", cib, qm->ended},
        {"mqha_qm_blocked", "Whether failures or a constraint keep it off this node.", cib,
         qm->on[SELF].blocked},
    };
    for (enum notice_kind kind = NOTICE_NONE; kind < NOTICE_KINDS; kind++) {
        const char *status = catalogue_entry(kind)->status;
        if (status != NULL)
            exposition_add(all, "mqha_qm_status", "1 for its HA status.",
                           LABELS("qm", qm->name, "status", status), qm->status == kind);
    }
    for (size_t i = 0; i < COUNT(values); i++)
        if (values[i].known && values[i].value >= 0)
            exposition_add(all, values[i].name, values[i].help, LABELS("qm", qm->name), values[i].value);
}

static void add_clients(json_t *all, const char *qm, const struct clients_report *clients)
{
    if (clients->served != ANSWER_UNKNOWN)
        exposition_add(all, "mqha_qm_clients_served", "Whether its clients are served, by either node.",
                       LABELS("qm", qm), clients->served == ANSWER_YES);
    if (clients->served == ANSWER_NO)
        exposition_add(all, "mqha_qm_outage", "1 for the cause, while its clients are not served.",
                       LABELS("qm", qm, "cause", outage_name(clients->cause)), 1);
}

static void add_queues(json_t *all, const struct qm *qm)
{
    json_auto_t *sample = queue_sample_load(qm);
    if (sample == NULL)
        return;
    exposition_add(all, "mqha_qm_queues", "How many queues its broker listed.", LABELS("qm", qm->name),
                   (double)json_int(sample, "count"));
    exposition_add(all, "mqha_qm_queues_age_seconds", "How long ago its broker listed its queues.",
                   LABELS("qm", qm->name), (double)json_int(sample, "age_ms") / 1000);
    FOR_EACH_ITEM (json_object_get(sample, "queues"), index, queue) {
        const char *const *labels = LABELS("qm", qm->name, "queue", json_text(queue, "name"));
        if (json_is_integer(json_object_get(queue, "depth")))
            exposition_add(all, "mqha_queue_depth", "Messages in one of the deepest queues.", labels,
                           (double)json_int(queue, "depth"));
        if (json_is_integer(json_object_get(queue, "consumers")))
            exposition_add(all, "mqha_queue_consumers", "Consumers of one of the deepest queues.", labels,
                           (double)json_int(queue, "consumers"));
    }
}

static void add_dr(json_t *all, const char *qm, const struct dr_report *dr)
{
    for (enum dr_status status = DR_UNKNOWN; status <= DR_PARTITIONED; status++)
        exposition_add(all, "mqha_qm_dr_status", "1 for its DR status.",
                       LABELS("qm", qm, "status", dr_status_name(status)), dr->status == status);
    if (dr->role == DR_ROLE_NONE)
        return;
    exposition_add(all, "mqha_qm_dr_primary", "Whether this site may serve it.", LABELS("qm", qm),
                   dr->role == DR_PRIMARY);
    exposition_add(all, "mqha_qm_dr_target_seconds", "The target for its recovery point.", LABELS("qm", qm),
                   (double)dr->target_s);
    if (dr->point_s >= 0)
        exposition_add(all, "mqha_qm_dr_recovery_point_seconds", "The age of its far copy.", LABELS("qm", qm),
                       (double)dr->point_s);
}

static void add_qm(json_t *all, const struct qm_health *qm)
{
    exposition_add(all, "mqha_qm_info", "A queue manager of this node.",
                   LABELS("qm", qm->def.name, "broker", qm->def.profile, "replicated",
                          qm->def.replicated ? "true" : "false"),
                   1);
    if (!qm->def.replicated || (qm->report != NULL && qm->report->drbd_known))
        exposition_add(all, "mqha_qm_serving", "Whether it serves on this node, as its health route says.",
                       LABELS("qm", qm->def.name), health_serves_here(qm));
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
    exposition_add(all, "mqha_up", "Whether mqhad answers.", NULL, health->report != NULL);
    exposition_add(all, "mqha_paired", "Whether this machine is in an HA group, and so should run mqhad.",
                   NULL, health->paired);
    exposition_add(all, "mqha_build_info", "The version of mqha-web.", LABELS("version", MQHA_VERSION), 1);
    if (health->report != NULL) {
        add_group(all, health->report);
        add_doctor(all, health->report);
    }
    for (int i = 0; i < health->qm_count; i++)
        add_qm(all, &health->qms[i]);
    FOR_EACH_MEMBER (counts, name, count)
        exposition_add(all, "mqha_notices_total", "The number of a journal's last notice.",
                       LABELS("journal", name), json_number_value(count));

    glob_t files = {0};
    glob(text_of("%s/*.prom", directory).s, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        exposition_add(all, "mqha_metrics_file_up", "Whether another program's metrics are recent and valid.",
                       LABELS("file", text_printable(strrchr(files.gl_pathv[i], '/') + 1).s),
                       i < METRICS_FILE_MAX && add_file(all, files.gl_pathv[i]));
    globfree(&files);
    return exposition_text(all);
}
