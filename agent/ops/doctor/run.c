#include "ops/doctor/run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "ha/peer/glance.h"
#include "ops/doctor/collect.h"
#include "ops/doctor/finding.h"
#include "ops/doctor/rules.h"
#include "ops/qm/peer_room.h"
#include "state/definitions.h"
#include "system/pacemaker/cib.h"
#include "system/pacemaker/cib_audit.h"
#include "system/pacemaker/cib_read.h"

#define DIAL_WAIT_MS 1500
#define ANSWER_DEADLINE_MS 10000
#define EXAMINATION_DEADLINE_MS 30000

static void add_need(json_t *needs, const struct qm *qm, const char *addresses)
{
    if (qm->replicated && qm->phase == PHASE_READY)
        json_object_set_new(needs, qm->name, json_pack("{ss ss}", "uid", qm->uid, "addresses", addresses));
}

static void add_drift(void *context, const struct drift *drift)
{
    static const enum check checks[] = {
        [DRIFT_CHANGED] = CHECK_CIB, [DRIFT_CONSTRAINT] = CHECK_CONSTRAINT, [DRIFT_FENCING] = CHECK_FENCING};
    struct findings to = *(const struct findings *)context;
    to.qm = drift->qm;
    finding_add(&to, checks[drift->kind], drift->grave ? WEIGHT_BARS_BOTH : WEIGHT_WARNING, drift->problem,
                drift->fix);
}

static bool has_router(const xmlNode *cib)
{
    FOR_EACH_ELEMENT (each, xml_child(xml_child(cib, "configuration"), "resources"), "primitive")
        if (text_is(xml_get(each, "provider"), "mqha") && text_is(xml_get(each, "type"), "router"))
            return true;
    return false;
}

/* The CIB is both nodes'. Its findings go by the name of the first, so that they read alike whoever looked.
 * Without it, this node's own definitions say what to look at. */
static bool look_at_cib(const struct group *group, json_t *needs, json_t *findings, bool *routes)
{
    AUTO_XML xmlDoc *document = pacemaker_query(NULL);
    struct cib_facts *cib = must(calloc(1, sizeof *cib));
    if (document != NULL)
        cib_read(xmlDocGetRootElement(document), group->self.id, cib);
    bool known = cib->known;
    if (known) {
        *routes = has_router(xmlDocGetRootElement(document));
        for (const struct cib_qm *qm = cib->qms; qm < cib->qms + cib->qm_count; qm++)
            add_need(needs, &qm->def, endpoints_text(qm->addresses, qm->address_count).s);
        cib_audit(xmlDocGetRootElement(document), cib, group->timing, add_drift,
                  &(struct findings){findings, group_node_name(group, 1), NULL});
    } else {
        FOR_EACH_DEFINITION (qm)
            add_need(needs, qm, "");
    }
    free(cib);
    return known;
}

static void merge_needs(json_t *needs, const json_t *told)
{
    FOR_EACH_MEMBER (needs, name, need)
        json_object_update(need, json_object_get(told, name));
}

/* Takes over `request`. A link that fails is closed. */
static json_t *ask(struct link **peer, json_t *request, int wait_ms, struct error *why)
{
    json_auto_t *whole = must(request);
    json_t *reply = *peer != NULL ? link_call(*peer, whole, wait_ms, why) : NULL;
    if (reply == NULL)
        link_close(peer);
    return reply;
}

static json_t *own_needs(json_t *needs, struct error *err)
{
    (void)needs;
    (void)err;
    return collect_needs();
}

/* A read of a disk that hangs cannot be interrupted, so a child does the looking. It keeps none of our
 * descriptors, so one that is left behind holds no lock, and no pipe that our caller reads to its end. */
static json_t *look_apart(json_t *(*look)(json_t *needs, struct error *err), json_t *needs, int deadline_ms,
                          struct error *err)
{
    AUTO_CLOSE int result = memfd_create("facts", MFD_CLOEXEC);
    pid_t child = result >= 0 ? fork() : -1;
    if (child < 0)
        return FAIL_ERRNO_NULL(err, "cannot start a process to check this appliance");
    if (child == 0) {
        int null = open("/dev/null", O_RDWR);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(null, fd);
        dup2(result, SPAWN_KEPT_FD);
        closelog();
        close_range(SPAWN_KEPT_FD + 1, ~0U, 0);
        struct error why = {0};
        json_t *found = look(needs, &why);
        json_t *answer = must(json_pack("{so? si}", "found", found, "fault", (int)why.kind));
        json_put_text(answer, "error", why.text);
        _exit(json_dumpfd(answer, SPAWN_KEPT_FD, JSON_COMPACT) != 0);
    }
    if (spawn_wait(child, deadline_ms) != 0)
        return FAIL_NULL(err, FAULT_TIMEOUT, "its own checks gave no result within %d s", deadline_ms / 1000);
    lseek(result, 0, SEEK_SET);
    json_auto_t *answer = json_loadfd(result, 0, NULL);
    if (!json_is_object(json_object_get(answer, "found")))
        return FAIL_NULL(err, (enum fault)json_int(answer, "fault"), "%s", json_text(answer, "error"));
    return json_incref(json_object_get(answer, "found"));
}

static json_t *summarize(json_t *needs, bool complete, json_t *findings)
{
    json_t *qms = must(json_object());
    FOR_EACH_MEMBER (needs, name, need)
        json_object_set_new(qms, name,
                            json_pack("{sb sO?}", "examined",
                                      complete && json_object_get(need, "run") != NULL, "volume_percent",
                                      json_object_get(need, "volume_percent")));
    return must(json_pack("{ss sb sO so}", "checked", clock_iso(clock_wall()).s, "complete", complete,
                          "findings", findings, "qms", qms));
}

json_t *doctor_run(bool background, struct error *err)
{
    if (background)
        collect_lower_priority();
    struct group group;
    if (!group_load(&group, err))
        return NULL;
    json_auto_t *findings = must(json_array());
    json_auto_t *needs = must(json_object());
    bool routes = false;
    bool cib_known = look_at_cib(&group, needs, findings, &routes);

    struct error why = {.kind = FAULT_FAILED, .text = "its answer has no facts"};
    AUTO_LINK struct link *peer = peer_open_for_report(&group, DIAL_WAIT_MS, &why);
    json_auto_t *told = ask(&peer, peer_request(REQUEST_BROKER_NEEDS, NULL), ANSWER_DEADLINE_MS, &why);
    struct error own_why;
    json_auto_t *mounted = look_apart(own_needs, NULL, ANSWER_DEADLINE_MS, &own_why);
    merge_needs(needs, json_object_get(told, "needs"));
    merge_needs(needs, mounted);

    json_auto_t *own =
        mounted != NULL ? look_apart(collect_facts, needs, EXAMINATION_DEADLINE_MS, &own_why) : NULL;
    if (own == NULL && own_why.kind != FAULT_TIMEOUT)
        return FAIL_NULL(err, own_why.kind, "%s", own_why.text);
    if (own == NULL)
        finding_add(
            &(struct findings){findings, group.self.name, NULL}, CHECK_DISK, WEIGHT_BARS_BOTH, own_why.text,
            "look there for a disk, a mount or a name service that hangs; 'journalctl -k' may say which");
    json_auto_t *reply =
        ask(&peer,
            json_pack("{ss sO sb}", "operation", REQUEST_EXAMINE, "needs", needs, "background", background),
            EXAMINATION_DEADLINE_MS, &why);
    json_t *other = json_object_get(reply, "facts");
    int64_t skew_ms = json_int(other, "time") - clock_wall();

    /* In the order of the nodes' ids, as above. */
    json_t *facts[] = {group.self.id == 1 ? own : other, group.self.id == 1 ? other : own};
    for (int node = 0; node < 2; node++) {
        if (facts[node] != NULL)
            doctor_rules_node(facts[node], facts[1 - node], findings);
        if (routes)
            doctor_rules_routing(facts[node], findings);
    }
    if (other == NULL)
        doctor_rules_silence(group.peer.name, &why, findings);
    else if (own != NULL)
        doctor_rules_pair(own, other, skew_ms, findings);

    json_t *checkup = summarize(needs, cib_known && own != NULL && other != NULL, findings);
    if (own != NULL && other != NULL)
        json_put_flag(checkup, "replication_reached",
                      json_flag(json_object_get(own, "links"), group.peer.replication.address));
    json_object_set_new(checkup, "room",
                        json_pack("{so so}", group.self.name, peer_room_from_facts(own), group.peer.name,
                                  peer_room_from_facts(other)));
    if (!doctor_run_store(checkup, &why))
        log_warning("%s", why.text);
    json_decref(ask(&peer, json_pack("{ss sO}", "operation", REQUEST_CHECKUP, "checkup", checkup),
                    ANSWER_DEADLINE_MS, NULL));
    return checkup;
}

bool doctor_run_store(json_t *checkup, struct error *err)
{
    struct group group;
    if (!json_is_array(json_object_get(checkup, "findings")))
        return FAIL(err, FAULT_USAGE, "that is no checkup");
    if (group_load(&group, NULL))
        peer_room_save(json_object_get(json_object_get(checkup, "room"), group.peer.name));
    return json_write_file(CHECKUP_FILE, checkup, 0644, err);
}
