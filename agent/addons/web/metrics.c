#include "addons/web/metrics.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "addons/web/exposition.h"
#include "base/file.h"
#include "core/catalogue.h"

/* A boolean or a number of mqhad's, if it is there. */
static void add_value(json_t *all, const char *name, const char *help, const char *const *labels,
                      const json_t *value, double scale)
{
    if (json_is_boolean(value) || json_is_number(value))
        exposition_add(all, name, help, labels, json_is_true(value) ? 1 : json_number_value(value) / scale);
}

static void add_presence(json_t *all, const char *name, const char *help, const char *const *labels,
                         const char *state)
{
    if (text_is(state, "available") || text_is(state, "unavailable"))
        exposition_add(all, name, help, labels, text_is(state, "available"));
}

static void add_link(json_t *all, const char *kind, const json_t *link)
{
    add_presence(all, "mqha_link_up", "Whether a link to the other node works.",
                 LABELS("kind", kind, "interface", json_text(link, "interface")), json_text(link, "state"));
}

static void add_group(json_t *all, json_t *glance)
{
    static const char *const states[] = {"Online", "Standby", "Offline", "Unknown"};
    const json_t *witness = json_object_get(glance, "witness");
    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(glance, "nodes"), index, item)
        for (size_t i = 0; i < COUNT(states); i++)
            exposition_add(all, "mqha_node_state", "1 for the state of each node, as this one sees it.",
                           LABELS("node", json_text(item, "name"), "state", states[i]),
                           text_is(json_text(item, "state"), states[i]));
    add_presence(all, "mqha_peer_up", "Whether the other node is a member of the cluster.", NULL,
                 json_text(glance, "peer"));
    json_array_foreach (json_object_get(glance, "heartbeats"), index, item)
        add_link(all, "heartbeat", item);
    add_link(all, "replication", json_object_get(glance, "replication"));
    add_presence(all, "mqha_witness_up", "Whether the witness answers.",
                 LABELS("witness", json_text(witness, "name")), json_text(witness, "state"));
    add_value(all, "mqha_can_fail_over", "Whether every queue manager could be taken over now.", NULL,
              json_object_get(glance, "can_fail_over"), 1);
}

static void add_doctor(json_t *all, json_t *glance)
{
    struct tm checked = {0};
    if (strptime(json_text(glance, "checked"), "%Y-%m-%dT%H:%M:%S", &checked) == NULL)
        return;
    exposition_add(all, "mqha_doctor_last_run_timestamp_seconds", "When doctor last ran.", NULL,
                   (double)timegm(&checked));
    int errors = 0;
    size_t index;
    json_t *findings = json_object_get(glance, "findings");
    json_t *finding;
    json_array_foreach (findings, index, finding) {
        errors += text_is(json_text(finding, "severity"), "error");
        exposition_add(all, "mqha_doctor_finding", "1 for each check that has found something.",
                       LABELS("check", json_text(finding, "check"), "severity",
                              json_text(finding, "severity"), "node", json_text(finding, "node"), "qm",
                              json_text(finding, "qm")),
                       1);
    }
    const char *help = "How many findings doctor has.";
    exposition_add(all, "mqha_doctor_findings", help, LABELS("severity", "error"), errors);
    exposition_add(all, "mqha_doctor_findings", help, LABELS("severity", "warning"),
                   (double)json_array_size(findings) - errors);
}

static void add_qm(json_t *all, const char *name, const json_t *qm)
{
    static const struct {
        const char *field, *name, *help;
        double scale;
        bool from_drbd;
    } values[] = {
        {"replicating", "mqha_qm_replicating", "Whether its replication is connected.", 1, true},
        {"in_sync", "mqha_qm_in_sync", "Whether both copies are current.", 1, true},
        {"frozen", "mqha_qm_frozen", "Whether its writes are frozen.", 1, true},
        {"stalled", "mqha_qm_sync_stalled", "Whether its synchronization has stalled.", 1, true},
        {"sync_percent", "mqha_qm_sync_ratio", "How far its synchronization is, from 0 to 1.", 100, true},
        {"out_of_sync_bytes", "mqha_qm_out_of_sync_bytes", "How much the copies differ by.", 1, true},
        {"volume_percent", "mqha_qm_volume_used_ratio", "How full its volume is, from 0 to 1.", 100, false},
        {"can_fail_over", "mqha_qm_can_fail_over", "Whether it could be taken over now.", 1, false},
    };
    const char *const *labels = LABELS("qm", name);
    const char *role = json_text(qm, "role");
    bool drbd_known = role[0] != '\0' && !text_is(role, "Unknown");
    exposition_add(all, "mqha_qm_info", "A queue manager of this node.",
                   LABELS("qm", name, "broker", json_text(qm, "broker"), "replicated",
                          json_flag(qm, "replicated") ? "true" : "false"),
                   1);
    if (drbd_known || !json_flag(qm, "replicated"))
        exposition_add(all, "mqha_qm_serving", "Whether it serves on this node, as its health route says.",
                       labels, json_flag(qm, "serving"));
    if (role[0] == '\0')
        return;
    for (int kind = NOTICE_NONE; kind < NOTICE_KINDS; kind++) {
        const char *status = catalogue_entry(kind)->status;
        if (status != NULL)
            exposition_add(all, "mqha_qm_status", "1 for its HA status.",
                           LABELS("qm", name, "status", status), text_is(json_text(qm, "status"), status));
    }
    if (drbd_known)
        exposition_add(all, "mqha_qm_primary", "Whether this node is its primary.", labels,
                       text_is(role, "Primary"));
    for (size_t i = 0; i < COUNT(values); i++)
        if (drbd_known || !values[i].from_drbd)
            add_value(all, values[i].name, values[i].help, labels, json_object_get(qm, values[i].field),
                      values[i].scale);
    if (text_is(json_text(qm, "control"), "Unknown"))
        return;
    const json_t *local = json_object_get(qm, "local");
    exposition_add(all, "mqha_qm_running", "Whether Pacemaker has it running on either node.", labels,
                   json_flag(local, "running") || json_flag(json_object_get(qm, "remote"), "running"));
    exposition_add(all, "mqha_qm_ended", "Whether an operator has ended it.", labels, json_flag(qm, "ended"));
    exposition_add(all, "mqha_qm_blocked", "Whether failures or a constraint bar it from this node.", labels,
                   json_flag(local, "blocked"));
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

json_t *metrics_text(json_t *glance, json_t *counts, const char *directory)
{
    json_auto_t *all = must(json_object());
    exposition_add(all, "mqha_up", "Whether mqhad answers.", NULL, json_flag(glance, "up"));
    exposition_add(all, "mqha_paired", "Whether this machine is in an HA group, and so should run mqhad.",
                   NULL, json_flag(glance, "paired"));
    exposition_add(all, "mqha_build_info", "The version of mqha-web.", LABELS("version", MQHA_VERSION), 1);
    add_group(all, glance);
    add_doctor(all, glance);
    const char *name;
    json_t *item;
    json_object_foreach (json_object_get(glance, "qms"), name, item)
        add_qm(all, name, item);
    json_object_foreach (counts, name, item)
        add_value(all, "mqha_notices_total", "The number of a journal's last notice.",
                  LABELS("journal", name), item, 1);

    glob_t files = {0};
    glob(text_of("%s/*.prom", directory).s, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        exposition_add(all, "mqha_metrics_file_up", "Whether another program's metrics are recent and sound.",
                       LABELS("file", text_printable(strrchr(files.gl_pathv[i], '/') + 1).s),
                       i < METRICS_FILE_MAX && add_file(all, files.gl_pathv[i]));
    globfree(&files);
    return exposition_text(all);
}
