#include "ops/status/health.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "core/core.h"
#include "state/definitions.h"
#include "state/group_file.h"
#include "state/marks.h"

static const char *const LEVELS[] = {"ok", "unknown", "warning", "error"};

enum level health_level(const json_t *object)
{
    int level = text_index(json_text(object, "level"), LEVELS, COUNT(LEVELS));
    return level >= 0 ? (enum level)level : LEVEL_UNKNOWN;
}

/* The first of the worst things gives an object its summary. */
static void judge(json_t *object, enum level level, const char *summary)
{
    if (json_object_get(object, "level") != NULL && level <= health_level(object))
        return;
    json_put_text(object, "level", LEVELS[level]);
    json_put_text(object, "summary", summary);
}

static void note(json_t *entry, enum level level, const char *label, const char *text)
{
    json_t *line = must(json_pack("{ss ss}", "level", LEVELS[level], "label", label));
    json_put_text(line, "text", text);
    json_array_append_new(json_object_get(entry, "notes"), line);
    judge(entry, level, label);
}

/* NULL if it serves. */
static const char *why_not_serving(const json_t *entry, struct glance_broker broker)
{
    static const char *const states[] = {[SERVICE_STARTING] = "its broker is starting",
                                         [SERVICE_RESTARTING] = "its broker is restarting",
                                         [SERVICE_ISOLATED] = "it runs outside HA control",
                                         [SERVICE_STOPPING] = "its broker is ending",
                                         [SERVICE_STOPPED] = "its broker does not run here"};
    const char *role = json_text(entry, "role");
    if (broker.state != SERVICE_SERVING || !json_flag(entry, "replicated"))
        return states[broker.state];
    if (role[0] == '\0' || text_is(role, "Unknown"))
        return "its state is unknown";
    if (json_flag(entry, "frozen") || broker.muted)
        return "its writes are frozen";
    if (!text_is(role, role_name(ROLE_PRIMARY)))
        return "this node is not its primary";
    return json_text(entry, "client_link_down")[0] != '\0' ? "its clients' interface has no link" : NULL;
}

/* Without replication DRBD does not know the peer's role, and Pacemaker may. */
static void describe_copies(json_t *entry)
{
    json_t *local = json_object_get(entry, "local");
    json_t *remote = json_object_get(entry, "remote");
    const char *here = json_text(entry, "role");
    const char *there = json_text(remote, "role");
    if (!json_flag(entry, "replicating") || text_is(here, "Unknown"))
        there = json_flag(remote, "promoted")         ? role_name(ROLE_PRIMARY)
                : json_flag(remote, "replica_active") ? role_name(ROLE_SECONDARY)
                                                      : "Unknown";
    json_put_text(local, "summary",
                  json_flag(entry, "serving")              ? "Primary, serving"
                  : text_is(here, role_name(ROLE_PRIMARY)) ? "Primary, not serving"
                  : text_is(here, role_name(ROLE_NONE))    ? "Stopped"
                                                           : here);
    json_put_text(remote, "summary", json_flag(remote, "running") ? "Primary, running" : there);
}

static void note_placement(json_t *entry, const json_t *side)
{
    const char *node = json_text(side, "node");
    if (json_text(side, "failure")[0] != '\0')
        note(entry, LEVEL_WARNING, "Failed action",
             text_of("on %s, %s; clear with 'mqha clean %s'", node, json_text(side, "failure"),
                     json_text(entry, "name"))
                 .s);
    if (json_flag(side, "blocked"))
        note(entry, LEVEL_WARNING, "Blocked",
             text_of("%s it from %s",
                     json_flag(side, "blocked_by_failures") ? "failed actions bar" : "a constraint bars",
                     node)
                 .s);
}

static void judge_replicated(json_t *entry, const char *why)
{
    const char *id = json_text(entry, "status_id");
    const json_t *remote = json_object_get(entry, "remote");
    enum level level = id[0] == '\0'        ? LEVEL_UNKNOWN
                       : text_ends(id, "I") ? LEVEL_OK
                       : text_ends(id, "W") ? LEVEL_WARNING
                                            : LEVEL_ERROR;
    bool waiting = json_text(entry, "waiting")[0] != '\0';
    judge(entry, level, json_text(entry, "status"));
    if (json_flag(entry, "frozen"))
        note(entry, LEVEL_ERROR, "Writes frozen", "until the other node or the witness answers");
    if (waiting)
        note(entry, LEVEL_ERROR, "Cannot start here", json_text(entry, "waiting"));
    else if (json_text(entry, "advice")[0] != '\0')
        note(entry, level, "Next step", json_text(entry, "advice"));
    if (json_flag(entry, "fail_back_held"))
        note(entry, LEVEL_OK, "Fail-back held", "until 'mqha resume' on its preferred node");
    if (json_text(entry, "older_broker")[0] != '\0')
        note(entry, LEVEL_WARNING, "Older broker", json_text(entry, "older_broker"));
    if (json_flag(entry, "stalled"))
        note(entry, LEVEL_ERROR, "Synchronization stalled", "check both disks and the replication link");
    if (json_text(entry, "client_link_down")[0] != '\0')
        note(entry, LEVEL_ERROR, "Client link down",
             text_of("%s has no link on this node", json_text(entry, "client_link_down")).s);
    if (json_flag(entry, "ended"))
        note(entry, LEVEL_WARNING, "Ended",
             text_of("start it with 'mqha start %s'", json_text(entry, "name")).s);
    else if (level == LEVEL_OK && why != NULL && !json_flag(remote, "running") &&
             !text_is(json_text(entry, "control"), "Unknown"))
        note(entry, LEVEL_WARNING, "Not serving",
             text_of("%s, and it does not run on the other node", why).s);
    if (json_flag(entry, "maintenance"))
        note(entry, LEVEL_WARNING, "Maintenance", "Pacemaker is not managing it, so it will not fail over");
    note_placement(entry, json_object_get(entry, "local"));
    note_placement(entry, remote);
    if (json_int(entry, "volume_percent") >= VOLUME_FULL_PERCENT)
        note(entry, LEVEL_WARNING, "Volume nearly full",
             text_of("enlarge it with 'mqha grow %s SIZE'", json_text(entry, "name")).s);
    if (json_flag(entry, "verifying"))
        note(entry, LEVEL_OK, "Verification", "the copies are being compared");
    if (json_is_false(json_object_get(entry, "can_fail_over")))
        judge(entry, LEVEL_WARNING, "Cannot fail over");
}

json_t *health_begin(json_t *status, bool paired)
{
    json_t *glance = must(json_pack("{si ss sb sb}", "format", FORMAT_VERSION, "version", MQHA_VERSION,
                                    "paired", paired, "up", status != NULL));
    json_object_update_missing(glance, status);
    json_object_set_new(glance, "qms", must(json_object()));
    return glance;
}

void health_add(json_t *glance, json_t *status, const struct qm *qm, struct glance_broker broker)
{
    json_t *report = qm->replicated ? json_object_get(json_object_get(status, "qms"), qm->name) : NULL;
    json_t *entry = must(json_pack("{ss sb ss si s[]}", "name", qm->name, "replicated", qm->replicated,
                                   "broker", qm->profile, "port", qm->port, "notes"));
    json_object_update_missing(entry, report);
    const char *why = why_not_serving(entry, broker);
    json_put_flag(entry, "serving", why == NULL);
    json_object_set_new(entry, "why_not_serving", why != NULL ? json_string(why) : json_null());
    if (report != NULL) {
        describe_copies(entry);
        judge_replicated(entry, why);
    } else if (qm->replicated) {
        judge(entry, LEVEL_UNKNOWN, "Unknown");
    } else if (why != NULL) {
        note(entry, LEVEL_WARNING, "Not serving", why);
    } else {
        judge(entry, LEVEL_OK, "Running");
    }
    json_object_set_new(json_object_get(glance, "qms"), qm->name, entry);
}

static void judge_group(json_t *glance)
{
    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(glance, "nodes"), index, item) {
        const char *state = json_text(item, "state");
        judge(glance,
              text_is(state, "Online")    ? LEVEL_OK
              : text_is(state, "Standby") ? LEVEL_WARNING
              : text_is(state, "Offline") ? LEVEL_ERROR
                                          : LEVEL_UNKNOWN,
              text_of("%s: %s", json_text(item, "name"), state).s);
    }
    if (text_is(json_text(json_object_get(glance, "witness"), "state"), "unavailable"))
        judge(glance, LEVEL_ERROR, "The witness is unavailable");
    json_array_foreach (json_object_get(glance, "heartbeats"), index, item)
        if (text_is(json_text(item, "state"), "unavailable"))
            judge(glance, LEVEL_WARNING,
                  text_of("The heartbeat link %s is unavailable", json_text(item, "interface")).s);
    if (json_is_false(json_object_get(glance, "can_fail_over")))
        judge(glance, LEVEL_WARNING, "The pair cannot fail over");
    json_array_foreach (json_object_get(glance, "findings"), index, item)
        if (text_is(json_text(item, "severity"), "error"))
            judge(glance, LEVEL_WARNING, "Doctor has found a fault");
}

void health_finish(json_t *glance)
{
    if (json_flag(glance, "paired") && !json_flag(glance, "up")) {
        judge(glance, LEVEL_ERROR, "mqhad does not answer, so the state of the pair is unknown");
        return;
    }
    judge(glance, LEVEL_OK, json_flag(glance, "paired") ? "All is normal" : "This machine is in no HA group");
    const char *name;
    json_t *entry;
    json_object_foreach (json_object_get(glance, "qms"), name, entry)
        judge(glance, health_level(entry), text_of("%s: %s", name, json_text(entry, "summary")).s);
    judge_group(glance);
}

/* The kernel lists the listening sockets first, so a broker's many clients are not read. */
static bool listed_as_listening(const char *table, int port)
{
    FILE *in = fopen(table, "re");
    if (in == NULL)
        return false;
    bool found = false;
    char line[256], local[64], state[4];
    for (int row = 0; !found && fgets(line, sizeof line, in) != NULL; row++) {
        if (row > 0 && (sscanf(line, "%*s %63s %*s %3s", local, state) != 2 || !text_is(state, "0A")))
            break;
        found = row > 0 && text_ends(local, text_of(":%04X", (unsigned)port).s);
    }
    fclose(in);
    return found;
}

static struct glance_broker look_at_broker(const struct qm *qm)
{
    struct glance_broker broker = {service_state(qm, NULL), mark_get(qm, MARK_MUTED) != 0};
    /* A stand-alone broker is on record as serving from its first moment. */
    if (!qm->replicated && broker.state == SERVICE_SERVING &&
        !listed_as_listening("/proc/net/tcp", qm->port) && !listed_as_listening("/proc/net/tcp6", qm->port))
        broker.state = SERVICE_STARTING;
    return broker;
}

json_t *health_take(json_t *status)
{
    json_t *glance = health_begin(status, status != NULL || group_exists());
    struct text host = {""};
    gethostname(host.s, sizeof host.s - 1);
    json_put_text(glance, "host", host.s);
    json_put_text(glance, "time", clock_iso(clock_wall()).s);
    struct definitions all;
    definitions_load(&all);
    for (int i = 0; i < all.count; i++)
        health_add(glance, status, &all.qms[i], look_at_broker(&all.qms[i]));
    health_finish(glance);
    return glance;
}
