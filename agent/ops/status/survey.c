#include "ops/status/survey.h"

#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "ha/dr/files.h"
#include "ha/service/handoff.h"
#include "state/control/client.h"
#include "state/group_file.h"
#include "state/marks.h"
#include "state/paths.h"
#include "system/storage/filesystem.h"
#include "system/storage/volume.h"

enum listening {
    LISTENS_ON_LOOPBACK = 1,
    LISTENS_TO_OTHERS = 2,
};

/* The kernel lists the listening sockets first, so a broker's many clients are not read. It prints an address
 * as words of 32 bits in this machine's byte order. */
static int listening_in(const char *table, int port)
{
    FILE *in = fopen(table, "re");
    if (in == NULL)
        return 0;
    int found = 0;
    char line[256], local[64], state[4];
    for (int row = 0; fgets(line, sizeof line, in) != NULL; row++) {
        if (row > 0 && (sscanf(line, "%*s %63s %*s %3s", local, state) != 2 || !text_is(state, "0A")))
            break;
        if (row == 0 || !text_ends(local, text_of(":%04X", (unsigned)port).s))
            continue;
        bool loopback = strstr(local, text_of("%08X:", htonl(INADDR_LOOPBACK)).s) != NULL ||
                        text_starts(local, text_of("%024X%08X:", 0U, htonl(1)).s);
        found |= loopback ? LISTENS_ON_LOOPBACK : LISTENS_TO_OTHERS;
    }
    fclose(in);
    return found;
}

/* The device mapper doubles the dashes within both parts of a volume's name. */
static struct text mapped(const char *name)
{
    struct text text = {""};
    for (; *name != '\0'; name++)
        TEXT_APPEND(text.s, "%c%s", *name, *name == '-' ? "-" : "");
    return text;
}

/* It goes by sysfs, because the web service has no /dev. */
static bool volume_damaged(const struct qm *qm)
{
    struct text wanted = text_of("%s-%s\n", mapped(definition_pool(qm).s).s, mapped(volume_name(qm).s).s);
    struct text tap = text_of("%s\n", basename(path_tap(qm).s));
    bool damaged = false;
    glob_t devices = {0};
    glob("/sys/block/dm-*", 0, NULL, &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        AUTO_FREE char *name = file_read(text_of("%s/dm/name", devices.gl_pathv[i]).s, NULL);
        damaged = damaged || ((text_is(name, wanted.s) || text_is(name, tap.s)) &&
                              filesystem_damaged(devices.gl_pathv[i]));
    }
    globfree(&devices);
    return damaged;
}

const char *survey_broker_problem(enum service_state state)
{
    static const char *const problems[] = {[SERVICE_STARTING] = "its broker is starting",
                                           [SERVICE_RESTARTING] = "its broker is restarting",
                                           [SERVICE_ISOLATED] = "it runs outside HA control",
                                           [SERVICE_STOPPING] = "its broker is ending",
                                           [SERVICE_STOPPED] = "its broker does not run here"};
    return problems[state];
}

static struct broker_health look_at_broker(const struct qm *qm)
{
    enum service_state state = service_state(qm, NULL);
    struct broker_health broker = {.muted = mark_get(qm, MARK_MUTED) != 0, .dr = dr_report_load(qm)};
    if (!qm->replicated) {
        int listening = listening_in("/proc/net/tcp", qm->port) | listening_in("/proc/net/tcp6", qm->port);
        /* A stand-alone broker is on record as serving from its first moment. */
        if (state == SERVICE_SERVING && listening == 0)
            state = SERVICE_STARTING;
        broker.loopback_only = listening == LISTENS_ON_LOOPBACK;
        broker.ended = !standalone_enabled(qm);
        broker.failed = state == SERVICE_STOPPED;
        broker.damaged = volume_damaged(qm);
    }
    /* The kernel keeps a mounted file system's usage in memory, so this waits for no disk. */
    bool mounted = filesystem_usage(path_mount(qm).s, &(struct usage){0});
    broker.full =
        mounted ? handoff_lacks_room(qm) : state != SERVICE_SERVING && mark_get(qm, MARK_PARKED) != 0;
    broker.problem = survey_broker_problem(state);
    return broker;
}

struct health survey_judge(struct pair_report *report, const struct definitions *all)
{
    struct broker_health brokers[COUNT(all->qms)];
    for (int i = 0; i < all->count; i++)
        brokers[i] = look_at_broker(&all->qms[i]);
    return health_judge(report, report != NULL || group_exists(), all->qms, brokers, all->count);
}

struct health survey_take(void)
{
    struct pair_report *report = daemon_status_promptly();
    struct definitions all;
    definitions_load(&all);
    return survey_judge(report, &all);
}

struct text survey_host(void)
{
    struct text host = {""};
    gethostname(host.s, sizeof host.s - 1);
    return host;
}

static json_t *rated(json_t *object, enum rank rank, const char *summary)
{
    json_put_text(object, "level", report_level_name(rank_level(rank)));
    json_put_text(object, "rank", rank_name(rank));
    json_put_text(object, "summary", summary);
    return object;
}

bool survey_noted(const struct trouble *trouble, const struct qm_health *qm)
{
    /* Why it cannot start here is also the fix for its outage. */
    return text_is(trouble->qm, qm->def.name) && trouble_shown(trouble, SHOWN_IN_NOTES) &&
           !text_is(trouble->text.s, qm->clients.fix.s);
}

static json_t *troubles_to_json(const struct troubles *troubles)
{
    json_t *list = must(json_array());
    for (int i = 0; i < troubles->count && troubles->all[i].rank != RANK_NONE; i++) {
        const struct trouble *each = &troubles->all[i];
        json_t *line = rated(must(json_object()), each->rank, each->summary.s);
        json_put_text(line, "qm", each->qm);
        json_put_text(line, "detail", trouble_detail(each).s);
        json_array_append_new(list, line);
    }
    return list;
}

static json_t *qm_to_json(const struct troubles *troubles, const struct qm_health *qm, int64_t wall)
{
    json_t *notes = must(json_array());
    for (int i = 0; i < troubles->count; i++) {
        const struct trouble *each = &troubles->all[i];
        if (!survey_noted(each, qm))
            continue;
        json_t *line = must(json_pack("{ss ss ss}", "level", report_level_name(rank_level(each->rank)),
                                      "rank", rank_name(each->rank), "label", trouble_label(each)));
        json_put_text(line, "text", trouble_line(each).s);
        json_array_append_new(notes, line);
    }
    json_t *entry = must(json_pack("{ss sb ss si so}", "name", qm->def.name, "replicated", qm->def.replicated,
                                   "broker", qm->def.profile, "port", qm->def.port, "notes", notes));
    if (qm->report != NULL) {
        json_object_update_new(entry, report_qm_to_json(qm->report));
        json_put_text(json_object_get(entry, "local"), "summary", qm->copies[SELF]);
        json_put_text(json_object_get(entry, "remote"), "summary", qm->copies[PEER]);
    }
    json_object_set_new(entry, "clients", report_clients_to_json(&qm->clients));
    if (qm->dr.configured)
        json_object_set_new(entry, "dr", dr_report_to_json(&qm->dr, wall));
    json_put_flag(entry, "serving", health_serves_here(qm));
    json_object_set_new(entry, "why_not_serving",
                        json_pack("s?", health_serves_here(qm) ? NULL : qm->why_not_serving.s));
    return rated(entry, qm->rank, qm->summary);
}

json_t *survey_to_json(const struct health *health, int64_t wall)
{
    json_t *json = must(json_pack("{si ss sb sb}", "format", FORMAT_VERSION, "version", MQHA_VERSION,
                                  "paired", health->paired, "up", health->report != NULL));
    if (health->report != NULL)
        json_object_update_new(json, report_to_json(health->report));
    FOR_EACH_ITEM (json_object_get(json, "nodes"), side, node)
        json_put_flag(node, "planned", troubles_node_excused(health->report, (enum side)side));
    json_object_set_new(json, "troubles", troubles_to_json(&health->troubles));
    json_t *qms = must(json_object());
    for (int i = 0; i < health->qm_count; i++)
        json_object_set_new(qms, health->qms[i].def.name,
                            qm_to_json(&health->troubles, &health->qms[i], wall));
    json_object_set_new(json, "qms", qms);
    json_put_text(json, "host", survey_host().s);
    json_put_text(json, "time", clock_iso(wall).s);
    return rated(json, health->rank, health->summary);
}
