#include "addons/snmp/view.h"

#include "base/clock.h"
#include "ha/dr/files.h"
#include "ops/status/survey.h"
#include "state/control/client.h"
#include "state/group_file.h"
#include "state/witness_file.h"

#define WITNESS_INDEX 3
#define REPLICATION_INDEX 3

static const char *place(bool local, bool remote)
{
    return local && remote ? "both" : local ? "local" : remote ? "remote" : "none";
}

static json_t *qm_row(const struct qm *def, const struct qm_report *qm)
{
    json_t *row =
        must(json_pack("{ss ss ss ss si sI}", "index", def->name, "name", def->name, "status", "Unknown",
                       "broker", def->profile, "port", def->port, "size_mb", (json_int_t)def->size_mb));
    if (qm == NULL)
        return row;
    json_object_update_new(row, report_qm_to_json(qm));
    json_put_text(row, "local_disk", disk_name(qm->on[SELF].disk));
    json_put_text(row, "remote_disk", disk_name(qm->on[PEER].disk));
    json_object_update(row, json_object_get(row, "clients"));
    json_put_text(row, "disk_stalled_at", place(qm->on[SELF].disk_stalled, qm->on[PEER].disk_stalled));
    /* mqhad's flags are false where it has not heard from DRBD or from Pacemaker. */
    if (!qm->drbd_known) {
        json_object_del(row, "in_sync");
        json_object_del(row, "frozen");
    }
    if (qm->control != CONTROL_UNKNOWN) {
        bool here = text_is(qm->preferred, qm->on[SELF].node);
        json_put_text(row, "running_at", place(qm->on[SELF].running, qm->on[PEER].running));
        json_put_text(row, "blocked_at", place(qm->on[SELF].blocked, qm->on[PEER].blocked));
        json_put_text(row, "preferred_at", place(here, !here && qm->preferred[0] != '\0'));
    }
    return row;
}

static void add_node(json_t *rows, int index, const char *name, const char *kind, enum node_state state)
{
    json_array_append_new(
        rows, json_pack("{si ss ss si}", "index", index, "name", name, "kind", kind, "state", state));
}

static json_t *node_rows(const struct group *group, const char *witness, const struct pair_report *status)
{
    json_t *rows = must(json_array());
    add_node(rows, group->self.id, group->self.name, "local", status->nodes[SELF].state);
    add_node(rows, group->peer.id, group->peer.name, "remote", status->nodes[PEER].state);
    if (witness != NULL)
        add_node(rows, WITNESS_INDEX, witness, "witness", health_of_witness(&status->witness));
    return rows;
}

static void add_link(json_t *rows, int index, const struct endpoint *self, const struct endpoint *peer,
                     enum link_state state)
{
    json_array_append_new(rows, json_pack("{si ss ss ss ss si}", "index", index, "kind",
                                          index == REPLICATION_INDEX ? "replication" : "heartbeat",
                                          "interface", self->interface, "address", self->address,
                                          "remote_address", peer->address, "state", state));
}

static json_t *link_rows(const struct group *group, const struct pair_report *status)
{
    json_t *rows = must(json_array());
    for (int i = 0; i < group->heartbeats; i++)
        add_link(rows, i + 1, &group->self.heartbeat[i], &group->peer.heartbeat[i],
                 status->heartbeats[i].state);
    add_link(rows, REPLICATION_INDEX, &group->self.replication, &group->peer.replication,
             status->replication.state);
    return rows;
}

static void add_findings(json_t *view, const struct pair_report *status)
{
    if (status->finding_count == 0 && status->checked[0] == '\0')
        return;
    int errors = 0, first = 0;
    for (int i = 0; i < status->finding_count; i++)
        if (status->findings[i].severity == LEVEL_ERROR && errors++ == 0)
            first = i;
    json_put_int(view, "errors", errors);
    json_put_int(view, "warnings", status->finding_count - errors);
    json_put_text(view, "problem", status->finding_count > 0 ? status->findings[first].problem : "");
    json_put_text(view, "fix", status->finding_count > 0 ? status->findings[first].fix : "");
}

static json_t *dr_rows(const struct definitions *all)
{
    json_t *rows = must(json_array());
    for (const struct qm *qm = all->qms; qm < all->qms + all->count; qm++) {
        struct dr_report report = dr_report_load(qm);
        if (!report.configured)
            continue;
        json_t *row = dr_report_to_json(&report, clock_wall());
        json_put_text(row, "index", qm->name);
        json_put_text(row, "name", qm->name);
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *view_build(const struct view_sources *sources)
{
    AUTO_REPORT struct pair_report *nothing = report_new();
    const struct pair_report *status = sources->status != NULL ? sources->status : nothing;
    json_t *view = must(json_pack("{ss si si si}", "version", MQHA_VERSION, "daemon",
                                  status != nothing ? LINK_UP : LINK_DOWN, "peer", status->peer,
                                  "can_fail_over", status->can_fail_over));
    json_put_text(view, "host", sources->host);
    json_put_text(view, "checked", status->checked);
    if (status != nothing)
        json_put_flag(view, "fencing", status->fencing);
    add_findings(view, status);

    json_t *qms = must(json_array());
    for (int i = 0; i < sources->definitions->count; i++) {
        const struct qm *qm = &sources->definitions->qms[i];
        if (qm->replicated)
            json_array_append_new(qms, qm_row(qm, report_find(status, qm->name)));
    }
    json_object_set_new(view, "qms", qms);
    json_object_set_new(view, "dr", dr_rows(sources->definitions));
    if (sources->group != NULL) {
        json_object_set_new(view, "nodes", node_rows(sources->group, sources->witness, status));
        json_object_set_new(view, "links", link_rows(sources->group, status));
    }
    return view;
}

json_t *view_gather(void)
{
    struct group group;
    struct witness witness;
    struct definitions definitions;
    definitions_load(&definitions);
    bool grouped = group_load(&group, NULL);
    AUTO_REPORT struct pair_report *status = grouped ? daemon_status_promptly() : NULL;
    return view_build(&(struct view_sources){.host = survey_host().s,
                                             .group = grouped ? &group : NULL,
                                             .witness = witness_load(&witness, NULL) ? witness.name : NULL,
                                             .definitions = &definitions,
                                             .status = status});
}
