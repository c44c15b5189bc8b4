#include "system/pacemaker/tools.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "core/facts.h"
#include "system/pacemaker/names.h"

#define STATUS_DEADLINE_MS 5000
#define FENCE_DEADLINE_MS (5 * 60 * 1000)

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

bool pacemaker_set_halting(bool halting, struct error *err)
{
    return RUN(err, "attrd_updater", "--name", HALTING_ATTRIBUTE, halting ? "--update=on" : "--delete");
}

bool pacemaker_forget_node(const char *node, struct error *err)
{
    return RUN(err, "crm_node", "--force", "--remove", node);
}

bool pacemaker_idle(const char *node)
{
    AUTO_FREE char *state = NULL;
    return spawn_run(ARGV("crmadmin", "--status", node), NULL, STATUS_DEADLINE_MS, &state, NULL) &&
           strstr(state, "S_IDLE") != NULL;
}

bool pacemaker_stonith(const char *node, int64_t recent_ms, struct error *err)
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

pid_t pacemaker_begin_set_loading(const struct qm *qm, bool loading, struct error *err)
{
    return spawn_start(
        ARGV("attrd_updater", "--name", LOADING_ATTRIBUTE(qm), loading ? "--update=true" : "--delete"), -1,
        -1, -1, err);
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
