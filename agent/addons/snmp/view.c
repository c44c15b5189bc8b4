#include "addons/snmp/view.h"

#include <sys/utsname.h>

#include "state/group_file.h"
#include "state/witness_file.h"

#define WITNESS_INDEX 3
#define REPLICATION_INDEX 3

static const char *place(bool local, bool remote)
{
    return local && remote ? "both" : local ? "local" : remote ? "remote" : "none";
}

static const char *place_that(const json_t *report, const char *flag)
{
    return place(json_flag(json_object_get(report, "local"), flag),
                 json_flag(json_object_get(report, "remote"), flag));
}

static json_t *qm_row(const struct qm *qm, json_t *report)
{
    json_t *row =
        must(json_pack("{ss ss ss ss si sI}", "index", qm->name, "name", qm->name, "status", "Unknown",
                       "broker", qm->profile, "port", qm->port, "size_mb", (json_int_t)qm->size_mb));
    json_object_update(row, report);
    /* mqhad's flags are false where it has not heard from DRBD or from Pacemaker. */
    if (text_is(json_text(report, "role"), "Unknown")) {
        json_object_del(row, "in_sync");
        json_object_del(row, "frozen");
    }
    if (report != NULL && !text_is(json_text(report, "control"), "Unknown")) {
        const char *preferred = json_text(report, "preferred");
        bool here = text_is(preferred, json_text(json_object_get(report, "local"), "node"));
        json_put_text(row, "running_at", place_that(report, "running"));
        json_put_text(row, "blocked_at", place_that(report, "blocked"));
        json_put_text(row, "preferred_at", place(here, !here && preferred[0] != '\0'));
    }
    return row;
}

static void add_node(json_t *rows, int index, const char *name, const char *kind, const char *state)
{
    json_array_append_new(
        rows, json_pack("{si ss ss ss}", "index", index, "name", name, "kind", kind, "state", state));
}

static json_t *node_rows(const struct view_sources *sources)
{
    json_t *rows = must(json_array());
    const struct group *group = sources->group;
    if (group == NULL)
        return rows;
    const json_t *nodes = json_object_get(sources->status, "nodes");
    add_node(rows, group->self.id, group->self.name, "local", json_text(json_array_get(nodes, 0), "state"));
    add_node(rows, group->peer.id, group->peer.name, "remote", json_text(json_array_get(nodes, 1), "state"));
    const char *presence = json_text(json_object_get(sources->status, "witness"), "state");
    if (sources->witness != NULL)
        add_node(rows, WITNESS_INDEX, sources->witness, "witness",
                 text_is(presence, "available")     ? "online"
                 : text_is(presence, "unavailable") ? "offline"
                                                    : "unknown");
    return rows;
}

static void add_link(json_t *rows, int index, const struct endpoint *self, const struct endpoint *peer,
                     const json_t *report)
{
    json_array_append_new(rows,
                          json_pack("{si ss ss ss ss ss}", "index", index, "kind",
                                    index == REPLICATION_INDEX ? "replication" : "heartbeat", "interface",
                                    self->interface, "address", self->address, "remote_address",
                                    peer->address, "state", json_text(report, "state")));
}

static json_t *link_rows(const struct view_sources *sources)
{
    json_t *rows = must(json_array());
    const struct group *group = sources->group;
    if (group == NULL)
        return rows;
    for (int i = 0; i < group->heartbeats; i++)
        add_link(rows, i + 1, &group->self.heartbeat[i], &group->peer.heartbeat[i],
                 json_array_get(json_object_get(sources->status, "heartbeats"), (size_t)i));
    add_link(rows, REPLICATION_INDEX, &group->self.replication, &group->peer.replication,
             json_object_get(sources->status, "replication"));
    return rows;
}

static void count_findings(json_t *view)
{
    json_t *findings = json_object_get(view, "findings");
    json_t *first = json_array_get(findings, 0);
    if (first == NULL && json_text(view, "checked")[0] == '\0')
        return;
    int64_t errors = 0;
    size_t index;
    json_t *finding;
    json_array_foreach (findings, index, finding)
        if (text_is(json_text(finding, "severity"), "error") && errors++ == 0)
            first = finding;
    json_put_int(view, "errors", errors);
    json_put_int(view, "warnings", (int64_t)json_array_size(findings) - errors);
    json_object_set(view, "finding", first);
}

json_t *view_build(const struct view_sources *sources)
{
    json_t *view = must(json_object());
    json_object_update(view, sources->status);
    json_put_text(view, "version", MQHA_VERSION);
    json_put_text(view, "host", sources->host);
    json_put_text(view, "daemon", sources->status != NULL ? "available" : "unavailable");
    count_findings(view);

    json_t *qms = must(json_array());
    for (int i = 0; i < sources->definitions->count; i++) {
        const struct qm *qm = &sources->definitions->qms[i];
        if (qm->replicated)
            json_array_append_new(
                qms, qm_row(qm, json_object_get(json_object_get(sources->status, "qms"), qm->name)));
    }
    json_object_set_new(view, "qms", qms);
    json_object_set_new(view, "nodes", node_rows(sources));
    json_object_set_new(view, "links", link_rows(sources));
    return view;
}

json_t *view_gather(struct lookout *lookout)
{
    struct group group;
    struct witness witness;
    struct definitions definitions;
    definitions_load(&definitions);
    bool grouped = group_load(&group, NULL);
    json_auto_t *status = grouped ? lookout_ask(lookout) : NULL;
    return view_build(&(struct view_sources){.host = view_host().s,
                                             .group = grouped ? &group : NULL,
                                             .witness = witness_load(&witness, NULL) ? witness.name : NULL,
                                             .definitions = &definitions,
                                             .status = status});
}

struct text view_host(void)
{
    struct utsname names;
    return text_of("%s", uname(&names) == 0 ? names.nodename : "");
}
