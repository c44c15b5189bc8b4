#include "node/plan.h"

#include "base/log.h"
#include "base/paths.h"
#include "broker/probe.h"
#include "node/contents.h"
#include "node/places.h"
#include "store/settings.h"

#define PROBE_WAIT_MS 2000
#define REPLY_GAP_MS 50

bool plan_load(const struct qm *qm, struct plan *plan, struct error *err)
{
    *plan = (struct plan){.qm = qm,
                          .volume = place_mount(qm),
                          .data = contents_data(qm),
                          .config = place_runtime(qm, "conf"),
                          .port = text_of("%d", qm->port)};
    plan->values = (struct profile_values){plan->volume.s, plan->data.s, plan->config.s,
                                           "0.0.0.0",      plan->port.s, plan->password.s};
    return profile_load(qm->profile, &plan->profile, err) && contents_password(qm, &plan->password, err);
}

bool plan_prepare(const struct qm *qm, bool isolated, struct plan *plan, struct error *err)
{
    struct settings settings;
    if (!contents_check(qm, err) || !plan_load(qm, plan, err) ||
        !launch_find(&plan->profile, &plan->installation, err))
        return false;
    /* A slip in the settings must not prevent a takeover, nor open the broker to everyone. */
    struct error why;
    if (!settings_read(SETTINGS_FILE, &settings, &why))
        log_error("%s", why.text);
    if (!probe_port_free(qm->port))
        return FAIL(err, FAULT_FAILED, "port %d is in use; 'ss -ltnp' shows by what", qm->port);
    if (isolated)
        plan->values.listen = "127.0.0.1";
    return launch_own_data(&plan->installation, plan->data.s, err) &&
           launch_write_config(&plan->profile, &plan->installation, &plan->values, !settings.allow_anonymous,
                               err);
}

bool plan_answers(const struct plan *plan, bool hastily)
{
    AUTO_FREE char *request = profile_expand(plan->profile.probe_send, &plan->values, true, NULL);
    AUTO_FREE char *ready = profile_expand(plan->profile.probe_ready, &plan->values, true, NULL);
    return request != NULL && ready != NULL &&
           probe_ready(plan->qm->port, request, ready, PROBE_WAIT_MS, hastily ? 0 : REPLY_GAP_MS);
}
