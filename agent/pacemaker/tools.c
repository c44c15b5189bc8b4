#include "pacemaker/tools.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "core/facts.h"
#include "pacemaker/cib_read.h"
#include "pacemaker/names.h"

#define FENCE_DEADLINE_MS (5 * 60 * 1000)

xmlDoc *pacemaker_query(struct error *err)
{
    AUTO_FREE char *text = NULL;
    struct error why;
    if (RUN_OUTPUT(&text, &why, "cibadmin", "--query"))
        return xml_parse(text, err);
    error_set(err, FAULT_UNAVAILABLE,
              "Pacemaker does not answer on this appliance; run 'systemctl start "
              "pacemaker' (%s)",
              why.text);
    return NULL;
}

/* A patch from crm_diff changes only what differs, so it undoes nothing that pcs or crm did meanwhile. */
static bool apply_difference(const char *before, const char *after, struct error *err)
{
    /* Not closed on exec: crm_diff opens the two by name. */
    AUTO_CLOSE int original = memfd_create("original", 0);
    AUTO_CLOSE int changed = memfd_create("changed", 0);
    AUTO_CLOSE int patch = memfd_create("patch", MFD_CLOEXEC);
    if (original < 0 || changed < 0 || patch < 0 || !file_write_all(original, before, strlen(before)) ||
        !file_write_all(changed, after, strlen(after)))
        return FAIL_ERRNO(err, "cannot prepare a change to the CIB");
    pid_t child =
        spawn_start(ARGV("crm_diff", "--no-version", "--original", text_of("/dev/fd/%d", original).s, "--new",
                         text_of("/dev/fd/%d", changed).s),
                    -1, patch, -1, err);
    if (child < 0)
        return false;
    int status = spawn_wait(child, SPAWN_DEADLINE_MS);
    lseek(patch, 0, SEEK_SET);
    AUTO_FREE char *text = file_read_fd(patch, "the change", err);
    if (status < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1 || text == NULL || text[0] != '<')
        return FAIL(err, FAULT_FAILED, "crm_diff could not work out a change to the CIB");
    return spawn_run(ARGV("cibadmin", "--patch", "--xml-pipe"), text, SPAWN_DEADLINE_MS, NULL, err);
}

bool pacemaker_change(cib_edit_fn *edit, const void *context, struct error *err)
{
    AUTO_XML xmlDoc *document = pacemaker_query(err);
    if (document == NULL)
        return false;
    xmlNode *cib = xmlDocGetRootElement(document);
    xml_remove(xml_child(cib, "status"));
    AUTO_FREE char *before = xml_text(cib);
    edit(cib, context);
    AUTO_FREE char *after = xml_text(cib);
    return text_is(before, after) || apply_difference(before, after, err);
}

/* Both nodes must know the newer schema, and do if they have the same feature set. */
bool pacemaker_upgrade_schema(struct error *err)
{
    AUTO_XML xmlDoc *document = pacemaker_query(err);
    if (document == NULL)
        return false;
    return !cib_nodes_alike(xmlDocGetRootElement(document)) || RUN(err, "cibadmin", "--upgrade", "--force");
}

bool pacemaker_report_broker_failure(const struct qm *qm, const char *node, struct error *err)
{
    return RUN(err, "crm_resource", "--fail", "--resource", BROKER_ID(qm), "--node", node);
}

/* The time first, or mqhad would take the failure for an old one. */
bool pacemaker_count_broker_failure(const struct qm *qm, struct error *err)
{
    struct text action = text_of("%s#" REPORTED_FAILURE, BROKER_ID(qm));
    return RUN(err, "attrd_updater", "--name", text_of("last-failure-%s", action.s).s,
               text_of("--update=%" PRId64, clock_wall() / 1000).s) &&
           RUN(err, "attrd_updater", "--name", text_of("fail-count-%s", action.s).s, "--update=value++");
}

bool pacemaker_clear_failures(const struct qm *qm, const char *node, struct error *err)
{
    return RUN(err, "crm_resource", "--cleanup", "--resource", CLONE_ID(qm), "--node", node) &&
           RUN(err, "crm_resource", "--cleanup", "--resource", BROKER_ID(qm), "--node", node);
}

void pacemaker_forget_score(const struct qm *qm)
{
    RUN(NULL, "attrd_updater", "--name", SCORE_ATTRIBUTE(qm), "--delete");
}

void pacemaker_forget_transient_standby(void)
{
    RUN(NULL, "attrd_updater", "--name", "standby", "--delete");
}

bool pacemaker_forget_node(const char *node, struct error *err)
{
    return RUN(err, "crm_node", "--force", "--remove", node);
}

bool pacemaker_fence(const char *node, int64_t recent_ms, struct error *err)
{
    return spawn_run(
        ARGV("stonith_admin", "--reboot", node, "--tolerance", text_of("%d", (int)(recent_ms / 1000) + 1).s),
        NULL, FENCE_DEADLINE_MS, NULL, err);
}

pid_t pacemaker_begin_set_score(const struct qm *qm, int score, struct error *err)
{
    struct text value = score == SCORE_NEVER ? text_of("--update=-INFINITY") : text_of("--update=%d", score);
    return spawn_start(ARGV("attrd_updater", "--name", SCORE_ATTRIBUTE(qm), value.s), -1, -1, -1, err);
}

pid_t pacemaker_begin_rewrite_attributes(struct error *err)
{
    return spawn_start(ARGV("attrd_updater", "--refresh"), -1, -1, -1, err);
}

pid_t pacemaker_begin_clear_failures(const struct qm *qm, bool broker, const char *node, struct error *err)
{
    return spawn_start(ARGV("crm_resource", "--cleanup", "--resource", broker ? BROKER_ID(qm) : CLONE_ID(qm),
                            "--node", node),
                       -1, -1, -1, err);
}
